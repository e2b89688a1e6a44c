//! The cookie that holds half of a sign-in.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use devices::Device;
use hub_core::http::{Origin, Response};
use hub_core::{Context, Result};

const NAME: &str = "kndl_sign_in";

pub fn tokens(headers: &HeaderMap) -> Vec<&str> {
    let cookies = super::list(headers, header::COOKIE, b';').filter_map(|cookie| cookie.split_once('='));
    cookies.filter(|(name, _)| name.starts_with(NAME)).map(|(_, token)| token).collect()
}

pub fn set(response: Response, origin: &Origin, token: &str) -> Result<Response> {
    write(response, origin, token, Device::IDLE_LIMIT)
}

pub fn clear(response: Response, origin: &Origin) -> Result<Response> {
    write(response, origin, "", Duration::ZERO)
}

/// Cookies ignore ports, so a second hub on the same host overwrites [`NAME`]. A copy under a name
/// of this origin's own outlives that.
fn write(mut response: Response, origin: &Origin, token: &str, lifetime: Duration) -> Result<Response> {
    let (scheme, secure) = if origin.is_secure() { ("https", "; Secure") } else { ("http", "") };
    for name in [NAME.to_owned(), format!("{NAME}_{scheme}_{}", origin.port())] {
        let cookie =
            format!("{name}={token}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", lifetime.as_secs());
        response.headers_mut().append(header::SET_COOKIE, cookie.parse().context("cannot set the cookie")?);
    }
    Ok(response)
}
