//! Getting a task's commits out of its clone, in one entry to the sandbox.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::process::Ending;
use hub_core::{Context, Result, bail};

use super::clone::STATUS;
use super::{AUTHOR, PrivateClone, Status};

const COMMIT_FAILED: i32 = 99;
const MAX_STATUS_BYTES: u64 = 64 << 20;

/// Prints the status, an empty field, and a pack. Only the commit runs hooks, and they get git's
/// usual environment.
const SCRIPT: &str = r#"
subject=$1 resolved=$2 status=$3
shift 3
if [ -n "$subject" ]; then
    changes=$(git status --porcelain=v2 --untracked-files=normal) || exit
    case "
$changes" in *"
u "*) [ -n "$resolved" ] || changes= ;; esac
    if [ -n "$changes" ] || { [ -n "$resolved" ] && git rev-parse --quiet --verify MERGE_HEAD > /dev/null; }; then
        git add --all || exit
        (
            unset LC_ALL GIT_LITERAL_PATHSPECS GIT_OPTIONAL_LOCKS
            exec git -c gc.auto=0 -c maintenance.auto=false commit --quiet --no-gpg-sign --allow-empty -m "$subject" >&2
        ) || exit 99
    fi
fi
git $status && printf '\0' || exit
printf '%s\n' HEAD "$@" | git pack-objects --quiet --revs --stdout || :
"#;

/// How to commit what the agent left.
pub struct Leftovers<'a> {
    pub subject: &'a str,
    /// Whether conflicted files are known to hold no markers. If not, a conflict stops the commit.
    pub are_resolved: bool,
    pub timeout: Option<Duration>,
}

pub enum HandOver {
    /// The pack has what `HEAD` adds, and is empty or cut short if git could not make it.
    Packed { status: Status, pack: File },
    /// What `git commit` and its hooks said last.
    CommitFailed { ending: Ending, output: String },
}

impl PrivateClone {
    /// Commits any leftovers, and packs the objects that the commits in `known` do not have.
    pub fn hand_over(&self, leftovers: Option<&Leftovers<'_>>, known: &[&CommitId]) -> Result<HandOver> {
        let mut script = self.script("commit", SCRIPT).by(AUTHOR.0, AUTHOR.1);
        script = match leftovers {
            Some(it) => {
                script.args([it.subject, if it.are_resolved { "yes" } else { "" }]).timeout(it.timeout)
            }
            None => script.args(["", ""]),
        };
        let script = script.args([STATUS.join(" ")]).args(known.iter().map(|commit| format!("^{commit}")));
        let output = script.output()?;
        if output.ending == Ending::TimedOut || output.ending.code() == Some(COMMIT_FAILED) {
            self.remove_stale_locks()?;
            return Ok(HandOver::CommitFailed { ending: output.ending, output: output.stderr });
        }
        if !output.ending.success() {
            return Err(output.error());
        }

        let (mut pack, mut status) = (output.stdout, Vec::new());
        let mut printed = BufReader::new((&pack).take(MAX_STATUS_BYTES));
        while !status.ends_with(b"\0\0") {
            if printed.read_until(0, &mut status).context("cannot read git's output")? == 0 {
                bail!(Failed, "the clone's status is over {} MiB", MAX_STATUS_BYTES >> 20);
            }
        }
        pack.seek(SeekFrom::Start(status.len() as u64)).context("cannot read git's output")?;
        Ok(HandOver::Packed { status: Status::parse(&String::from_utf8_lossy(&status)), pack })
    }
}
