//! Web Push: telling a device, through its browser's push service, that something waits.

mod courier;
mod encryption;
mod subscription;
mod vapid;

use std::collections::BTreeSet;
use std::time::Duration;

use hub_core::http::Origin;
use hub_core::hub::{Service, tls_provider};
use hub_core::{Context, Hub, Result, bail, text};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use ureq::tls::TlsConfig;

pub use self::courier::{Courier, Waiting};
pub use self::subscription::Subscription;
use self::vapid::Vapid;
use crate::{DeviceId, Devices};

const PATIENCE: Duration = Duration::from_secs(20);
/// How long a push service keeps a push for a device that is offline.
const KEPT_FOR_SECS: u32 = 24 * 3600;

/// All that a push says. It shows on a lock screen, so it holds nothing that anyone wrote.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Message {
    pub kind: Kind,
    pub repo: Option<hub_core::registry::RepoName>,
    /// The path in the app that a tap opens.
    pub link: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Approval,
    Question,
    Review,
    Failure,
    /// A task that waits for any other decision.
    Task,
    Plan,
    Problem,
    Test,
}

/// Part of a device's record, so that it ends with the device.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subscriber {
    subscription: Subscription,
    /// The keys of what needs no push, or no second one.
    told: BTreeSet<String>,
    /// Why the last push was not taken.
    failure: Option<String>,
}

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = PushStatus)]
pub struct Status {
    /// The `applicationServerKey` to subscribe with, in base64url.
    public_key: String,
    /// Of this device's subscription, if it has one.
    endpoint: Option<String>,
    /// Why its last push was not taken.
    failure: Option<String>,
}

enum Outcome {
    Taken,
    /// The subscription has ended.
    Gone,
    /// To try this push again would not help.
    Refused(String),
    Unavailable {
        why: String,
        retry_after: Duration,
    },
}

/// Every method but [`Self::subscribed`] blocks.
pub struct Push {
    devices: Devices,
    vapid: Vapid,
    subscribed: Notify,
}

impl Service for Push {
    fn new(hub: &Hub) -> Self {
        let home = hub.settings().home();
        Self { devices: Devices::of(home), vapid: Vapid::of(home), subscribed: Notify::new() }
    }
}

impl Push {
    pub fn status(&self, device: &DeviceId) -> Result<Status> {
        let subscriber = self.subscriber(device)?.map(|(subscriber, _)| subscriber);
        Ok(Status {
            public_key: self.vapid.public_key()?,
            endpoint: subscriber.as_ref().map(|subscriber| subscriber.subscription.endpoint().to_owned()),
            failure: subscriber.and_then(|subscriber| subscriber.failure),
        })
    }

    /// A new subscriber gets no push for what is `already_waiting`: it is looking at that.
    pub fn subscribe(
        &self,
        device: &DeviceId,
        subscription: Subscription,
        already_waiting: BTreeSet<String>,
    ) -> Result<()> {
        self.devices.edit(|records| {
            for record in &mut records.devices {
                if record.device.id == *device {
                    let told =
                        record.push.take().map_or_else(|| already_waiting.clone(), |earlier| earlier.told);
                    record.push =
                        Some(Subscriber { subscription: subscription.clone(), told, failure: None });
                } else {
                    // An earlier sign-in of the same browser, which would get each push twice.
                    record.push.take_if(|other| other.subscription.endpoint() == subscription.endpoint());
                }
            }
            Ok(())
        })?;
        self.subscribed.notify_one();
        Ok(())
    }

    pub fn unsubscribe(&self, device: &DeviceId) -> Result<()> {
        self.devices.edit_device(device, |record| record.push = None)
    }

    pub fn subscribers(&self) -> Result<Vec<DeviceId>> {
        let records = self.devices.read()?.devices.into_iter();
        Ok(records.filter(|record| record.push.is_some()).map(|record| record.device.id).collect())
    }

    /// Completes after a device has subscribed, for one listener.
    pub async fn subscribed(&self) {
        self.subscribed.notified().await;
    }

    pub fn send_test(&self, device: &DeviceId) -> Result<()> {
        let Some((subscriber, origin)) = self.subscriber(device)? else {
            bail!(Refused, "notifications are off on this device; turn them on first");
        };
        let message = Message { kind: Kind::Test, repo: None, link: "/".into() };
        let outcome = self.send(&subscriber.subscription, &origin, &message)?;
        self.record(device, &subscriber.subscription, &outcome, None)?;
        match outcome {
            Outcome::Taken => Ok(()),
            Outcome::Gone => {
                bail!(Refused, "the push service has ended this subscription; turn notifications on again")
            }
            Outcome::Refused(why) | Outcome::Unavailable { why, .. } => bail!(Unreachable, "{why}"),
        }
    }

    fn subscriber(&self, device: &DeviceId) -> Result<Option<(Subscriber, Origin)>> {
        let record = self.devices.read()?.devices.into_iter().find(|record| record.device.id == *device);
        Ok(record.and_then(|record| Some((record.push?, record.device.origin))))
    }

    fn send(&self, to: &Subscription, app: &Origin, message: &Message) -> Result<Outcome> {
        let (service, plain) = (to.service(), serde_json::to_vec(message).context("cannot write a push")?);
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(tls_provider()).build();
        let config = ureq::Agent::config_builder().tls_config(tls).timeout_global(Some(PATIENCE));
        let config = if service.is_loopback() { config.proxy(None) } else { config };
        let client = config.http_status_as_error(false).max_redirects(0).build().new_agent();
        let sent = client
            .post(to.endpoint())
            .header("authorization", self.vapid.authorization(service, app)?)
            .header("content-encoding", "aes128gcm")
            .header("content-type", "application/octet-stream")
            .header("ttl", KEPT_FOR_SECS)
            .header("urgency", "high")
            .send(encryption::encrypt(&to.keys, &plain)?);
        Ok(match sent {
            Ok(answer) => Outcome::of(service, answer),
            Err(error) => Outcome::Unavailable {
                why: format!("the hub cannot reach {}: {error}", service.host()),
                retry_after: Duration::ZERO,
            },
        })
    }

    /// Unless the device has subscribed anew meanwhile.
    fn record(
        &self,
        device: &DeviceId,
        used: &Subscription,
        outcome: &Outcome,
        key: Option<&str>,
    ) -> Result<()> {
        self.devices.edit_device(device, |record| {
            let Some(subscriber) = record.push.as_mut().filter(|it| it.subscription == *used) else { return };
            if matches!(outcome, Outcome::Taken | Outcome::Refused(_)) {
                subscriber.told.extend(key.map(str::to_owned));
            }
            match outcome {
                Outcome::Taken => subscriber.failure = None,
                Outcome::Refused(why) | Outcome::Unavailable { why, .. } => {
                    subscriber.failure = Some(why.clone())
                }
                Outcome::Gone => record.push = None,
            }
        })
    }
}

impl Outcome {
    fn of(service: &Origin, mut answer: ureq::http::Response<ureq::Body>) -> Self {
        let said = answer.body_mut().with_config().limit(4096).read_to_string().unwrap_or_default();
        let why = format!("{} answered {} {}", service.host(), answer.status(), text::shorten(&said, 200));
        let why = text::printable(&text::one_line(&why)).into_owned();
        match answer.status().as_u16() {
            200..300 => Self::Taken,
            404 | 410 => Self::Gone,
            408 | 429 | 500.. => {
                let seconds =
                    answer.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
                Self::Unavailable { why, retry_after: Duration::from_secs(seconds.unwrap_or(0)) }
            }
            _ => Self::Refused(why),
        }
    }
}
