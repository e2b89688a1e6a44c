//! The access gate: the only maker of a [`Caller`].

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, header};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use crate::files::Stamp;
use crate::token::TokenFile;
use crate::{Home, locked};

/// Proof that a request carried the Owner's credential.
#[derive(Clone)]
pub struct Caller(Arc<Credential>);

impl Caller {
    /// Completes once the credential no longer counts. A stream must end then.
    pub async fn revoked(&self) {
        self.0.revoked.cancelled().await;
    }
}

struct Credential {
    token: String,
    revoked: CancellationToken,
}

pub(crate) struct Gate {
    file: TokenFile,
    path: PathBuf,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    credential: Option<Arc<Credential>>,
    /// Kept open so that no later token file can be given the same inode.
    read_from: Option<(File, Stamp)>,
}

impl Gate {
    pub fn new(home: &Home) -> Self {
        let file = TokenFile::of(home);
        Self { path: file.path(), file, known: Mutex::default() }
    }

    pub fn admit(&self, headers: &HeaderMap) -> Option<Caller> {
        let (scheme, presented) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let credential = self.current().filter(|_| scheme.eq_ignore_ascii_case("Bearer"))?;
        bool::from(presented.as_bytes().ct_eq(credential.token.as_bytes())).then(|| Caller(credential))
    }

    /// Ends the streams of a token that was rotated, without waiting for a request to notice.
    pub fn notice_rotation(&self) {
        self.current();
    }

    // One `stat` per request, on the async thread: a hop to another would cost more than the call.
    fn current(&self) -> Option<Arc<Credential>> {
        let stamp = Stamp::of(&self.path);
        let mut known = locked(&self.known);
        if known.read_from.as_ref().is_none_or(|(_, read)| Some(*read) != stamp) {
            let opened = File::open(&self.path).ok();
            known.read_from =
                opened.and_then(|file| Stamp::of_open(&file)?.settled().map(|stamp| (file, stamp)));
            let token = self.file.read().ok().flatten();
            if token.is_none() {
                known.read_from = None;
            }
            if known.credential.as_ref().map(|credential| &credential.token) != token.as_ref() {
                let new =
                    token.map(|token| Arc::new(Credential { token, revoked: CancellationToken::new() }));
                if let Some(old) = std::mem::replace(&mut known.credential, new) {
                    old.revoked.cancel();
                }
            }
        }
        known.credential.clone()
    }
}
