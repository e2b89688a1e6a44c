//! What is not committed yet in a session's workspace.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, blocking};
use sessions::changes::{FileChange, FileDiff};

struct Files;

inventory::submit! { Plugin::Route(&Files) }

#[async_trait]
impl Route for Files {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("session-diff", "/api/repos/{repo}/sessions/{session}/diff")
            .summary("The changed and untracked files")
            .returns::<Vec<FileChange>>()
            .also(super::HOST_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let session = super::session(&call).await?;
        blocking(move || http::json(&session.with_changes(|change| change.files())?)).await
    }
}

struct OneFile;

inventory::submit! { Plugin::Route(&OneFile) }

#[async_trait]
impl Route for OneFile {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("session-file-diff", "/api/repos/{repo}/sessions/{session}/diff/{*path}")
            .summary("The unified diff of one of them")
            .returns::<FileDiff>()
            .also(super::HOST_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let session = super::session(&call).await?;
        blocking(move || http::json(&session.with_changes(|change| change.file(call.param("path")))?)).await
    }
}
