//! Live sessions.

mod conformance;
mod control_port;
mod host_lifetime;
mod host_misbehaviour;
mod hosted;
mod terminal_attach;
mod terminal_conversation;
mod terminal_scripts;
