//! Saved workspaces: one ref for each task, whose commit also keeps alive all that the task had pinned.

use std::fs::File;
use std::io::{self, BufWriter, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::thread;

use hub_core::git::CommitId;
use hub_core::{Context, Result, err, files};

use super::blobs::Blobs;
use super::{AUTHOR, Repository};
use crate::model::TaskId;

const PINS: &str = "refs/radian/pins";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Mode {
    #[strum(serialize = "100644")]
    File,
    #[strum(serialize = "100755")]
    Program,
    #[strum(serialize = "120000")]
    Link,
}

/// A file's mode, and its path as git has it.
type Entry = (Mode, Vec<u8>);

/// The files of a commit that is being written.
pub struct SavedTree {
    stream: BufWriter<PipeWriter>,
    entries: Vec<Entry>,
}

pub fn saved_ref(task: &TaskId) -> String {
    format!("refs/radian/saved/{task}")
}

impl Repository {
    pub fn saved(&self, task: &TaskId) -> Result<Option<CommitId>> {
        self.tip_of(&saved_ref(task))
    }

    /// Commits the files that `fill` adds, on disk before this returns. If `fill` fails, no ref moves.
    /// If it adds none, the first parent's files stay.
    pub fn save(
        &self,
        task: &TaskId,
        parents: &[CommitId],
        fill: impl FnOnce(&mut SavedTree) -> Result<()>,
    ) -> Result<()> {
        let (reader, writer) = io::pipe().context("cannot make a pipe")?;
        let import = self.git(["fast-import", "--quiet", "--done", "--date-format=now"]).synced();
        let import = import.stdin(File::from(OwnedFd::from(reader)));
        thread::scope(|scope| {
            let git = scope.spawn(|| import.run());
            let mut tree = SavedTree { stream: BufWriter::new(writer), entries: Vec::new() };
            let filled =
                fill(&mut tree).and_then(|()| tree.commit(task, parents).context("cannot write to git"));
            let ended = writeln!(tree.stream, "done").and_then(|()| tree.stream.flush());
            drop(tree);
            git.join().map_err(|_| err!(Failed, "git fast-import was lost"))??;
            filled.and(ended.context("cannot write to git"))
        })
    }

    /// The files, and their contents in the same order.
    pub fn saved_files(&self, commit: &CommitId) -> Result<(Vec<Entry>, Blobs)> {
        let (mut listed, mut ids) = (Vec::new(), String::new());
        let mut printed = self.git(["ls-tree", "-r", "-z", "--full-tree", commit.as_str()]).run()?.stdout;
        printed.read_to_end(&mut listed).context("cannot read git's output")?;
        let parse = |entry: &[u8]| {
            let (about, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
            let (mode, id) = str::from_utf8(about).ok()?.split_once(" blob ")?;
            ids += &format!("{id}\n");
            Some((mode.parse().ok()?, path[1..].to_vec()))
        };
        let entries: Option<_> = listed
            .split(|&byte| byte == 0)
            .filter(|it| !it.is_empty() && !it.starts_with(b"160000"))
            .map(parse)
            .collect();
        let entries = entries.ok_or_else(|| err!(Failed, "{commit} is not a saved workspace"))?;
        Ok((entries, self.blobs(files::scratch(&ids)?)?))
    }

    /// Those of `named` that exist, after the task's last save, and then all that it has pinned.
    pub fn kept_for<'c>(
        &self,
        task: &TaskId,
        named: impl Iterator<Item = &'c CommitId>,
    ) -> Result<Vec<CommitId>> {
        let list = self.git(["rev-list", "--no-walk=unsorted", "--ignore-missing", &saved_ref(task)]);
        let list = list.args(named.map(CommitId::as_str)).args([format!("--glob={PINS}/{task}/*")]);
        list.args(["--"]).text()?.lines().map(str::parse).collect()
    }

    /// Deletes the task's pins, and its branch if that is at `tip`.
    pub fn let_go(&self, task: &TaskId, tip: Option<&CommitId>) -> Result<()> {
        let list = ["for-each-ref", "--format=delete %(refname) %(objectname)", &format!("{PINS}/{task}/")];
        let pins = self.git(list).text()?;
        let branch = tip.map(|tip| format!("delete refs/heads/{} {tip}", task.branch()));
        let lines = String::from_iter(pins.lines().chain(branch.as_deref()).flat_map(|line| [line, "\n"]));
        self.git(["update-ref", "--stdin"]).stdin(files::scratch(&lines)?).run().map(drop)
    }

    /// The tasks that have a pin.
    pub fn pinning_tasks(&self) -> Result<Vec<TaskId>> {
        let listed = self.git(["for-each-ref", "--format=%(refname:lstrip=3)", PINS]).text()?;
        Ok(listed.lines().filter_map(|name| name.split('/').next()?.parse().ok()).collect())
    }
}

impl SavedTree {
    /// `contents` must hold `size` bytes.
    pub fn add(&mut self, mode: Mode, path: Vec<u8>, size: u64, contents: impl Read) -> io::Result<()> {
        self.entries.push((mode, path));
        write!(self.stream, "blob\nmark :{}\ndata {size}\n", self.entries.len())?;
        let mut contents = contents.take(size);
        let copied = io::copy(&mut contents, &mut self.stream);
        // Git leaves a crash report behind a stream that stops short.
        let lacking = io::copy(&mut io::repeat(0).take(contents.limit()), &mut self.stream)?;
        copied?;
        if lacking > 0 {
            Err(io::Error::other("it changed while it was read"))
        } else {
            writeln!(self.stream)
        }
    }

    fn commit(&mut self, task: &TaskId, parents: &[CommitId]) -> io::Result<()> {
        let (stream, message, (name, email)) =
            (&mut self.stream, format!("Save the workspace of {task}\n"), AUTHOR);
        let head = format!("commit {}\ncommitter {name} <{email}> now", saved_ref(task));
        write!(stream, "{head}\ndata {}\n{message}", message.len())?;
        for (at, parent) in parents.iter().enumerate() {
            writeln!(stream, "{} {parent}", if at == 0 { "from" } else { "merge" })?;
        }
        if !self.entries.is_empty() {
            writeln!(stream, "deleteall")?;
        }
        for (mark, (mode, path)) in (1..).zip(&self.entries) {
            let quoted = path.iter().map(|&byte| match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            });
            writeln!(stream, "M {mode} :{mark} \"{}\"", String::from_iter(quoted))?;
        }
        Ok(())
    }
}
