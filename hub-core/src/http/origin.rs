//! Where a browser reaches the hub.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::{Error, Result, bail, text};

/// A scheme, a host and a port, spelled as a browser's `Origin` header spells them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String)]
pub struct Origin(Url);

impl Origin {
    pub fn of(address: SocketAddr, is_secure: bool) -> Result<Self> {
        format!("{}://{address}", if is_secure { "https" } else { "http" }).parse()
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub fn is_secure(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or_default()
    }

    /// Whether it means the browser's own machine, so that no phone can use it.
    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback(),
            Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
            None => false,
        }
    }
}

impl FromStr for Origin {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        const MAX_BYTES: usize = 300;
        let shown = || text::printable(&text::shorten(given, 80)).into_owned();
        let url = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(url) = url.filter(|url| url.as_str().len() <= MAX_BYTES) else {
            bail!(Invalid, "`{}` is not an address such as https://hub.example.com", shown());
        };
        let origin = url.origin().ascii_serialization();
        if url.as_str().strip_suffix('/') != Some(&origin) {
            bail!(Invalid, "the app is served at the root of its address, so give only {origin}");
        }
        if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
            bail!(Invalid, "no browser can reach {origin}; give this machine's name or address");
        }
        Ok(Self(url))
    }
}

impl TryFrom<String> for Origin {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Origin> for String {
    fn from(origin: Origin) -> Self {
        origin.to_string()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_spelled_as_a_browser_spells_it() {
        for (given, spelled) in [
            ("HTTPS://Hub.Example.com:443/", "https://hub.example.com"),
            ("http://[0:0::1]:7341", "http://[::1]:7341"),
            ("http://bücher.example", "http://xn--bcher-kva.example"),
        ] {
            assert_eq!(given.parse::<Origin>().unwrap().as_str(), spelled);
        }
    }

    #[test]
    fn anything_more_or_less_than_an_origin_is_refused() {
        for given in [
            "",
            "a.example",
            "ftp://a",
            "http://a/hub",
            "http://a?x",
            "http://a#x",
            "http://u@a",
            "http://0.0.0.0",
        ] {
            assert!(given.parse::<Origin>().is_err(), "{given}");
        }
    }
}
