//! Confines agents, and every command that runs their code.
//!
//! A [`Policy`] says what a command may touch. A [`Backend`] turns it into a [`Sandbox`], whose
//! commands start as a small radian process (see [`enter`]) that applies it and outlasts them.

mod backend;
mod checkout;
mod config;
mod entry;
mod guard;
mod host;
mod layout;
mod login;
mod policy;
mod supervisor;
mod untrusted_dir;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use hub_core::process::{Launcher, OwnBinary};

pub use backend::Backend;
pub(crate) use config::{PermissionsConfig, is_on};
pub use entry::{ENTER_COMMAND, enter};
pub(crate) use login::LoginMirror;
pub use policy::Policy;

type Variables = BTreeMap<OsString, OsString>;

/// Starts commands in a workspace, under one policy.
///
/// A command and all its descendants end when it exits, and when this process dies. SIGTERM to the
/// launched process reaches the command. It exits 127 if the program is not found, 125 if the
/// sandbox could not be entered, and 128 + n if signal n killed it.
#[derive(Debug, Clone)]
pub struct Sandbox {
    binary: OwnBinary,
    /// An [`entry::Entry`], as JSON.
    entry: String,
    variables: Variables,
    temp_dir: PathBuf,
}

impl Sandbox {
    /// Writable, with the same path inside and out. What is in it may have been planted from inside.
    pub fn temp_dir(&self) -> &Path {
        &self.temp_dir
    }
}

impl Launcher for Sandbox {
    fn command(&self, program: &OsStr) -> Command {
        let mut command = self.binary.command();
        command.args([ENTER_COMMAND, &self.entry]).arg(program).env_clear().envs(&self.variables);
        // Not yet the workspace: a relative entry of a search path must not find the agent's files.
        command.current_dir("/");
        command
    }
}
