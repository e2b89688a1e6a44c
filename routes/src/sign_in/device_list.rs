//! Listing, adding and revoking devices.

use async_trait::async_trait;
use devices::Device;
use hub_core::http::{self, Origin, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::time::Time;
use hub_core::{Plugin, Result, Route, blocking};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{calling_device, devices_of};

#[derive(Serialize, ToSchema)]
struct ListedDevice {
    #[serde(flatten)]
    device: Device,
    /// Whether it is the one that asks.
    current: bool,
}

struct List;

inventory::submit! { Plugin::Route(&List) }

#[async_trait]
impl Route for List {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("devices", "/api/devices")
            .summary("The signed-in browsers, oldest first")
            .returns::<Vec<ListedDevice>>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let asking = calling_device(&call).map(|device| device.id);
        let devices = blocking(move || devices_of(&call).list()).await?;
        let listed = |device: Device| ListedDevice { current: asking.as_ref() == Some(&device.id), device };
        http::json(&Vec::from_iter(devices.into_iter().map(listed)))
    }
}

struct Revoke;

inventory::submit! { Plugin::Route(&Revoke) }

#[async_trait]
impl Route for Revoke {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("revoke-device", "/api/devices/{device}/revoke")
            .summary("Signs a device out, and ends its streams")
            .also(&[StatusCode::NO_CONTENT, StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || devices_of(&call).revoke(&call.param("device").parse()?)).await?;
        Ok(http::no_content())
    }
}

#[derive(Deserialize, ToSchema)]
struct LinkRequest {
    /// Where the new device reaches the hub. By default where the caller does, or, if that is
    /// loopback, the hub's own address.
    origin: Option<Origin>,
}

#[derive(Serialize, ToSchema)]
struct SignInLink {
    url: String,
    /// Whether only the hub's own machine can open it.
    loopback: bool,
    #[schema(value_type = String)]
    expires: Time,
    /// The rows of its QR code, with `1` for a dark module. Draw it with a light margin of four.
    qr: Vec<String>,
}

struct Mint;

inventory::submit! { Plugin::Route(&Mint) }

#[async_trait]
impl Route for Mint {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("mint-link", "/api/devices/links")
            .summary("Makes a one-time link that signs another device in")
            .takes::<LinkRequest>()
            .returns::<SignInLink>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let asked = call.json::<LinkRequest>()?.origin;
        let callers =
            calling_device(&call).map(|device| device.origin).filter(|origin| !origin.is_loopback());
        let link = blocking(move || {
            let origin = asked.or(callers).map_or_else(|| call.hub.listening().origin(), Ok)?;
            devices_of(&call).mint_link(origin)
        })
        .await?;
        let (loopback, qr) = (link.origin.is_loopback(), link.qr_rows()?);
        http::secret_json(&SignInLink { url: link.url, loopback, expires: link.expires, qr })
    }
}
