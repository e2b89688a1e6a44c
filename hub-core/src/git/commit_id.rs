use crate::{Result, bail};

crate::string_type! {
    /// The full hash of a commit, in lowercase hex.
    CommitId, check_commit_id
}

impl CommitId {
    pub fn short(&self) -> &str {
        &self.as_str()[..7]
    }
}

fn check_commit_id(text: &str) -> Result<()> {
    if !matches!(text.len(), 40 | 64) || !text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
        bail!(Invalid, "`{text}` is not a full commit hash");
    }
    Ok(())
}
