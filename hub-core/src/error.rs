//! The one error type. Its kind picks the exit code and the HTTP status.

use std::fmt::Display;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for a person, written as "what is wrong; what to do next".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// Something broke: a file, git, a process.
    Failed,
    /// The name or id is unknown.
    NotFound,
    /// A required value is absent, or is not of the right type.
    Malformed,
    /// The command line, or its equivalent in a request, makes no sense.
    Usage,
    /// A well-formed value is not one that is allowed here.
    Invalid,
    /// The current state does not allow it.
    Refused,
    /// The machine lacks something that only its owner can supply: a program, a login, a sandbox.
    Setup,
    /// Another process holds the lock.
    Busy,
    /// Another process was needed, and did not start or did not answer.
    Unreachable,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[must_use]
    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }
}

/// Builds an [`Error`]: `err!(NotFound, "no task `{id}`")`.
#[macro_export]
macro_rules! err {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns an [`Error`] built by [`err!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::err!($($error)+))
    };
}

/// Turns a library's error into a [`ErrorKind::Failed`] that says what was being done.
pub trait Context<T>: Sized {
    fn context(self, doing: impl Display) -> Result<T>;

    fn at(self, path: &Path) -> Result<T> {
        self.context(path.display())
    }
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| err!(Failed, "{doing}: {cause}"))
    }
}
