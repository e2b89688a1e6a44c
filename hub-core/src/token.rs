//! The hub token: the Owner's credential.

use std::path::PathBuf;

use crate::files::{self, Durability};
use crate::{Home, Result, bail, digest, text};

#[derive(Debug, Clone)]
pub struct TokenFile(Home);

impl TokenFile {
    pub const FILE_NAME: &str = "token";

    pub fn of(home: &Home) -> Self {
        Self(home.clone())
    }

    pub fn path(&self) -> PathBuf {
        self.0.hub_dir().join(Self::FILE_NAME)
    }

    /// `None` if the file is missing.
    pub fn read(&self) -> Result<Option<String>> {
        let Some(contents) = files::read_text(&self.path())? else { return Ok(None) };
        let token = text::normalize(&contents).trim().to_owned();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!(Failed, "{} does not hold a token; run `radian hub token rotate`", self.path().display());
        }
        Ok(Some(token))
    }

    pub fn read_or_create(&self) -> Result<String> {
        let _lock = self.0.lock_for_edit()?;
        self.read()?.map_or_else(|| self.rotate(), Ok)
    }

    pub fn rotate(&self) -> Result<String> {
        let token = digest::random_hex::<32>();
        files::write(&self.path(), &token, Durability::Private).map(|()| token)
    }
}
