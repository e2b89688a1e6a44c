//! `--lan` and `--url`, and the sign-in link that `up` and `hub pair --web` print.

use std::io::{self, IsTerminal};

use devices::{Devices, Link};
use hub_core::http::Origin;
use hub_core::hub::{Listening, Reach};
use hub_core::terminal::{emit, say};
use hub_core::{Home, Result};

use super::pair::qr_code;

#[derive(clap::Args, Clone)]
pub struct ReachArgs {
    /// Also listen on the local network, so that a phone on it can reach the hub
    #[arg(long)]
    lan: bool,
    /// The address at which browsers reach the hub, such as a proxy's or a tailnet name
    #[arg(long)]
    url: Option<Origin>,
}

impl From<ReachArgs> for Reach {
    fn from(ReachArgs { lan, url }: ReachArgs) -> Self {
        Self { lan, url }
    }
}

/// The link comes first, on a line of its own.
pub fn say_sign_in_link(home: &Home, hub: &Listening, with_qr: bool) -> Result<()> {
    let link = Devices::of(home).mint_link(hub.origin()?)?;
    say(&link.url);
    if with_qr && !link.origin.is_loopback() && io::stdout().is_terminal() {
        emit(qr_code(&link.url)?.as_bytes());
    }
    let minutes = Link::LIFETIME.as_secs() / 60;
    say(format_args!(
        "It signs one browser in, within {minutes} minutes. `radian hub pair --web` makes another."
    ));
    advice(hub, &link.origin).into_iter().for_each(say);
    Ok(())
}

/// Whatever could keep a phone from getting in with a link to `origin`.
fn advice(hub: &Listening, origin: &Origin) -> Option<String> {
    let is_on_loopback = hub.socket.ip().to_canonical().is_loopback();
    if origin.is_loopback() {
        let remedy = match hub.url {
            None if !is_on_loopback => {
                "This machine has no address on a local network; join one, and ask again."
            }
            _ => {
                "Run `radian up --lan` for your Wi-Fi, or `radian up --url URL` behind a proxy or a tailnet."
            }
        };
        return Some(format!("A phone cannot reach this address. {remedy}"));
    }
    if hub.url.is_some() {
        let names_the_hub = origin.port() == hub.socket.port() && origin.is_secure() == hub.tls;
        return (is_on_loopback && names_the_hub).then(|| {
            format!("The hub listens only on {}. Unless something forwards to it, run `radian up --lan --url {origin}`.", hub.socket)
        });
    }
    let others =
        Vec::from_iter(hub.lan_origins().into_iter().filter(|other| other != origin).map(String::from));
    (!others.is_empty()).then(|| {
        format!("If the phone is on another network, give that command `--url` with: {}", others.join(" or "))
    })
}
