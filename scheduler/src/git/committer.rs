//! Making the commits that land: radian's own, and copies of an agent's.

use std::collections::HashMap;
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::process::{Ending, Stop};
use hub_core::{Result, bail, files, text};

use super::{AUTHOR, Repository};

/// Each copy costs a process or three, and perhaps a touch of a key. A longer history lands as one commit.
const MAX_COPIES: usize = 500;

pub struct Committer<'r> {
    pub(super) repository: &'r Repository,
    signing: Option<Signing>,
}

/// The owner's git signs, outside every sandbox, with whatever key and program it is set to use.
pub struct Signing {
    /// For each commit.
    pub timeout: Duration,
    pub stop: Stop,
}

/// A commit of a task's, as much of it as a copy keeps.
pub(super) struct Original {
    pub id: CommitId,
    tree: String,
    pub parents: Vec<CommitId>,
    author: Author,
    message: String,
}

struct Author {
    name: String,
    email: String,
    date: String,
}

impl Repository {
    pub fn committer(&self, signing: Option<Signing>) -> Committer<'_> {
        Committer { repository: self, signing }
    }

    /// Whether the repository's settings, or its owner's, ask for signed commits.
    pub fn requires_signing(&self) -> Result<bool> {
        Ok(self.git(["config", "--type=bool", "commit.gpgsign"]).answer()?.as_deref() == Some("true"))
    }
}

impl Committer<'_> {
    pub fn signs(&self) -> bool {
        self.signing.is_some()
    }

    /// A commit of radian's own.
    pub(super) fn commit(&self, tree: &str, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        self.write(tree, parents, &format!("{message}\n"), None)
    }

    pub(super) fn copy(&self, original: &Original, tree: &str, parents: &[&CommitId]) -> Result<CommitId> {
        self.write(tree, parents, &original.message, Some(&original.author))
    }

    /// The same history, made anew. Returns the copy of the last commit.
    pub(super) fn copy_all(&self, originals: &[Original]) -> Result<Option<CommitId>> {
        let mut copies = HashMap::new();
        for original in originals {
            let parents = original.parents.iter().map(|old| copies.get(old).unwrap_or(old));
            let copy = self.copy(original, &original.tree, &Vec::from_iter(parents))?;
            copies.insert(&original.id, copy);
        }
        Ok(originals.last().and_then(|last| copies.remove(&last.id)))
    }

    /// The commits of `head` that `target` lacks, parents first. `None` if they are too many to copy.
    pub(super) fn originals(&self, head: &CommitId, target: &CommitId) -> Result<Option<Vec<Original>>> {
        const FORMAT: &str = "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%ad%x00%B";
        let (limit, range) = (format!("--max-count={}", MAX_COPIES + 1), format!("{target}..{head}"));
        let log = ["log", "-z", "--topo-order", "--reverse", "--date=raw", "--encoding=UTF-8", FORMAT];
        let printed = self.repository.git(log).args([&limit, &range, "--"]).text()?;
        let fields = Vec::from_iter(printed.split('\0'));
        let parse = |[id, tree, parents, name, email, date, message]: &[&str; 7]| {
            let author =
                Author { name: name.to_string(), email: email.to_string(), date: format!("@{date}") };
            let parents = parents.split_whitespace().map(str::parse).collect::<Result<_>>()?;
            Ok(Original {
                id: id.parse()?,
                tree: tree.to_string(),
                parents,
                author,
                message: message.to_string(),
            })
        };
        let originals: Vec<Original> = fields.as_chunks().0.iter().map(parse).collect::<Result<_>>()?;
        Ok((originals.len() <= MAX_COPIES).then_some(originals))
    }

    fn write(
        &self,
        tree: &str,
        parents: &[&CommitId],
        message: &str,
        author: Option<&Author>,
    ) -> Result<CommitId> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let git = self.repository.git(["commit-tree", tree]).args(parents);
        let git = git.stdin(files::scratch(message)?).synced();
        let git = match &self.signing {
            None => git.args(["--no-gpg-sign"]).by(AUTHOR.0, AUTHOR.1),
            // A forge holds a signature against the committer, so that is left to be the key's owner.
            Some(signing) => git.args(["--gpg-sign"]).timeout(Some(signing.timeout)).stop_on(&signing.stop),
        };
        let git = match author.filter(|author| !author.name.is_empty()) {
            None => git.env("GIT_AUTHOR_NAME", AUTHOR.0).env("GIT_AUTHOR_EMAIL", AUTHOR.1),
            Some(Author { name, email, date }) => {
                git.env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email).env("GIT_AUTHOR_DATE", date)
            }
        };

        let mut written = git.output()?;
        match (&self.signing, written.ending) {
            (_, ending) if ending.success() => written.text()?.parse(),
            (Some(signing), Ending::TimedOut) => bail!(
                Setup,
                "commits must be signed here, and the signer did not answer within {} s; unlock your key",
                signing.timeout.as_secs()
            ),
            (Some(_), Ending::Exited(_)) => bail!(
                Setup,
                "commits must be signed here, and git could not sign one ({}); mend that, so that `git commit -S` works without a terminal",
                text::one_line(&written.stderr)
            ),
            _ => Err(written.error()),
        }
    }
}
