//! Who the caller is, and signing out.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, bail, blocking};
use serde::Serialize;
use utoipa::ToSchema;

use super::{calling_device, cookie, devices_of};

#[derive(Serialize, ToSchema)]
pub struct Participant {
    id: String,
    login: String,
    name: String,
}

impl Participant {
    pub fn owner() -> Self {
        Self { id: "local:owner".into(), login: "owner".into(), name: "Owner".into() }
    }
}

struct Me;

inventory::submit! { Plugin::Route(&Me) }

#[async_trait]
impl Route for Me {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("me", "/auth/me")
            .summary("Who is signed in. Also renews the cookie")
            .returns::<Participant>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let answer = http::secret_json(&Participant::owner())?;
        let Some(device) = calling_device(&call) else { return Ok(answer) };
        let tokens = cookie::tokens(&call.head.headers);
        match tokens.iter().find(|token| token.contains(device.id.as_str())) {
            Some(token) => cookie::set(answer, &device.origin, token),
            None => Ok(answer),
        }
    }
}

struct SignOut;

inventory::submit! { Plugin::Route(&SignOut) }

#[async_trait]
impl Route for SignOut {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("sign-out", "/auth/sign-out")
            .summary("Ends the caller's sign-in")
            .also(&[StatusCode::NO_CONTENT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let Some(device) = calling_device(&call) else {
            bail!(Refused, "the hub token is not a sign-in; end it with `radian hub token rotate`");
        };
        let device = blocking(move || devices_of(&call).revoke(&device.id)).await?;
        cookie::clear(http::no_content(), &device.origin)
    }
}
