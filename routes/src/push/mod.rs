//! A device's own Web Push subscription.

mod announcer;

use std::sync::Arc;

use async_trait::async_trait;
use devices::DeviceId;
use devices::push::{Push, Status, Subscription};
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, blocking, err};

use crate::inbox::Inbox;
use crate::sign_in::calling_device;

fn target(call: &Call) -> Result<(Arc<Push>, DeviceId)> {
    let device =
        calling_device(call).ok_or_else(|| err!(Refused, "only a signed-in browser takes pushes"))?;
    Ok((call.hub.service(), device.id))
}

struct ReadStatus;

inventory::submit! { Plugin::Route(&ReadStatus) }

#[async_trait]
impl Route for ReadStatus {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("push-status", "/api/push")
            .summary("The key to subscribe with, and how pushes to this device stand")
            .returns::<Status>()
            .also(&[StatusCode::CONFLICT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let (push, device) = target(&call)?;
        http::json(&blocking(move || push.status(&device)).await?)
    }
}

struct Subscribe;

inventory::submit! { Plugin::Route(&Subscribe) }

#[async_trait]
impl Route for Subscribe {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("push-subscribe", "/api/push/subscribe")
            .summary("Sends this device a push for each item that enters the inbox from now on")
            .body_limit(8 << 10)
            .takes::<Subscription>()
            .also(&[StatusCode::NO_CONTENT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let ((push, device), subscription) = (target(&call)?, call.json::<Subscription>()?);
        let waiting = Inbox::follow(&call.hub).await.read().await?.items.into_iter().map(|item| item.key);
        blocking(move || push.subscribe(&device, subscription.checked()?, waiting.collect())).await?;
        Ok(http::no_content())
    }
}

struct Unsubscribe;

inventory::submit! { Plugin::Route(&Unsubscribe) }

#[async_trait]
impl Route for Unsubscribe {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("push-unsubscribe", "/api/push/unsubscribe")
            .summary("Sends this device no more pushes")
            .also(&[StatusCode::NO_CONTENT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let (push, device) = target(&call)?;
        blocking(move || push.unsubscribe(&device)).await.map(|()| http::no_content())
    }
}

struct SendTest;

inventory::submit! { Plugin::Route(&SendTest) }

#[async_trait]
impl Route for SendTest {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("push-test", "/api/push/test")
            .summary("Sends this device a test, and answers once its push service has taken it")
            .also(&[StatusCode::NO_CONTENT, StatusCode::BAD_GATEWAY])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let (push, device) = target(&call)?;
        blocking(move || push.send_test(&device)).await.map(|()| http::no_content())
    }
}
