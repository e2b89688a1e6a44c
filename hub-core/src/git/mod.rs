//! The one way to run git.

mod commit_id;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

pub use commit_id::CommitId;

use crate::process::{self, Ending, Launcher, Limits};
use crate::{Context, Error, Result, bail, err, files, text};

/// Settings that would make git run a program from the working tree, prompt, or reshape its output.
const OVERRIDES: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=false",
    "log.showSignature=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// Set when radian itself is run by a git hook; they would point every command at that repository.
const INHERITED_LOCATION: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

const MAX_OUTPUT: u64 = 64 << 20;
const MAX_ERROR_OUTPUT: u64 = 4 << 10;

/// One git command, ready to run.
pub struct Git {
    command: Command,
    verb: String,
    limits: Limits,
}

/// How a git command ended, and what it printed.
pub struct Output {
    pub ending: Ending,
    /// Positioned at its start.
    pub stdout: File,
    pub stderr: String,
    verb: String,
}

impl Git {
    /// `git <args>`, in the launcher's directory.
    pub fn new<S: AsRef<OsStr>>(launcher: &dyn Launcher, args: impl IntoIterator<Item = S>) -> Self {
        let mut args = args.into_iter().peekable();
        let verb = args.peek().map(|verb| verb.as_ref().display().to_string()).unwrap_or_default();
        let mut command = launcher.command("git".as_ref());
        command.args(overrides()).args(args);
        Self::of(command, verb)
    }

    /// Several commands in one launch, since entering a sandbox costs more than a command does.
    /// The arguments that follow are the script's parameters, so none is ever read as shell text.
    pub fn script(launcher: &dyn Launcher, verb: &str, script: &str) -> Self {
        let overrides = Vec::from_iter(overrides()).join(" ");
        let mut command = launcher.shell(&format!("git() {{ command git {overrides} \"$@\"; }}\n{script}"));
        command.arg("sh");
        Self::of(command, verb.into())
    }

    fn of(mut command: Command, verb: String) -> Self {
        command.stdin(Stdio::null());
        command.envs([("LC_ALL", "C"), ("GIT_LITERAL_PATHSPECS", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
        // Nobody is there to answer: a missing credential must fail rather than wait.
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("SSH_ASKPASS_REQUIRE", "force")]);
        for name in INHERITED_LOCATION {
            command.env_remove(name);
        }
        Self { command, verb, limits: Limits::default() }
    }

    #[must_use]
    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Makes the objects and refs that the command writes survive a power cut.
    #[must_use]
    pub fn synced(self) -> Self {
        self.env("GIT_CONFIG_PARAMETERS", "'core.fsync=committed,reference'")
    }

    /// Sets both the author and the committer.
    #[must_use]
    pub fn by(self, name: &str, email: &str) -> Self {
        let author = self.env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email);
        author.env("GIT_COMMITTER_NAME", name).env("GIT_COMMITTER_EMAIL", email)
    }

    #[must_use]
    pub fn timeout(mut self, timeout: Option<Duration>) -> Self {
        self.limits.timeout = timeout;
        self
    }

    #[must_use]
    pub fn stop_on(mut self, stop: &process::Stop) -> Self {
        self.limits.stop = stop.clone();
        self
    }

    #[must_use]
    pub fn stdin(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// Runs the command. Only a failure to start it is an error.
    pub fn output(mut self) -> Result<Output> {
        // Files rather than pipes: a helper that git leaves behind, such as ssh, cannot hold us up.
        let (mut stdout, mut stderr) = (files::scratch("")?, files::scratch("")?);
        let mut run = || {
            self.command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
            let ending = process::run(&mut self.command, &self.limits)?;
            stdout.rewind()?;
            files::tail(&mut stderr, MAX_ERROR_OUTPUT).map(|stderr| (ending, stderr))
        };
        let (ending, stderr) = run().context(format_args!("cannot run git {}", self.verb))?;
        Ok(Output { ending, stdout, stderr, verb: self.verb })
    }

    /// Runs a command that must succeed.
    pub fn run(self) -> Result<Output> {
        let output = self.output()?;
        if output.ending.success() { Ok(output) } else { Err(output.error()) }
    }

    /// What a command that must succeed prints, without its last line break.
    pub fn text(self) -> Result<String> {
        self.run()?.text()
    }

    /// For commands that answer "no" by exiting 1: what they print, or `None`.
    pub fn answer(self) -> Result<Option<String>> {
        let mut output = self.output()?;
        match output.ending.code() {
            Some(0) => output.text().map(Some),
            Some(1) => Ok(None),
            _ => Err(output.error()),
        }
    }
}

fn overrides() -> impl Iterator<Item = &'static str> {
    OVERRIDES.into_iter().flat_map(|setting| ["-c", setting])
}

impl Output {
    pub fn text(&mut self) -> Result<String> {
        let (mut text, truncated) = self.head(MAX_OUTPUT)?;
        if truncated {
            bail!(Failed, "git {} printed more than {} MiB", self.verb, MAX_OUTPUT >> 20);
        }
        text.truncate(text.trim_end_matches('\n').len());
        Ok(text)
    }

    /// At most the first `max_bytes` of the output, and whether there was more.
    pub fn head(&mut self, max_bytes: u64) -> Result<(String, bool)> {
        let mut bytes = Vec::new();
        // A few bytes more, so that the cut falls after the last whole character.
        (&mut self.stdout).take(max_bytes + 4).read_to_end(&mut bytes).context("cannot read git's output")?;
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        let truncated = text.len() as u64 > max_bytes;
        text.truncate(text.floor_char_boundary(max_bytes as usize));
        Ok((text, truncated))
    }

    pub fn error(&self) -> Error {
        err!(Failed, "git {} {}: {}", self.verb, self.ending, text::one_line(&self.stderr))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_keeps_its_arguments_as_text_and_has_the_overrides() {
        let (awkward, script) =
            ("it's \"$HOME\" `pwd`; *", r#"git -c "a.b=$1" config a.b; git config gc.auto"#);
        let printed = Git::script(&std::env::temp_dir(), "config", script).args([awkward]).text().unwrap();
        assert_eq!(printed, format!("{awkward}\n0"));
    }
}
