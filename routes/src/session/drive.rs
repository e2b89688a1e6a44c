//! The control port's own verbs, passed on to a live session.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sessions::control::ProviderModels;
use sessions::journal::record::ConfigChange;
use utoipa::ToSchema;

use super::{DONE, Done, body, session, write_endpoint};

struct Cancel;

inventory::submit! { Plugin::Route(&Cancel) }

#[async_trait]
impl Route for Cancel {
    fn endpoint(&self) -> Endpoint {
        write_endpoint("cancel-turn", "/v1/repos/{repo}/sessions/{session}/cancel")
            .summary("Ends the running turn")
            .returns::<Done>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        session(&call).await?.ask::<Value>("cancel", json!({})).await?;
        http::json(&DONE)
    }
}

struct Answer;

inventory::submit! { Plugin::Route(&Answer) }

#[async_trait]
impl Route for Answer {
    fn endpoint(&self) -> Endpoint {
        write_endpoint("answer", "/v1/repos/{repo}/sessions/{session}/answer")
            .summary("Answers an approval or a question; the first answer wins")
            .takes::<RequestAnswer>()
            .returns::<Done>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let session = session(&call).await?;
        let answer = body(&call, |mut body| match (body["request_id"].as_u64(), body["response"].take()) {
            (Some(request_id), response @ (Value::String(_) | Value::Object(_))) => {
                Ok(RequestAnswer { request_id, response })
            }
            (Some(_), _) => bail!(Malformed, "`response` is required and must be a string or an object"),
            (None, _) => bail!(Malformed, "`request_id` is required and must be a non-negative integer"),
        });
        session.ask::<Value>("answer", json!(answer.await?)).await?;
        http::json(&DONE)
    }
}

struct Configure;

inventory::submit! { Plugin::Route(&Configure) }

#[async_trait]
impl Route for Configure {
    fn endpoint(&self) -> Endpoint {
        write_endpoint("configure-session", "/v1/repos/{repo}/sessions/{session}/config")
            .summary("Changes the model or the thinking level from the next turn on")
            .takes::<NewConfig>()
            .returns::<Done>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let session = session(&call).await?;
        let request = body(&call, |body| match &body["config"] {
            config @ Value::Object(_) => Ok(json!({ "config": config })),
            _ => bail!(Malformed, "`config` is required and must be an object"),
        });
        session.ask::<Value>("config", request.await?).await?;
        http::json(&DONE)
    }
}

struct Close;

inventory::submit! { Plugin::Route(&Close) }

#[async_trait]
impl Route for Close {
    fn endpoint(&self) -> Endpoint {
        write_endpoint("close-session", "/v1/repos/{repo}/sessions/{session}/close")
            .summary("Ends the session's process; the next prompt resumes it")
            .returns::<Done>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        session(&call).await?.close().await?;
        http::json(&DONE)
    }
}

struct ListModels;

inventory::submit! { Plugin::Route(&ListModels) }

#[async_trait]
impl Route for ListModels {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("models", "/v1/repos/{repo}/sessions/{session}/models")
            .summary("The models that a live session can switch to")
            .returns::<Models>()
            .also(super::HOST_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        http::json(&session(&call).await?.ask::<Models>("models", json!({})).await?)
    }
}

#[derive(Serialize, ToSchema)]
struct RequestAnswer {
    request_id: u64,
    /// `allow_once`, `allow_always` or `reject_once`, alone or as an object's `kind`; or `{"answers": [...]}`.
    response: Value,
}

#[derive(Serialize, ToSchema)]
struct NewConfig {
    config: ConfigChange,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct Models {
    models: Vec<ProviderModels>,
}
