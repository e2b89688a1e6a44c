//! The API, described by its own routes.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};

struct OpenApi;

inventory::submit! { Plugin::Route(&OpenApi) }

#[async_trait]
impl Route for OpenApi {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("openapi", "/api/openapi.json")
            .summary("This description")
            .returns::<serde_json::Value>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        http::json(&http::openapi(call.hub.plugins()))
    }
}
