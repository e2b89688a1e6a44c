//! What a task changed.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{ErrorKind, Plugin, Result, Route};
use scheduler::views;
use sessions::changes::{FileChange, FileDiff};

use crate::target::{id, with_project};

struct Files;

inventory::submit! { Plugin::Route(&Files) }

#[async_trait]
impl Route for Files {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("diff", "/v1/repos/{repo}/items/{id}/diff")
            .summary("The files that the task changes")
            .returns::<Vec<FileChange>>()
            .also(&[StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, call| http::json(&views::diff(project, &id(call)?)?)).await
    }
}

struct OneFile;

inventory::submit! { Plugin::Route(&OneFile) }

#[async_trait]
impl Route for OneFile {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("file-diff", "/v1/repos/{repo}/items/{id}/diff/{*path}")
            .summary("The unified diff of one file")
            .returns::<FileDiff>()
            .also(&[StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let diff =
            with_project(call, |project, call| views::file_diff(project, &id(call)?, call.param("path")))
                .await;
        // The API promises 404 for a diff that git cannot produce, too.
        http::json(&diff.map_err(|error| error.with_kind(ErrorKind::NotFound))?)
    }
}
