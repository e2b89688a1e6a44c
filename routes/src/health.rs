//! For a proxy or a service manager, which has no token.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::plugin::{Access, Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
struct Healthy {
    ok: bool,
}

struct Health;

inventory::submit! { Plugin::Route(&Health) }

#[async_trait]
impl Route for Health {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("health", "/health")
            .access(Access::Public)
            .summary("Whether the hub answers")
            .returns::<Healthy>()
    }

    async fn handle(&self, _: Call) -> Result<Response> {
        http::json(&Healthy { ok: true })
    }
}
