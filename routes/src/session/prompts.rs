//! Sending messages: the first starts a session, and a later one resumes it if need be.

use async_trait::async_trait;
use hub_core::http::{self, PartlyApplied, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, bail};
use serde::Serialize;
use serde_json::Value;
use sessions::hub::{Delivery, Prompt, Session};
use sessions::journal::SessionId;
use sessions::journal::record::ModelRoute;
use utoipa::ToSchema;

struct Start;

inventory::submit! { Plugin::Route(&Start) }

#[async_trait]
impl Route for Start {
    fn endpoint(&self) -> Endpoint {
        super::write_endpoint("start-session", "/v1/repos/{repo}/sessions")
            .summary("Starts a session with its first message")
            .takes::<FirstMessage>()
            .returns::<Started>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let repo = super::repo(&call).await?;
        let (model, first) = super::body(&call, |body| {
            Ok((body.get("model").map(model_route).transpose()?, Prompt::parse(body)?))
        })
        .await?;
        http::json(&Started { session: Session::start(&call.hub, &repo, model, first).await?.id })
    }
}

struct SendPrompt;

inventory::submit! { Plugin::Route(&SendPrompt) }

#[async_trait]
impl Route for SendPrompt {
    fn endpoint(&self) -> Endpoint {
        super::write_endpoint("prompt", "/v1/repos/{repo}/sessions/{session}/prompt")
            .summary("Sends a message, resuming an ended session first")
            .takes::<NextMessage>()
            .returns::<Accepted>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let session = super::session(&call).await?;
        match session.prompt(super::body(&call, Prompt::parse).await?).await? {
            Delivery::Accepted(message_id) => http::json(&Accepted { session: session.id, message_id }),
            Delivery::Unconfirmed(error) => {
                let why = format!(
                    "{error}; it may have the message, so read the transcript before you send it again"
                );
                let mut response = http::json(&self.failure(&why))?;
                *response.status_mut() = http::status_of(error.kind());
                response.extensions_mut().insert(PartlyApplied);
                Ok(response)
            }
        }
    }
}

fn model_route(model: &Value) -> Result<ModelRoute> {
    let text =
        |key| model[key].as_str().filter(|text| !text.is_empty() && !text.contains('\0')).map(str::to_owned);
    match (text("provider"), text("model"), model.as_object().map(|keys| keys.len())) {
        (Some(provider), Some(model), Some(2)) => Ok(ModelRoute { provider, model }),
        _ => bail!(
            Malformed,
            "`model` must be an object with exactly `provider` and `model`, neither of them empty"
        ),
    }
}

#[derive(Serialize, ToSchema)]
struct Started {
    session: SessionId,
}

#[derive(Serialize, ToSchema)]
struct Accepted {
    session: SessionId,
    message_id: String,
}

// These only describe the bodies. `Prompt::parse` reads them, with the control port's own words for each mistake.

#[derive(Serialize, ToSchema)]
struct FirstMessage {
    #[serde(flatten)]
    content: Content,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    model: Option<ModelRoute>,
}

#[derive(Serialize, ToSchema)]
struct NextMessage {
    #[serde(flatten)]
    content: Content,
    /// Joins the running turn, or goes first in the queue if the agent cannot be steered.
    #[serde(default)]
    steer: bool,
}

#[derive(Serialize, ToSchema)]
#[schema(as = MessageContent)]
struct Content {
    text: String,
    #[serde(default)]
    images: Vec<AttachedImage>,
    #[serde(default)]
    files: Vec<AttachedFile>,
}

#[derive(Serialize, ToSchema)]
struct AttachedImage {
    mime: String,
    /// Standard base64.
    data: String,
}

#[derive(Serialize, ToSchema)]
struct AttachedFile {
    name: String,
    text: String,
}
