//! The hub's frame, and the one way to lock, write a file, spawn and run git.
//!
//! This crate names no feature. Features register themselves as plugins.

pub mod config;
pub mod digest;
mod error;
pub mod files;
pub mod git;
mod home;
pub mod lock;
pub mod process;
mod string_type;
pub mod text;
pub mod time;
pub mod toml_file;

pub use config::Settings;
pub use error::{Context, Error, ErrorKind, Result};
pub use home::Home;
