//! Which API and which file format this build speaks.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use serde::Serialize;
use utoipa::ToSchema;

const API_VERSION: u32 = 3;

#[derive(Serialize, ToSchema)]
struct Versions {
    api_version: u32,
    schema_version: u32,
}

struct Version;

inventory::submit! { Plugin::Route(&Version) }

#[async_trait]
impl Route for Version {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("version", "/v1/version")
            .summary("The API and file format versions")
            .returns::<Versions>()
    }

    async fn handle(&self, _: Call) -> Result<Response> {
        http::json(&Versions { api_version: API_VERSION, schema_version: scheduler::model::SCHEMA_VERSION })
    }
}
