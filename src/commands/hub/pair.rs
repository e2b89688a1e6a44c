//! `radian hub pair`: all that a client needs, as text and as a QR code.

use std::cell::Cell;
use std::io::{self, IsTerminal};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use hub_core::terminal::{emit, say, warn};
use hub_core::token::TokenFile;
use hub_core::{Context, Error, ErrorKind, Result, Settings, hub};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use url::{Host, SyntaxViolation, Url};

use super::reach::say_sign_in_link;

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(clap::Args)]
pub struct Command {
    /// Print a one-time link that signs a browser in, and not the token
    #[arg(long)]
    web: bool,
    /// The URL at which the client reaches the hub, such as a tailnet name
    #[arg(long, value_parser = client_url)]
    url: Option<String>,
    /// Print no QR code, even on a terminal
    #[arg(long)]
    no_qr: bool,
}

impl Command {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let mut hub = hub::listening(settings)?;
        if self.web {
            let given =
                self.url.map(|url| url.parse().map_err(|error: Error| error.with_kind(ErrorKind::Usage)));
            hub.url = given.transpose()?.or(hub.url);
            say_sign_in_link(settings.home(), &hub, !self.no_qr)?;
            if hub::running(settings.home())?.is_none() {
                warn("hub: no hub is running, so the link leads nowhere yet; start one with `radian up`");
            }
            return Ok(());
        }
        let token = TokenFile::of(settings.home()).read_or_create()?;
        let lan = Vec::from_iter(hub::lan_interfaces().into_iter().map(|(_, ip)| ip));
        let scheme = if hub.tls { "https" } else { "http" };
        let url_of = |ip: IpAddr| format!("{scheme}://{}", SocketAddr::new(ip, hub.socket.port()));
        let url = self.url.or(hub.url.map(String::from));
        let url = url.unwrap_or_else(|| url_of(address_to_offer(hub.socket.ip(), &lan)));
        say(&url);
        say(&token);
        if !is_loopback(&url) {
            let others = [Ipv4Addr::LOCALHOST].into_iter().chain(lan).map(|ip| url_of(ip.into()));
            others.filter(|other| *other != url).for_each(|other| say(format_args!("other: {other}")));
        }
        if !self.no_qr && io::stdout().is_terminal() {
            let [url, token] = [&url, &token].map(|text| utf8_percent_encode(text, ALL_BUT_UNRESERVED));
            emit(qr_code(&format!("radian://hub?url={url}&token={token}"))?.as_bytes());
        }
        Ok(())
    }
}

fn address_to_offer(bind: IpAddr, lan: &[Ipv4Addr]) -> IpAddr {
    match lan.first() {
        _ if bind.is_loopback() && bind.is_ipv6() => Ipv4Addr::LOCALHOST.into(),
        _ if !bind.is_unspecified() => bind,
        Some(&first) => first.into(),
        None => {
            warn("hub: this machine has no LAN address, so the URL is the loopback one");
            Ipv4Addr::LOCALHOST.into()
        }
    }
}

fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    })
}

/// Black on white whatever the terminal's theme, since not every scanner reads an inverted code.
pub(super) fn qr_code(payload: &str) -> Result<String> {
    let code = QrCode::new(payload).context("cannot draw a QR code; pass --no-qr")?;
    Ok(code.render::<Dense1x2>().build().lines().map(|row| format!("\x1b[30;107m{row}\x1b[0m\n")).collect())
}

/// The URL as it was typed, less a `/` at the end of its path.
fn client_url(text: &str) -> Result<String, String> {
    // The parser repairs much that a phone would not, so what it had to repair is refused.
    let repaired = Cell::new(None);
    let note = |violation| {
        if violation != SyntaxViolation::EmbeddedCredentials {
            repaired.set(Some(violation));
        }
    };
    let url = Url::options()
        .syntax_violation_callback(Some(&note))
        .parse(text)
        .map_err(|error| error.to_string())?;
    if let Some(violation) = repaired.get() {
        return Err(violation.to_string());
    }
    if !matches!(url.scheme(), "http" | "https") || !url.has_host() {
        return Err("expected an http or https URL with a host".into());
    }
    let (up_to_path, rest) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
    Ok(format!("{}{rest}", up_to_path.trim_end_matches('/')))
}
