//! The run itself: watching the board, playing the owner, and killing what is at work.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::cast::{COURSE, Part, Role};
use super::{Dice, Owner, Repo};
use crate::support::{PATIENCE, TestHub};

const NEW_TASK: &str = "/api/repos/app/tasks";
/// So many changes of the board for each task mean that something goes round in circles.
const MOST_CHANGES: usize = 100;

pub struct Night<'r> {
    repo: &'r Repo<'r>,
    hub: TestHub<'r>,
    dice: Dice,
    /// The owner's `merge` and `gc` commands that are still running.
    commands: Vec<Child>,
    so_far: Morning<'r>,
}

/// What the night leaves to the audit.
pub struct Morning<'r> {
    pub owner: Owner<'r>,
    pub parts: Vec<Part>,
    pub tasks: Vec<Task>,
    /// By title, the id that the hub acknowledged for each [`Role::Requested`].
    pub requested: BTreeMap<String, String>,
    /// The tasks that the owner has tried to approve.
    pub approved: BTreeSet<String>,
    /// The tasks whose cancel was acknowledged.
    pub cancelled: BTreeSet<String>,
    pub tally: BTreeMap<String, usize>,
}

/// A task as the board shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub id: String,
    pub role: Role,
    pub phase: String,
    pub is_paused: bool,
    pub fields: Value,
}

impl<'r> Night<'r> {
    pub fn new(repo: &'r Repo<'r>, owner: Owner<'r>, parts: Vec<Part>, dice: Dice) -> Self {
        let (tasks, requested, approved, cancelled, tally) = Default::default();
        let so_far = Morning { owner, parts, tasks, requested, approved, cancelled, tally };
        Self { repo, hub: repo.world.hub(), dice, commands: Vec::new(), so_far }
    }

    /// Mischief follows changes of the board and not the clock, so a slow machine gets no more of it.
    pub fn run(mut self) -> Morning<'r> {
        let (mut changes, mut changed_at) = (0, Instant::now());
        loop {
            self.dice.dawdle(200);
            self.commands.retain_mut(|command| command.try_wait().unwrap().is_none());
            let tasks = self.board();
            let is_moving =
                changed_at.elapsed() < PATIENCE && changes < MOST_CHANGES * self.so_far.parts.len();
            assert!(is_moving, "it gets nowhere:\n{}", self.unsettled(&tasks));
            tasks.iter().for_each(|task| self.attend_to(task));
            if tasks != self.so_far.tasks {
                let moved = tasks.iter().filter(|task| !self.so_far.tasks.contains(task)).count();
                (changes, changed_at, self.so_far.tasks) = (changes + 1, Instant::now(), tasks);
                (0..moved.div_ceil(2).min(3)).for_each(|_| self.make_mischief());
            } else if tasks.iter().all(|task| self.has_settled(task)) && !self.request_a_task() && self.ends()
            {
                break;
            }
        }
        self.so_far.tasks.clone().iter().for_each(|task| self.count(&task.phase));
        self.so_far
    }

    /// A task that the owner's file keeps out is checked again whenever the target moves. If this has
    /// caught it on that way, the night goes on.
    fn ends(&mut self) -> bool {
        // A stop would end the gates, and so hide any that is left.
        self.hub.end_with(Signal::KILL);
        while !self.commands.is_empty() {
            self.kill_a_command();
        }
        let mut kept_out = self.so_far.tasks.iter().filter(|task| task.phase == "ready_to_merge");
        let is_over = kept_out.all(|task| {
            self.repo.phase(&task.id) == "review.ready_to_merge"
                && self.repo.arc(&["show", &task.id]).ok().contains("in the way")
        });
        if !is_over {
            self.hub = self.repo.world.hub();
        }
        is_over
    }

    fn board(&self) -> Vec<Task> {
        let (plans, mut tasks) = (self.hub.get("/v1/repos/app/items").json(), Vec::new());
        for plan in plans.as_array().unwrap() {
            tasks.extend(plan["tasks"].as_array().unwrap().iter().map(|task| Task {
                id: task["id"].as_str().unwrap().into(),
                role: self.so_far.parts.iter().find(|part| task["title"] == part.title).unwrap().role,
                phase: task["phase"].as_str().unwrap().into(),
                is_paused: plan["auto"] == "off",
                fields: task.clone(),
            }));
        }
        tasks
    }

    /// Whether the task is where its role must end.
    fn has_settled(&self, task: &Task) -> bool {
        match (task.role, task.phase.as_str()) {
            (_, "merged" | "cancelled") => true,
            (Role::Failing, "rework_pending") | (Role::Spending, "paused_budget" | "ready") => task.is_paused,
            (Role::Overwriting, "ready_to_merge") => !self.so_far.owner.has_remote(),
            _ => false,
        }
    }

    fn unsettled(&self, tasks: &[Task]) -> String {
        let open = tasks.iter().filter(|task| !self.has_settled(task)).take(8);
        open.map(|task| self.repo.arc(&["show", &task.id]).stdout).collect()
    }

    fn attend_to(&mut self, task: &Task) {
        let (id, place) = (&task.id, |phase: &str| COURSE.iter().position(|step| *step == phase));
        match task.role {
            Role::Cancelled(from) if place(&task.phase) >= place(from) => {
                let is_cancelled = self.repo.arc(&["cancel", id]).stdout.contains("failed.cancelled");
                self.so_far.cancelled.extend(is_cancelled.then(|| id.clone()));
            }
            Role::Approved if task.phase == "awaiting_human" && self.dice.roll(3) == 0 => {
                self.so_far.approved.insert(id.clone());
                if self.dice.roll(2) == 0 {
                    self.begin(&["merge", id]);
                } else {
                    let commit = json!({"commit": task.fields["head_sha"]}).to_string();
                    self.hub.post(&format!("/api/repos/app/items/{id}/approve"), &commit);
                }
            }
            // The wait before a retry is sat out only while there is other work.
            _ if task.phase == "retry_wait" && !self.so_far.tasks.iter().any(Task::is_at_work) => {
                self.repo.arc(&["retry", id]);
            }
            _ => {}
        }
    }

    fn make_mischief(&mut self) {
        self.dice.dawdle(50);
        match self.dice.roll(20) {
            0..=2 => self.kill_hub(),
            3..=5 => self.kill_one_of(&["starting", "running"], "killed workers"),
            6..=8 => self.kill_one_of(&["verifying"], "killed gates"),
            9..=11 => self.kill_one_of(&["integrating"], "killed queue gates"),
            12 => self.kill_a_command(),
            13 => {
                self.begin(&["gc"]);
                self.dice.dawdle(300);
                self.kill_a_command();
            }
            14 => self.commit(),
            15 => drop(self.request_a_task()),
            16 | 17 if self.await_landing() => self.kill_hub(),
            18 if self.await_landing() => self.commit(),
            _ => {}
        }
    }

    /// A landing is too brief to be hit by chance. This gives the queue's gate a moment to end, and says whether it has.
    fn await_landing(&mut self) -> bool {
        let Some(lead) = self.with_a_process(&["integrating"]).pop() else { return false };
        let started = Instant::now();
        while self.repo.has_process(&lead.id) && started.elapsed() < Duration::from_secs(1) {
            self.dice.dawdle(5);
        }
        let has_ended = !self.repo.has_process(&lead.id);
        self.dice.dawdle(80);
        has_ended
    }

    fn commit(&mut self) {
        if self.so_far.owner.commit() {
            self.count("owner's commits");
        }
        self.so_far.owner.edit();
    }

    fn with_a_process(&self, phases: &[&str]) -> Vec<Task> {
        let mut tasks = self.board();
        tasks.retain(|task| phases.contains(&task.phase.as_str()) && self.repo.has_process(&task.id));
        tasks
    }

    fn kill_hub(&mut self) {
        self.hub.end_with(Signal::KILL);
        self.count("killed hubs");
        self.dice.dawdle(100);
        self.hub = self.repo.world.hub();
    }

    fn kill_one_of(&mut self, phases: &[&str], what: &str) {
        let tasks = self.with_a_process(phases);
        if self.dice.pick(&tasks).is_some_and(|task| self.repo.kill_process_of(&task.id)) {
            self.count(what);
        }
    }

    fn begin(&mut self, args: &[&str]) {
        let mut command = self.repo.world.radian_command();
        command.current_dir(&self.repo.dir).arg("arc").args(args).stdout(Stdio::null()).stderr(Stdio::null());
        self.commands.push(command.spawn().unwrap());
    }

    fn kill_a_command(&mut self) {
        let Some(mut command) = self.commands.pop() else { return };
        command.kill().unwrap();
        if command.wait().unwrap().code().is_none() {
            self.count("killed commands");
        }
    }

    /// Asks for the next [`Role::Requested`], kills the hub, and asks again as a client would.
    /// Says whether there was one.
    fn request_a_task(&mut self) -> bool {
        let Morning { parts, requested, .. } = &self.so_far;
        let next =
            parts.iter().find(|part| part.role == Role::Requested && !requested.contains_key(&part.title));
        let Some(title) = next.map(|part| part.title.clone()) else { return false };
        let brief = Role::Requested.brief(self.repo, "");
        let (body, bearer) =
            (json!({"title": title, "brief": brief, "auto": "merge"}).to_string(), self.hub.bearer());

        let mut link = TcpStream::connect(&self.hub.address).unwrap();
        let headers =
            format!("authorization: {bearer}\r\nidempotency-key: {title}\r\ncontent-length: {}", body.len());
        let request =
            format!("POST {NEW_TASK} HTTP/1.1\r\nhost: {}\r\n{headers}\r\n\r\n{body}", self.hub.address);
        link.write_all(request.as_bytes()).unwrap();
        self.dice.dawdle(30);
        self.kill_hub();

        let retry = self.hub.send(
            "POST",
            NEW_TASK,
            &[("authorization", &bearer), ("idempotency-key", &title)],
            &body,
        );
        let id = match retry.status {
            409 => match self.board().into_iter().find(|task| task.fields["title"] == title) {
                Some(task) => task.fields["id"].clone(),
                None => self.hub.post(NEW_TASK, &body).json()["id"].clone(),
            },
            _ => retry.json()["id"].clone(),
        };
        self.count(match (retry.status, retry.headers.contains_key("idempotent-replayed")) {
            (409, _) => "retries told to look",
            (_, true) => "retries replayed",
            (_, false) => "retries applied",
        });
        self.so_far.requested.insert(title, id.as_str().unwrap().into());
        true
    }

    fn count(&mut self, what: &str) {
        *self.so_far.tally.entry(what.into()).or_default() += 1;
    }
}

impl Task {
    fn is_at_work(&self) -> bool {
        self.fields["state"] == "doing" || self.phase == "verifying"
    }
}
