//! Adding a repository to the hub, and taking one out.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::registry::{Registry, RepoName};
use hub_core::{Plugin, Result, Route, bail, blocking};
use scheduler::init;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
struct NewRepo {
    /// Any folder of a git checkout on the hub's machine: absolute, or starting with `~`.
    path: String,
}

#[derive(Serialize, ToSchema)]
struct AddedRepo {
    name: RepoName,
    /// What is not ready for a task, each with its fix.
    warnings: Vec<String>,
}

struct Add;

inventory::submit! { Plugin::Route(&Add) }

#[async_trait]
impl Route for Add {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("add-repo", "/api/repos")
            .summary("Sets a checkout up and registers it, as `radian up` does")
            .takes::<NewRepo>()
            .returns::<AddedRepo>()
            .also(&[StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || {
            let project =
                init::open(call.hub.settings().clone(), &folder(&call.json::<NewRepo>()?.path)?, &mut drop)?;
            let mut warnings = Vec::new();
            init::check(&project, &mut |line| {
                warnings.extend(line.strip_prefix("  warning: ").map(String::from))
            })?;
            http::json(&AddedRepo { name: init::register(&project, &mut drop)?.name, warnings })
        })
        .await
    }
}

fn folder(typed: &str) -> Result<PathBuf> {
    let typed = Path::new(typed.trim());
    let path = match (typed.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => typed.to_owned(),
    };
    if !path.is_absolute() || !path.is_dir() {
        bail!(Invalid, "`{}` is not a folder on the hub's machine; give its whole path", typed.display());
    }
    Ok(path)
}

struct Remove;

inventory::submit! { Plugin::Route(&Remove) }

#[async_trait]
impl Route for Remove {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("remove-repo", "/api/repos/{repo}/remove")
            .summary("Takes a repository out of the registry. Its files stay")
            .also(&[StatusCode::NO_CONTENT, StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || Registry::of(call.hub.settings().home()).remove(call.param("repo"))).await?;
        Ok(http::no_content())
    }
}
