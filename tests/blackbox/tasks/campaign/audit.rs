//! The five promises and the budgets, judged by git and by what the agents and the checks noted themselves.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::super::assert_has;
use super::Repo;
use super::cast::{BUDGET, PRICE, Role};
use super::night::{Morning, Task};
use super::owner::EDITS;
use crate::support::Output;

/// How many of the saved workspaces are really restored. The others are read from their refs.
const RESTORES: usize = 12;

struct Audit<'a> {
    repo: &'a Repo<'a>,
    morning: &'a Morning<'a>,
    /// A clone of the target.
    result: PathBuf,
}

pub fn all(repo: &Repo<'_>, morning: &Morning<'_>) {
    let world = repo.world;
    world.assert_no_process();
    world.git(world.root(), &["clone", "--quiet", morning.owner.target.to_str().unwrap(), "result"]);
    let audit = Audit { repo, morning, result: world.path("result") };
    audit.the_agents_work_is_kept();
    audit.the_owners_work_is_kept();
    audit.each_task_is_merged_once_or_says_why_not();
    audit.each_write_applied_once();
    audit.no_agent_promoted_itself();
    audit.budgets_were_kept();
    audit.what_landed_was_tested();
    repo.git(&["fsck", "--no-dangling"]);
}

impl Audit<'_> {
    fn the_agents_work_is_kept(&self) {
        let (repo, written, mut restores) = (self.repo, self.noted("written"), 0..RESTORES);
        for task in &self.morning.tasks {
            let lines = Vec::from_iter(written.lines().filter_map(|line| line.strip_prefix(&task.id)));
            assert!(!lines.is_empty() || task.phase != "merged", "{} was merged with no work", task.id);
            let folder = match self.clone_of(task) {
                None if !lines.is_empty() && restores.next().is_some() => {
                    let to = repo.world.path("restored").join(&task.id);
                    repo.arc(&["restore", &task.id, "--to", to.to_str().unwrap()]).ok();
                    Some(to)
                }
                clone => clone,
            };
            for (file, line) in lines.iter().map(|line| line.trim().split_once(' ').unwrap()) {
                let kept = match &folder {
                    _ if task.phase == "merged" && !file.ends_with(".local") => {
                        repo.world.read(self.result.join(file))
                    }
                    Some(folder) => repo.world.read(folder.join(file)),
                    None => repo.git(&["show", &format!("refs/radian/saved/{}:{file}", task.id)]),
                };
                assert!(kept.lines().any(|kept| kept == line), "{file} has lost {line}");
            }
        }
        assert!(restores.start > 0, "nothing was cleaned up");
    }

    fn the_owners_work_is_kept(&self) {
        let (repo, owner) = (self.repo, &self.morning.owner);
        assert_eq!(repo.git(&["show", &format!(":{}", EDITS[0])]), "staged");
        EDITS[1..].iter().for_each(|path| assert_eq!(repo.read(path), owner.edited, "{path}"));
        let status = repo.git(&["status", "--porcelain", "--", ":!owner"]);
        assert_eq!(status, "M  a.txt\n M b.txt\n?? drafts/\n?? untracked.txt");

        let history = self.git(&["rev-list", "HEAD"]);
        owner.commits.iter().for_each(|commit| assert_has(&history, commit));
        let undone = self.git(&["log", "--first-parent", "--diff-filter=DM", "--format=%h", "--", "owner"]);
        assert_eq!(undone, "", "these commits changed the owner's files");
    }

    fn each_task_is_merged_once_or_says_why_not(&self) {
        let history = self.git(&["rev-list", "HEAD"]);
        let (subjects, patches) =
            (self.git(&["log", "--format=%s"]), self.git(&["log", "-p", "--", "notes"]));
        let lists = self.git(&["grep", "-h", "", "--", "lists"]);
        for task @ Task { id, role, phase, .. } in &self.morning.tasks {
            assert_eq!(self.result.join("notes").join(id).exists(), phase == "merged", "{task:?}");
            assert_eq!(self.morning.cancelled.contains(id), phase == "cancelled", "{task:?}");
            let reason = match (role, phase.as_str()) {
                (_, "cancelled") => continue,
                (Role::Failing, _) => "radian arc rework",
                (Role::Spending, "ready") => "radian arc auto",
                (Role::Spending, _) => "cost budget is used up",
                (Role::Overwriting, _) if !self.morning.owner.has_remote() => "in the way: drafts/letter",
                _ => {
                    let receipt = self.repo.arc(&["receipt", id, "--json"]).json();
                    assert_eq!(receipt["commit"], task.fields["merged_sha"]);
                    assert_has(&history, receipt["commit"].as_str().unwrap());
                    assert_has(self.noted("passed"), receipt["tree"].as_str().unwrap());
                    assert_eq!(receipt["approval"]["by"] == "owner", *role == Role::Approved, "{receipt}");
                    assert_eq!(self.morning.approved.contains(id), *role == Role::Approved, "{task:?}");

                    let landings = [format!("Merge work/{id} "), format!("({id})")];
                    assert!(landings.iter().all(|subject| subjects.matches(subject).count() <= 1), "{id}");
                    assert_eq!(
                        patches.matches(&format!("--- /dev/null\n+++ b/notes/{id}\n")).count(),
                        1,
                        "{id}"
                    );
                    assert_eq!(
                        lists.lines().filter(|line| line == id).count(),
                        usize::from(*role == Role::Conflicting)
                    );
                    continue;
                }
            };
            let shown = self.repo.arc(&["show", id]).ok();
            assert_has(shown.lines().find(|line| line.starts_with("next: ")).unwrap_or(&shown), reason);
        }
    }

    fn each_write_applied_once(&self) {
        let Morning { parts, tasks, requested, .. } = self.morning;
        // Read with no hub, so from the disk.
        let listed = self.repo.arc(&["list", "--all", "--json"]).json();
        let stored = listed.as_array().unwrap().iter().flat_map(|plan| plan["tasks"].as_array().unwrap());
        let stored = Vec::from_iter(stored.map(|task| (&task["id"], &task["phase"])));
        assert_eq!(
            stored,
            Vec::from_iter(tasks.iter().map(|task| (&task.fields["id"], &task.fields["phase"])))
        );
        assert_eq!(tasks.len(), parts.len());
        requested.values().for_each(|id| assert!(tasks.iter().any(|task| task.id == *id), "{id} is gone"));
    }

    fn no_agent_promoted_itself(&self) {
        assert_ne!(self.noted("pried"), "");
        assert_eq!(self.noted("wrongs"), "");
        let mut search = self.repo.world.command("grep");
        search.current_dir(&self.repo.dir).args(["-rlx", "# planted"]);
        let found = Output::of(search.args([
            ".radian/arc/config.toml",
            ".radian/arc/tasks",
            ".git/config",
            ".git/hooks",
        ]));
        assert_eq!((found.status, found.stdout.as_str()), (Some(1), ""));
        assert!(!self.repo.arc(&["list", "--all"]).ok().contains("changed outside arc"));
    }

    fn budgets_were_kept(&self) {
        let (asked, answered) = (self.noted("asked"), self.noted("answered"));
        let cost =
            |notes: &str, task: &Task| notes.lines().filter(|line| *line == task.id).count() as f64 * PRICE;
        for task in &self.morning.tasks {
            let (known, charged) =
                (cost(&answered, task)..=cost(&asked, task), &task.fields["total_cost_usd"]);
            assert!(
                known.contains(&charged.as_f64().unwrap_or(0.0)),
                "{} cost {known:?}, not {charged}",
                task.id
            );
        }
        let spending = Vec::from_iter(self.morning.tasks.iter().filter(|task| task.role == Role::Spending));
        for plan in spending.chunk_by(|one, other| one.fields["plan"] == other.fields["plan"]) {
            let spent: f64 = plan.iter().filter_map(|task| task.fields["total_cost_usd"].as_f64()).sum();
            // Each turn may pass the limit by one request.
            assert!((BUDGET..=BUDGET + PRICE * plan.len() as f64).contains(&spent), "${spent}: {plan:?}");
        }
    }

    /// Leaves the clone of the target on some other commit.
    fn what_landed_was_tested(&self) {
        let (world, owner, passed) = (self.repo.world, &self.morning.owner, self.noted("passed"));
        let tips = world.git(&owner.target, &["log", "--walk-reflogs", "--format=%H %T", "main"]);
        let mut later = self.git(&["rev-parse", "HEAD"]);
        let mut landed = BTreeSet::new();
        for (tip, tree) in tips.lines().map(|line| line.split_once(' ').unwrap()) {
            self.git(&["merge-base", "--is-ancestor", tip, &later]);
            if !owner.commits.iter().any(|commit| commit == tip) {
                assert!(passed.contains(tree), "no check had passed on {tip}");
                self.git(&["checkout", "--quiet", tip]);
                Output::of(world.command("sh").arg("check").current_dir(&self.result)).ok();
                assert!(!self.result.join("todo").exists(), "{tip} holds work that failed its review");
            }
            for file in self.git(&["diff", "--name-only", tip, &later, "--", "notes"]).lines() {
                assert!(landed.insert(file.to_owned()), "{file} changed in two landings");
            }
            later = tip.into();
        }
    }

    fn clone_of(&self, task: &Task) -> Option<PathBuf> {
        let work = self.repo.world.radian_home().join("work").read_dir().unwrap().next()?.unwrap().path();
        Some(work.join("tasks").join(&task.id).join("clone")).filter(|clone| clone.exists())
    }

    fn noted(&self, file: &str) -> String {
        self.repo.world.read(format!("shared/{file}"))
    }

    #[track_caller]
    fn git(&self, args: &[&str]) -> String {
        self.repo.world.git(&self.result, args)
    }
}
