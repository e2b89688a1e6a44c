//! A browser's sign-in: the credential, the link that makes it, and the list of devices.

mod cookie;
mod device_list;
mod redeem;
mod you;

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use devices::{Device, Devices, SignIns};
use hub_core::http::{Denied, Grant};
use hub_core::plugin::{Call, CredentialKind};
use hub_core::{Hub, Plugin};

const KEY_HEADER: &str = "x-radian-key";
/// A page can put no header on a WebSocket, so there the key poses as a subprotocol.
const KEY_SUBPROTOCOL: &str = "key.";

struct SignInKind;

pub use self::you::Participant;

inventory::submit! { Plugin::Credential(&SignInKind) }

impl CredentialKind for SignInKind {
    fn name(&self) -> &'static str {
        "sign-in"
    }

    fn admit(&self, hub: &Hub, headers: &HeaderMap) -> Result<Arc<Grant>, Denied> {
        let tokens = cookie::tokens(headers);
        if tokens.is_empty() {
            return Err(Denied::Unknown);
        }
        let origin = headers.get(header::ORIGIN).map(|origin| origin.as_bytes());
        hub.service::<SignIns>().admit(&tokens, key(headers), origin)
    }

    fn file_name(&self) -> &'static str {
        Devices::FILE_NAME
    }

    fn refresh(&self, hub: &Hub) {
        hub.service::<SignIns>().refresh();
    }
}

fn key(headers: &HeaderMap) -> Option<&str> {
    let in_header = headers.get(KEY_HEADER).and_then(|key| key.to_str().ok());
    in_header.or_else(|| {
        list(headers, header::SEC_WEBSOCKET_PROTOCOL, b',')
            .find_map(|name| name.strip_prefix(KEY_SUBPROTOCOL))
    })
}

/// The members of a header that is a list. One that is not text, such as another app's cookie, spoils no other.
fn list(headers: &HeaderMap, name: header::HeaderName, separator: u8) -> impl Iterator<Item = &str> {
    let members = headers
        .get_all(name)
        .into_iter()
        .flat_map(move |line| line.as_bytes().split(move |&byte| byte == separator));
    members.filter_map(|member| str::from_utf8(member).ok()).map(str::trim)
}

/// The device that makes this call. `None` if it carries the hub token.
pub fn calling_device(call: &Call) -> Option<Device> {
    call.hub.service::<SignIns>().device(call.caller.as_ref()?.credential_id()?)
}

fn devices_of(call: &Call) -> Devices {
    Devices::of(call.hub.settings().home())
}
