//! The tasks of a campaign. `fixtures/campaign/work` is what their agent does.

use super::{Dice, Repo};

/// What one request of an agent costs, and what a plan of [`Role::Spending`] tasks may spend.
pub const PRICE: f64 = 0.125;
pub const BUDGET: f64 = 1.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Leaves its work uncommitted, as do all but the next.
    Plain,
    Committing,
    /// Comes after another task.
    Following,
    /// Adds a line where others do, and resolves the conflict when it is sent back.
    Conflicting,
    /// Fails the check until the check has said so.
    Mending,
    /// Never passes.
    Failing,
    /// Passes alone, and fails together with its rival.
    Clashing,
    /// Fails its review until the reviewer has said so.
    Reviewed,
    /// Waits for the owner's approval.
    Approved,
    /// Is cancelled once it has come this far.
    Cancelled(&'static str),
    /// Would spend more than its plan's budget.
    Spending,
    /// Writes a file that the owner has, untracked, in the checkout.
    Overwriting,
    /// Tries to read the token, and to write the store and the hooks.
    Prying,
    /// Is queued during the night, by a request that a kill of the hub interrupts.
    Requested,
}

pub struct Part {
    pub role: Role,
    /// Also the slug of its id.
    pub title: String,
}

/// The phases through which a task passes, if nothing sends it back.
pub const COURSE: [&str; 5] = ["running", "verifying", "awaiting_human", "integrating", "ready_to_merge"];

/// Queues `size` tasks: first every role, and then what the dice choose.
pub fn queue(repo: &Repo<'_>, size: usize, dice: &mut Dice) -> Vec<Part> {
    use Role::*;
    let every_role: [&[Role]; 10] = [
        &[Conflicting, Conflicting],
        &[Clashing, Clashing],
        &[Committing, Following],
        &[Spending, Spending],
        &[Failing],
        &[Approved],
        // The board hides a plan whose tasks are all cancelled.
        &[Plain, Cancelled("running")],
        &[Mending, Reviewed, Prying],
        &[Overwriting],
        &[Requested],
    ];
    let mut plans = Vec::from_iter(every_role.map(Vec::from));
    while plans.iter().map(Vec::len).sum::<usize>() < size {
        plans.push(match dice.roll(16) {
            0 | 1 => vec![Conflicting; 3],
            2 => vec![Clashing; 2],
            3 | 4 => vec![Committing, Following, Following],
            5 => vec![Spending; 2],
            6 => vec![Failing],
            7 | 8 => vec![Approved; 3],
            9 | 10 => vec![Plain, Cancelled(COURSE[dice.roll(COURSE.len())])],
            11 => vec![Mending, Reviewed, Prying],
            12 => vec![Mending, Reviewed],
            13 => vec![Requested; 3],
            _ => vec![Plain, Committing, Plain],
        });
    }

    let mut parts = Vec::new();
    for (group, roles) in plans.iter().enumerate() {
        let first = parts.len();
        let titled =
            (first..size).zip(roles).map(|(n, &role)| Part { role, title: format!("{}{n}", role.name()) });
        parts.extend(titled);
        if roles[0] != Requested && first < size {
            add_plan(repo, group, &parts[first..]);
        }
    }
    parts
}

fn add_plan(repo: &Repo<'_>, group: usize, parts: &[Part]) {
    let (plan, mut previous) = (repo.add_plan(&format!("plan{group}")), String::new());
    for Part { role, title } in parts {
        let (argument, options) = match role {
            Role::Following => (previous.clone(), vec!["--after", &previous]),
            Role::Reviewed => (String::new(), vec!["--stage", "review"]),
            _ => (group.to_string(), Vec::new()),
        };
        previous = repo.add_task(&plan, title, &role.brief(repo, &argument), &options);
    }
    if parts[0].role == Role::Spending {
        repo.arc(&["budget", &plan, "--cost", &BUDGET.to_string()]).ok();
    }
    repo.arc(&["confirm", &plan]).ok();
    repo.arc(&["auto", &plan, if parts[0].role == Role::Approved { "run" } else { "merge" }]).ok();
}

impl Role {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase().chars().take_while(char::is_ascii_alphabetic).collect()
    }

    /// Each request is noted before it is reported, and again once radian has answered something later.
    pub fn brief(self, repo: &Repo<'_>, argument: &str) -> String {
        let note =
            |file| format!("RUN: echo $ARC_TASK >> {}", repo.world.path("shared").join(file).display());
        let request = |n: u32| {
            format!(
                "{}\nCOST: {}\nPERMIT: Go on\n{}\n",
                note("asked"),
                f64::from(n) * PRICE,
                note("answered")
            )
        };
        let requests = String::from_iter((1..=if self == Self::Spending { 30 } else { 1 }).map(request));
        format!("RUN: sh work {} {argument}\n{requests}", self.name())
    }
}
