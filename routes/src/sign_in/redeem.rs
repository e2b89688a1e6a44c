//! `POST /auth/link`: trades a one-time link for a sign-in. Merely opening a link spends nothing.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use axum::http::header;
use devices::{DeviceId, LinkRefusal, Redemption, SignIn};
use hub_core::http::{self, Response, StatusCode};
use hub_core::hub::Service;
use hub_core::plugin::{Access, Call, Endpoint};
use hub_core::{Hub, Plugin, Result, Route, blocking, locked};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{cookie, devices_of};

const MISSES_PER_WINDOW: u32 = 30;
const WINDOW: Duration = Duration::from_secs(60);

#[derive(Deserialize, ToSchema)]
struct LinkOffer {
    /// What follows the `#` of the link.
    link: String,
}

#[derive(Serialize, ToSchema)]
struct SignedIn {
    /// To be sent with the cookie: as the header `x-radian-key`, or as the subprotocol `key.<key>`.
    key: String,
    device: DeviceId,
}

struct Redeem;

inventory::submit! { Plugin::Route(&Redeem) }

#[async_trait]
impl Route for Redeem {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("redeem-link", "/auth/link")
            .summary("Trades a one-time link for a sign-in")
            .access(Access::Public)
            .body_limit(1024)
            .takes::<LinkOffer>()
            .returns::<SignedIn>()
            .also(&[StatusCode::FORBIDDEN, StatusCode::TOO_MANY_REQUESTS])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let text_of = |name: &str| {
            call.head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        let offer = Redemption {
            secret: call.json::<LinkOffer>()?.link,
            origin: text_of("origin"),
            user_agent: text_of("user-agent").unwrap_or_default(),
            attempt: text_of("idempotency-key"),
        };
        let devices = devices_of(&call);
        match blocking(move || devices.redeem(&offer)).await? {
            Ok(SignIn { device, token, key }) => {
                let answer = http::secret_json(&SignedIn { key, device: device.id })?;
                cookie::set(answer, &device.origin, &token)
            }
            Err(LinkRefusal::Unknown) if call.hub.service::<Misses>().is_one_too_many() => {
                let error = "Too many wrong links were tried. Run `radian hub pair --web` for a new one.";
                let mut response = http::refusal(StatusCode::TOO_MANY_REQUESTS, &json!({ "error": error }));
                response.headers_mut().insert(header::RETRY_AFTER, WINDOW.as_secs().into());
                Ok(response)
            }
            Err(refusal) => Ok(http::refusal(StatusCode::FORBIDDEN, &self.failure(&refusal.to_string()))),
        }
    }
}

/// Counts wrong links only. Behind a proxy all callers look alike, so a limit on good ones would
/// let a stranger lock the Owner out.
struct Misses(Mutex<(Instant, u32)>);

impl Service for Misses {
    fn new(_: &Hub) -> Self {
        Self(Mutex::new((Instant::now(), 0)))
    }
}

impl Misses {
    fn is_one_too_many(&self) -> bool {
        let (since, count) = &mut *locked(&self.0);
        if since.elapsed() > WINDOW {
            (*since, *count) = (Instant::now(), 0);
        }
        *count = count.saturating_add(1);
        *count > MISSES_PER_WINDOW
    }
}
