//! The addresses at which other devices reach the hub.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use crate::Result;
use crate::config::HubConfig;
use crate::http::Origin;

impl HubConfig {
    /// The address to give to a browser. Blocks.
    pub fn origin(&self) -> Result<Origin> {
        let ip = match self.bind {
            bind if bind.is_unspecified() => {
                lan_addresses().first().unwrap_or(&Ipv4Addr::LOCALHOST).to_owned().into()
            }
            bind => bind,
        };
        Origin::of(SocketAddr::new(ip, self.address().port()), false)
    }
}

/// In interface order.
pub fn lan_addresses() -> Vec<Ipv4Addr> {
    let interfaces =
        if_addrs::get_if_addrs().unwrap_or_default().into_iter().filter(if_addrs::Interface::is_oper_up);
    let addresses =
        interfaces.filter_map(|interface| if let IpAddr::V4(ip) = interface.ip() { Some(ip) } else { None });
    addresses.filter(|ip| !ip.is_loopback() && !ip.is_link_local()).collect()
}
