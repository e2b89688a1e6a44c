//! Landlock: the host's own file tree, with access granted path by path. It needs no privilege.
//!
//! A grant covers all beneath its path and cannot be narrowed further down. So a readable folder
//! that holds something hidden is granted entry by entry, and a writable one is refused.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hub_core::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::sandbox::layout::Layout;
use crate::sandbox::policy::{Access, Rule};

/// Not `/dev/pts`, which holds the user's terminals.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"];

/// Landlock itself keeps the memory and environment of processes outside unreadable.
const PROCESSES: &str = "/proc";

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::sandbox) struct Landlock {
    grants: Vec<Rule>,
    allow_unix_sockets: bool,
}

impl Landlock {
    pub fn new(layout: &Layout, allow_unix_sockets: bool) -> Result<Self> {
        if !layout.guards.is_empty() {
            bail!(
                Setup,
                "Landlock cannot protect git's hooks and settings inside a checkout, so a session needs \
                 bubblewrap; install it and allow it user namespaces (`radian sandbox check` prints the back \
                 end in use), or set permissions.profile = \"full\" to run agents unconfined"
            );
        }
        let mut grants = Vec::from(DEVICES.map(|device| Access::Write.to(device)));
        grants.push(Access::Read.to(PROCESSES));
        for rule in layout.rules.iter().filter(|rule| rule.access != Access::Hidden) {
            grant(layout, rule.path.clone(), rule.access, &mut grants)?;
        }
        Ok(Self { grants, allow_unix_sockets })
    }

    pub fn command(&self, program: &OsStr, workspace: &Path) -> Result<Command> {
        let mut command = Command::new(program);
        command.current_dir(workspace);
        super::kernel::restrict_to(&self.grants, self.allow_unix_sockets)?.apply_to(&mut command);
        Ok(command)
    }
}

fn grant(layout: &Layout, path: PathBuf, access: Access, grants: &mut Vec<Rule>) -> Result<()> {
    let narrower = layout.rules.iter().find(|rule| rule.access < access && rule.path.starts_with(&path));
    match (narrower, access) {
        (None, _) => grants.push(access.to(path)),
        (Some(narrower), Access::Write) => bail!(
            Setup,
            "Landlock cannot protect {} inside the writable folder {}; install bubblewrap, or move it",
            narrower.path.display(),
            path.display()
        ),
        (Some(_), _) => {
            for entry in fs::read_dir(&path).at(&path)? {
                let entry = entry.at(&path)?.path();
                // A link is as readable as its target. An entry with a rule gets its own turn.
                if !entry.is_symlink() && layout.rules.iter().all(|rule| rule.path != entry) {
                    grant(layout, entry, access, grants)?;
                }
            }
        }
    }
    Ok(())
}
