//! Bubblewrap: an empty root with only the layout mounted in it, in its own PID namespace.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use hub_core::{Result, err};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use super::confinement::EXEC;
use crate::sandbox::guard::Guard;
use crate::sandbox::layout::Layout;
use crate::sandbox::policy::{Access, Rule};
use crate::sandbox::supervisor;

const ISOLATION: &str =
    "--unshare-user --unshare-pid --unshare-ipc --cap-drop ALL --die-with-parent --new-session";
const NOBODY: &str = "65534";

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::sandbox) struct Bubblewrap {
    program: PathBuf,
    rules: Vec<Rule>,
    links: Vec<(PathBuf, PathBuf)>,
    pub guards: Vec<Guard>,
    allow_unix_sockets: bool,
    allows_nesting: bool,
}

impl Bubblewrap {
    pub fn new(layout: Layout, allow_unix_sockets: bool) -> Result<Self> {
        let program = which::which_global("bwrap").map_err(|_| err!(Setup, "bwrap is not on the PATH"))?;
        // A mount point cannot be renamed.
        let mut rules: Vec<_> = layout.folders_to_pin().map(|dir| Access::Write.to(dir)).collect();
        rules.extend(layout.rules);
        rules.sort_by(|a, b| a.path.cmp(&b.path));
        rules.dedup();
        let links = layout.links.into_iter().collect();
        Ok(Self {
            program,
            rules,
            links,
            guards: layout.guards,
            allow_unix_sockets,
            allows_nesting: layout.allows_nesting,
        })
    }

    pub fn command(&self, program: &OsStr, workspace: &Path) -> Result<Command> {
        let mut command = Command::new(&self.program);
        command.args(ISOLATION.split(' '));
        // To carry uid 0 into a further namespace takes a capability. Under another name it takes none.
        if self.allows_nesting && rustix::process::geteuid().is_root() {
            command.args(["--uid", NOBODY]);
        }
        let (root, rest) =
            self.rules.split_at(self.rules.partition_point(|rule| rule.path.parent().is_none()));
        root.iter().for_each(|rule| mount(&mut command, rule));
        command.args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]);
        rest.iter().for_each(|rule| mount(&mut command, rule));
        for (link, target) in &self.links {
            command.arg("--symlink").args([target, link]);
        }
        if root.is_empty() {
            command.args(["--remount-ro", "/"]);
        }
        command.arg("--chdir").arg(workspace).arg("--").args(EXEC).arg(program);
        super::kernel::beside_namespaces(self.allow_unix_sockets)?.apply_to(&mut command);
        Ok(command)
    }
}

fn mount(command: &mut Command, Rule { path, access }: &Rule) {
    match access {
        Access::Write => command.arg("--bind-try").args([path, path]),
        Access::Read => command.arg("--ro-bind-try").args([path, path]),
        Access::Hidden if path.is_dir() => command.arg("--tmpfs").arg(path),
        Access::Hidden if path.exists() => command.args(["--ro-bind", "/dev/null"]).arg(path),
        Access::Hidden => command,
    };
}

/// The program's process group. Its leader is the namespace's init, which signals do not end.
pub(super) fn inner_group(bwrap: Pid) -> Pid {
    supervisor::children(bwrap).first().copied().unwrap_or(bwrap)
}
