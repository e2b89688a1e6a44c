//! The access gate: the only maker of a [`Caller`].

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, HeaderValue, header};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use crate::files::ChangeCheck;
use crate::token::TokenFile;
use crate::{Home, Hub, locked};

/// Proof that a request carried the Owner's credential.
#[derive(Clone)]
pub struct Caller(Arc<Grant>);

impl Caller {
    /// Completes once the credential no longer counts. A stream must end then.
    pub async fn revoked(&self) {
        self.0.revoked.cancelled().await;
    }

    /// Which credential of a registered kind it was. `None` for the hub token.
    pub fn credential_id(&self) -> Option<&str> {
        self.0.id.as_deref()
    }
}

/// The standing of one credential, shared by all the requests that carry it.
pub struct Grant {
    id: Option<String>,
    revoked: CancellationToken,
}

impl Grant {
    pub fn new(id: String) -> Self {
        Self { id: Some(id), revoked: CancellationToken::new() }
    }

    pub fn revoke(&self) {
        self.revoked.cancel();
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denied {
    /// There is no credential, or a wrong one.
    Unknown,
    /// A browser sent a good cookie, for a page that is not ours.
    ForeignOrigin,
}

pub(crate) struct Gate {
    file: TokenFile,
    known: Mutex<Known>,
}

struct Known {
    check: ChangeCheck,
    token: Option<(String, Arc<Grant>)>,
}

impl Gate {
    pub fn new(home: &Home) -> Self {
        let file = TokenFile::of(home);
        Self { known: Mutex::new(Known { check: ChangeCheck::of(file.path()), token: None }), file }
    }

    pub fn admit(&self, hub: &Hub, headers: &HeaderMap) -> Result<Caller, Denied> {
        if let Some(presented) = headers.get(header::AUTHORIZATION).and_then(bearer_token) {
            return self.admit_token(presented).map(Caller).ok_or(Denied::Unknown);
        }
        let mut verdicts = hub.plugins().credential_kinds().map(|kind| kind.admit(hub, headers));
        let verdict = verdicts.find(|verdict| !matches!(verdict, Err(Denied::Unknown)));
        verdict.unwrap_or(Err(Denied::Unknown)).map(Caller)
    }

    /// Ends the streams of credentials that no longer count, without waiting for a request to notice.
    pub fn refresh(&self, hub: &Hub) {
        self.follow_file(&mut locked(&self.known));
        hub.plugins().credential_kinds().for_each(|kind| kind.refresh(hub));
    }

    fn admit_token(&self, presented: &str) -> Option<Arc<Grant>> {
        let mut known = locked(&self.known);
        self.follow_file(&mut known);
        let (token, grant) = known.token.as_ref()?;
        bool::from(presented.as_bytes().ct_eq(token.as_bytes())).then(|| Arc::clone(grant))
    }

    // One `stat` per request, on the async thread: a hop to another would cost more than the call.
    fn follow_file(&self, known: &mut Known) {
        if !known.check.changed() {
            return;
        }
        let token = self.file.read().ok().flatten();
        if token.is_none() {
            known.check.forget();
        }
        if known.token.as_ref().map(|(token, _)| token) != token.as_ref() {
            let new =
                token.map(|token| (token, Arc::new(Grant { id: None, revoked: CancellationToken::new() })));
            if let Some((_, old)) = std::mem::replace(&mut known.token, new) {
                old.revoke();
            }
        }
    }
}

/// Any other scheme may be meant for a reverse proxy, and is passed over.
fn bearer_token(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then_some(token)
}
