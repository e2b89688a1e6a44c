//! Where a browser takes pushes, and the keys that only it can read them with.

use hub_core::http::Origin;
use hub_core::{Error, Result, bail, err};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::encryption::{self, Keys};

/// As a browser's `PushSubscription.toJSON()` gives it.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = PushSubscription)]
pub struct Subscription {
    #[schema(value_type = String)]
    endpoint: Endpoint,
    pub(super) keys: Keys,
}

impl Subscription {
    /// Whether a push can be encrypted for it.
    pub fn checked(self) -> Result<Self> {
        encryption::encrypt(&self.keys, b"").map(|_| self)
    }

    pub(super) fn endpoint(&self) -> &str {
        &self.endpoint.url
    }

    pub(super) fn service(&self) -> &Origin {
        &self.endpoint.service
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Endpoint {
    url: String,
    service: Origin,
}

impl TryFrom<String> for Endpoint {
    type Error = Error;

    fn try_from(given: String) -> Result<Self> {
        let url = Url::parse(&given).map_err(|error| err!(Invalid, "the endpoint is not a URL: {error}"))?;
        let service: Origin = url.origin().ascii_serialization().parse()?;
        if !service.is_secure() && !service.is_loopback() {
            bail!(Invalid, "a push service must use HTTPS");
        }
        Ok(Self { url: url.into(), service })
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.url
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_do_without_https() {
        let endpoints =
            ["https://push.example/a", "http://127.0.0.1:9/a", "http://push.example/a", "file:///a", "a"];
        assert_eq!(
            endpoints.map(|url| Endpoint::try_from(url.to_owned()).is_ok()),
            [true, true, false, false, false]
        );
    }
}
