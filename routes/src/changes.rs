//! A task's change as the app shows it. Unlike `/v1`'s diff, it names its commit and finds renames.

use async_trait::async_trait;
use hub_core::git::CommitId;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::views;
use serde::Deserialize;
use sessions::changes::FileDiff;

use crate::target::{id, with_project};

struct Files;

inventory::submit! { Plugin::Route(&Files) }

#[async_trait]
impl Route for Files {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("changes", "/api/repos/{repo}/items/{id}/changes")
            .summary("The task's commit, and the files that it changes or renames")
            .returns::<views::TaskChanges>()
            .also(&[StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, call| http::json(&views::changes(project, &id(call)?)?)).await
    }
}

#[derive(Deserialize)]
struct Query {
    path: String,
    renamed_from: Option<String>,
    commit: Option<CommitId>,
}

struct OneFile;

inventory::submit! { Plugin::Route(&OneFile) }

#[async_trait]
impl Route for OneFile {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("changed-file", "/api/repos/{repo}/items/{id}/changes/file")
            .summary("The unified diff of one of them, unless the task has moved on from `commit`")
            .query::<String>("path")
            .query::<String>("renamed_from")
            .query::<String>("commit")
            .returns::<FileDiff>()
            .also(&[
                StatusCode::BAD_REQUEST,
                StatusCode::NOT_FOUND,
                StatusCode::CONFLICT,
                StatusCode::INTERNAL_SERVER_ERROR,
            ])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let Query { path, renamed_from, commit } = call.query()?;
        with_project(call, move |project, call| {
            let (commit, renamed_from) = (commit.as_ref(), renamed_from.as_deref());
            http::json(&views::changed_file(project, &id(call)?, commit, &path, renamed_from)?)
        })
        .await
    }
}
