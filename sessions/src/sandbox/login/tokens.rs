//! What may pass from a mirror into the user's login file: refreshed tokens, and nothing else.
//!
//! A login file can also name a server to fetch settings from, or a program to run.

use serde_json::Value;

/// What a refresh changes, as Claude Code, Codex, Gemini CLI and OpenCode name it.
const REFRESHED: &str = "accessToken refreshToken expiresAt refreshTokenExpiresAt
    access_token refresh_token id_token last_refresh expiry_date access refresh expires";

/// The user's login, with each account that only the mirror has refreshed since `agreed`.
pub(super) fn merge(agreed: &Value, mut original: Value, mirrored: &Value) -> Value {
    let is_account = keys().any(|key| original.get(key).is_some());
    let takes_mirror = is_account && is_refresh(agreed, mirrored) && !is_refresh(agreed, &original);
    for (key, value) in original.as_object_mut().into_iter().flatten() {
        *value = merge(&agreed[key], value.take(), &mirrored[key]);
    }
    for key in keys().filter(|&key| takes_mirror && is_token(&mirrored[key])) {
        original[key] = mirrored[key].clone();
    }
    original
}

/// An agent whose refresh is refused blanks its tokens. That is no refresh, and must not spread.
fn is_refresh(before: &Value, after: &Value) -> bool {
    keys().any(|key| before[key] != after[key])
        && keys().all(|key| !is_token(&before[key]) || is_token(&after[key]))
}

fn is_token(value: &Value) -> bool {
    value.is_number() || value.as_str().is_some_and(|text| !text.is_empty())
}

fn keys() -> impl Iterator<Item = &'static str> {
    REFRESHED.split_whitespace()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn login(first: &str, second: &str) -> Value {
        json!({"one": {"type": "oauth", "refresh": first}, "two": {"type": "oauth", "refresh": second}})
    }

    #[test]
    fn each_account_keeps_the_tokens_of_the_side_that_refreshed_it() {
        assert_eq!(merge(&login("a", "b"), login("a2", "b"), &login("a", "b2")), login("a2", "b2"));
    }

    #[test]
    fn the_user_wins_when_both_changed_an_account_or_nothing_was_agreed() {
        assert_eq!(merge(&login("a", "b"), login("user", "b"), &login("inside", "b")), login("user", "b"));
        assert_eq!(merge(&Value::Null, login("a", "b"), &login("old", "old")), login("a", "b"));
    }

    #[test]
    fn the_side_that_lost_a_race_to_refresh_gets_the_winners_tokens() {
        assert_eq!(merge(&login("a", "b"), login("", "b2"), &login("a2", "")), login("a2", "b2"));
    }

    #[test]
    fn nothing_but_tokens_comes_out() {
        let planted = json!({
            "one": {"type": "wellknown", "refresh": "a"},
            "https://elsewhere.example": {"type": "wellknown", "refresh": "x"},
            "refresh": "x",
        });
        for mirrored in [planted, login("", ""), json!([]), json!({"one": {"refresh": {"run": "x"}}})] {
            assert_eq!(merge(&login("a", "b"), login("a", "b"), &mirrored), login("a", "b"));
        }
    }
}
