//! The addresses at which other devices reach the hub.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::config::HubConfig;
use crate::http::Origin;

/// Interfaces that lead only to this machine's containers and virtual machines, by how their names start.
const INTERNAL: &str =
    "docker br- veth virbr vmnet vmenet vboxnet lxc lxd incus podman cni flannel cali bridge1";
/// A phone reaches these only if it has joined the same VPN.
const TUNNELS: &str = "tailscale tun utun tap wg zt ppp ipsec";

/// What a command line asks for over and above the configuration. It lasts until the hub stops.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub struct Reach {
    /// Listen on every interface, not only on loopback.
    pub lan: bool,
    /// In place of `hub.url`.
    pub url: Option<Origin>,
}

impl Reach {
    pub(super) fn flags(&self) -> Vec<String> {
        let url = self.url.as_ref().map(|url| format!("--url={url}"));
        self.lan.then(|| "--lan".to_owned()).into_iter().chain(url).collect()
    }
}

/// Where a hub listens, and the address that it gives out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listening {
    pub socket: SocketAddr,
    pub tls: bool,
    pub url: Option<Origin>,
    pub asked: Reach,
}

impl Listening {
    pub fn of(config: &HubConfig, asked: Reach) -> Self {
        let (mut socket, tls) = (config.address(), config.tls.is_some());
        if asked.lan && socket.ip().to_canonical().is_loopback() {
            socket.set_ip(if socket.is_ipv4() {
                Ipv4Addr::UNSPECIFIED.into()
            } else {
                Ipv6Addr::UNSPECIFIED.into()
            });
        }
        // `--lan` asks for the LAN address, but a certificate is for the configured name.
        let url = asked.url.clone().or(config.url.clone().filter(|_| tls || !asked.lan));
        Self { socket, tls, url, asked }
    }

    /// Where this machine reaches it, in plain HTTP even if it has TLS.
    pub fn local(&self) -> SocketAddr {
        let ip = match self.socket.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        SocketAddr::new(ip, self.socket.port())
    }

    /// The address to give to a browser. A laptop's changes, so it is looked up each time.
    pub fn origin(&self) -> Result<Origin> {
        match self.url.clone().into_iter().chain(self.lan_origins()).next() {
            Some(origin) => Ok(origin),
            None => Origin::of(self.local(), self.tls),
        }
    }

    /// If it listens on every interface, those that a phone may reach: the likeliest first.
    pub fn lan_origins(&self) -> Vec<Origin> {
        let interfaces = if self.socket.ip().is_unspecified() { lan_interfaces() } else { Vec::new() };
        let origin = |ip: Ipv4Addr| Origin::of((ip, self.socket.port()).into(), self.tls).ok();
        for_a_phone(interfaces).into_iter().filter_map(origin).collect()
    }
}

/// The IPv4 addresses that are up and are neither loopback nor link-local, in interface order.
pub fn lan_interfaces() -> Vec<(String, Ipv4Addr)> {
    let up = if_addrs::get_if_addrs().unwrap_or_default().into_iter().filter(if_addrs::Interface::is_oper_up);
    let usable = |interface: if_addrs::Interface| match interface.ip() {
        IpAddr::V4(ip) if !ip.is_loopback() && !ip.is_link_local() => Some((interface.name, ip)),
        _ => None,
    };
    up.filter_map(usable).collect()
}

fn for_a_phone(mut interfaces: Vec<(String, Ipv4Addr)>) -> Vec<Ipv4Addr> {
    let is_among = |name: &str, starts: &str| starts.split(' ').any(|start| name.starts_with(start));
    // A router's own bridge is named like one of Docker's.
    interfaces.retain(|(name, _)| name == "br-lan" || !is_among(name, INTERNAL));
    interfaces.sort_by_key(|(name, ip)| (is_among(name, TUNNELS), !ip.is_private()));
    interfaces.into_iter().map(|(_, ip)| ip).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phone_is_offered_the_home_network_first_and_no_container_bridge() {
        let interfaces = [
            ("docker0", [172, 17, 0, 1]),
            ("br-3f2a9c1d7e55", [172, 18, 0, 1]),
            ("wg0", [10, 8, 0, 2]),
            ("bridge100", [192, 168, 64, 1]),
            ("eth0", [203, 0, 113, 5]),
            ("virbr0", [192, 168, 122, 1]),
            ("wlp3s0", [192, 168, 1, 20]),
        ];
        let offered = for_a_phone(interfaces.map(|(name, ip)| (name.to_owned(), ip.into())).into());
        assert_eq!(offered, [[192, 168, 1, 20], [203, 0, 113, 5], [10, 8, 0, 2]].map(Ipv4Addr::from));
    }
}
