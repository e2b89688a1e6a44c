//! The hub's frame, and the one way to lock, write a file, spawn and run git.
//!
//! This crate names no feature. A feature implements [`Route`], [`Loop`] or [`Watcher`] and
//! submits it as a [`Plugin`]; [`hub::run`] assembles whatever was linked in.

pub mod bus;
pub mod config;
pub mod digest;
pub mod dir_changes;
mod error;
pub mod file_watch;
pub mod files;
pub mod git;
mod home;
pub mod http;
pub mod hub;
pub mod keyed_lock;
pub mod lock;
pub mod money;
pub mod plugin;
pub mod process;
pub mod registry;
mod string_type;
pub mod terminal;
pub mod text;
pub mod time;
pub mod token;
pub mod toml_file;

pub use config::Settings;
pub use error::{Context, Error, ErrorKind, Result};
pub use home::Home;
pub use hub::Hub;
pub use plugin::{Loop, Plugin, Route, Watcher};

/// Runs blocking work off the async threads. It finishes even if the caller stops waiting.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.context("a background job failed")?
}

/// Locks a mutex whose data stays valid even if a holder panicked.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
