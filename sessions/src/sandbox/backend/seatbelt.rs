//! Seatbelt, through macOS's `sandbox-exec`. In its profiles, the last rule that matches wins.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::confinement::EXEC;
use crate::sandbox::layout::Layout;
use crate::sandbox::policy::Access;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The services are those that user lookup, name resolution, TLS and file watching need.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/random" "/dev/urandom" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name
  "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
  "com.apple.system.notification_center" "com.apple.system.logger" "com.apple.logd" "com.apple.bsd.dirhelper"
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.trustd" "com.apple.trustd.agent" "com.apple.networkd" "com.apple.FSEvents"))
"#;

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::sandbox) struct Seatbelt {
    profile: String,
    /// Passed as the parameters `P0`, `P1` and so on, so that no path is ever parsed as a rule.
    paths: Vec<PathBuf>,
}

impl Seatbelt {
    pub fn new(layout: Layout) -> Self {
        let mut profile = BASE.to_owned();
        for (index, rule) in layout.rules.iter().enumerate() {
            let path = format!("(subpath (param \"P{index}\"))");
            let (allowed, denied) = match rule.access {
                Access::Write => ("file-read* file-write* network-bind network-outbound", None),
                Access::Read => ("file-read*", Some("file-write* network-bind network-outbound")),
                Access::Hidden => {
                    ("file-read-metadata", Some("file-read* file-write* network-bind network-outbound"))
                }
            };
            profile.extend(denied.map(|denied| format!("(deny {denied} {path})\n")));
            profile += &format!("(allow {allowed} {path})\n");
        }
        Self { profile, paths: layout.rules.into_iter().map(|rule| rule.path).collect() }
    }

    pub fn command(&self, program: &OsStr, workspace: &Path) -> Command {
        let mut command = Command::new(PROGRAM);
        for (index, path) in self.paths.iter().enumerate() {
            command.arg("-D").arg(format!("P{index}={}", path.display()));
        }
        command.args(["-p", &self.profile, "--"]).args(EXEC).arg(program).current_dir(workspace);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_rules_come_last_and_paths_stay_out_of_the_profile() {
        let odd = "/work/\") (allow default";
        let rules = vec![Access::Write.to("/work"), Access::Hidden.to(odd), Access::Read.to("/work/hooks")];
        let seatbelt = Seatbelt::new(Layout { rules, ..Layout::default() });

        let rules: Vec<_> = seatbelt.profile.strip_prefix(BASE).unwrap().lines().collect();
        assert_eq!(
            rules,
            [
                r#"(allow file-read* file-write* network-bind network-outbound (subpath (param "P0")))"#,
                r#"(deny file-read* file-write* network-bind network-outbound (subpath (param "P1")))"#,
                r#"(allow file-read-metadata (subpath (param "P1")))"#,
                r#"(deny file-write* network-bind network-outbound (subpath (param "P2")))"#,
                r#"(allow file-read* (subpath (param "P2")))"#,
            ]
        );
        let command = seatbelt.command("git".as_ref(), "/work".as_ref());
        assert!(command.get_args().any(|argument| *argument == *format!("P1={odd}")));
    }
}
