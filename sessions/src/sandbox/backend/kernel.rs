//! The limits that Linux puts on a process and all it starts: Landlock, seccomp and capabilities.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use hub_core::{Context, Result, err};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
};
use rustix::fs::{FileType, OFlags};
use rustix::process::Signal;
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::sandbox::policy::{Access, Rule};

/// Prepared by the keeper, and applied to its child between fork and exec.
pub(super) struct Restrictions {
    ruleset: Option<RulesetCreated>,
    filter: BpfProgram,
    drop_capabilities: bool,
}

/// What bubblewrap's namespaces leave open: abstract sockets, which belong to the shared network.
///
/// It names no file, because a process under file rules cannot mount.
pub(super) fn beside_namespaces(allow_unix_sockets: bool) -> Result<Restrictions> {
    let ruleset = strict().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create).ok();
    let filter = Filter { unix_sockets: ruleset.is_none() && !allow_unix_sockets, other_processes: false };
    Ok(Restrictions { ruleset, filter: filter.compile()?, drop_capabilities: false })
}

/// A whole sandbox, with no namespace.
pub(super) fn restrict_to(grants: &[Rule], allow_unix_sockets: bool) -> Result<Restrictions> {
    let guards_sockets = strict().handle_access(AccessFs::ResolveUnix).is_ok();
    let ruleset = file_rules(grants, if guards_sockets { ABI::V9 } else { ABI::V6 })
        .map_err(|error| err!(Setup, "this kernel's Landlock is off or too old: {error}"))?;
    let filter = Filter { unix_sockets: !guards_sockets && !allow_unix_sockets, other_processes: true };
    Ok(Restrictions { ruleset: Some(ruleset), filter: filter.compile()?, drop_capabilities: true })
}

impl Restrictions {
    #[allow(unsafe_code)]
    pub fn apply_to(mut self, command: &mut Command) {
        // SAFETY: the keeper has one thread, so its child may run any code before exec.
        unsafe { command.pre_exec(move || self.apply()) };
    }

    fn apply(&mut self) -> io::Result<()> {
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        close_inherited_files_on_exec();
        // With this, not even root regains a capability by exec.
        rustix::thread::set_no_new_privs(true)?;
        if self.drop_capabilities {
            let none = CapabilitySet::empty();
            rustix::thread::set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
        }
        if let Some(ruleset) = self.ruleset.take()
            && ruleset.restrict_self().map_err(io::Error::other)?.ruleset != RulesetStatus::FullyEnforced
        {
            return Err(io::ErrorKind::Unsupported.into());
        }
        seccompiler::apply_filter(&self.filter).map_err(io::Error::other)
    }
}

/// A file or socket that radian's own parent left open would be a way out. Needs Linux 5.11.
#[allow(unsafe_code)]
fn close_inherited_files_on_exec() {
    // SAFETY: this only sets a flag on descriptors, and touches no memory.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

/// A ruleset that fails rather than leave out what the kernel lacks.
fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn file_rules(grants: &[Rule], abi: ABI) -> Result<RulesetCreated, RulesetError> {
    let ruleset = strict().handle_access(AccessFs::from_all(abi))?;
    let mut ruleset = ruleset.scope(Scope::AbstractUnixSocket | Scope::Signal)?.create()?;
    for Rule { path, access } in grants {
        let Ok(opened) = PathFd::new(path) else { continue };
        let rights =
            if *access == Access::Write { AccessFs::from_all(abi) } else { AccessFs::from_read(abi) };
        let rights = if file_type(&opened) == FileType::Directory {
            rights
        } else {
            rights & AccessFs::from_file(abi)
        };
        ruleset = ruleset.add_rule(PathBeneath::new(opened, rights))?;
    }
    // `> /dev/stderr` opens the stream anew, by its path.
    for stream in [rustix::stdio::stdout(), rustix::stdio::stderr()] {
        let is_output = rustix::fs::fcntl_getfl(stream).is_ok_and(|flags| flags.intersects(OFlags::RWMODE));
        if is_output && matches!(file_type(stream), FileType::RegularFile | FileType::CharacterDevice) {
            let _ =
                (&mut ruleset).add_rule(PathBeneath::new(stream, AccessFs::WriteFile | AccessFs::Truncate));
        }
    }
    Ok(ruleset)
}

fn file_type(file: impl AsFd) -> FileType {
    rustix::fs::fstat(file).map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode))
}

/// What seccomp must deny, besides the kernel's keyrings, because nothing else does.
struct Filter {
    unix_sockets: bool,
    other_processes: bool,
}

impl Filter {
    /// On x86-64, each call has a second number with this bit set.
    const X32: i64 = 0x4000_0000;
    const SOCKET_TYPE: u64 = 0xf;

    fn compile(&self) -> Result<BpfProgram> {
        self.program().context("cannot build the seccomp filter")
    }

    fn program(&self) -> Result<BpfProgram, BackendError> {
        let when = |argument, comparison, value: i32| {
            SeccompRule::new(vec![SeccompCondition::new(
                argument,
                SeccompCmpArgLen::Dword,
                comparison,
                value as u64,
            )?])
        };
        let mut denied = BTreeMap::from(
            [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key].map(|call| (call, vec![])),
        );
        if self.unix_sockets {
            denied.insert(libc::SYS_socket, vec![when(0, Eq, libc::AF_UNIX)?]);
            // A datagram pair can still send to any address, and io_uring makes sockets unseen.
            let datagrams =
                [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| when(1, MaskedEq(Self::SOCKET_TYPE), kind));
            denied.insert(libc::SYS_socketpair, datagrams.into_iter().collect::<Result<_, _>>()?);
            denied.insert(libc::SYS_io_uring_setup, vec![]);
        }
        if self.other_processes {
            // Lowering another process's limits would end it as surely as a signal.
            denied.insert(libc::SYS_prlimit64, vec![when(0, Ne, 0)?]);
        }
        if cfg!(target_arch = "x86_64") {
            denied.extend(denied.clone().into_iter().map(|(call, rules)| (call | Self::X32, rules)));
        }
        let refusal = SeccompAction::Errno(libc::EPERM as u32);
        SeccompFilter::new(denied, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?
            .try_into()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixDatagram, UnixStream};

    use super::*;

    /// Kernels that are new enough never use this filter, so no black-box test can reach it there.
    #[test]
    fn the_filter_for_old_kernels_leaves_only_connected_pairs() {
        let filter = Filter { unix_sockets: true, other_processes: false }.compile().unwrap();
        let filtered = std::thread::spawn(move || {
            seccompiler::apply_filter(&filter).unwrap();
            [UnixDatagram::unbound().is_ok(), UnixDatagram::pair().is_ok(), UnixStream::pair().is_ok()]
        });
        assert_eq!(filtered.join().unwrap(), [false, false, true]);
    }
}
