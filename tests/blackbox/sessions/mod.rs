//! Live sessions.

mod terminal_attach;
mod terminal_conversation;
mod terminal_scripts;
