//! The control port: a Unix socket through which a session's host is asked and driven.
//!
//! Each side sends one JSON object to a line. The hub's token marks a request as the owner's.

mod attachments;
mod client;
mod feed;
mod messages;
mod request;
mod server;

use std::path::PathBuf;

use hub_core::Home;

pub use attachments::parse_content;
pub use client::{Port, PortError, Subscription};
pub(crate) use feed::{Feed, Subscriber};
pub use messages::*;
pub(crate) use request::{Answer, AnswerItem, Caller, Delivery, Mail, Mailbox, Request};
pub(crate) use server::Server;

/// The longest request, without its line feed.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;

pub fn sockets_dir(home: &Home) -> PathBuf {
    home.root().join("run")
}

pub fn socket_path(home: &Home, pid: u32) -> PathBuf {
    sockets_dir(home).join(format!("{pid}.sock"))
}
