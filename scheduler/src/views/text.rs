//! The same views, for a terminal.

use hub_core::Result;
use hub_core::text::one_line;
use serde_json::Value;

use super::board::{Board, PlanState, no_checks_warning};
use super::listing::{self, Filter, Listing};
use crate::Project;
use crate::model::{ItemId, Phase, Plan, Task};
use crate::planner::planning_of;
use crate::store::{AnyItem, Stored};

pub fn list_text(project: &Project, filter: &Filter) -> Result<Listing<Vec<String>>> {
    let board = Board::read(project)?;
    let (mut lines, mut finished, mut cancelled, mut merged) = (Vec::new(), 0, 0, 0);
    // One look at a folder, in place of a look for a file of each task.
    let may_be_held = project.layout.tasks_with_runs()?;
    let hides_plans = !filter.all && filter.plan.is_none();
    for plan in filter.plans(&board)? {
        if hides_plans && board.snapshot.is_cancelled(plan) {
            cancelled += 1;
        } else if hides_plans && board.snapshot.is_finished(plan) {
            finished += 1;
        } else {
            lines.push(plan_line(&board, plan));
            let state = board.plan_state(plan);
            for task in board.snapshot.tasks_of(plan) {
                if task.phase() == Phase::Merged && !filter.all {
                    merged += 1
                } else {
                    lines.push(task_line(&board, state, task, may_be_held.contains(task.id.as_str())))
                }
            }
        }
    }
    lines.extend(hidden_line([
        (finished, "finished plan"),
        (cancelled, "cancelled plan"),
        (merged, "merged task"),
    ]));
    if lines.is_empty() {
        lines.push("no plans".into());
    }
    Ok(Listing { output: lines, problems: board.snapshot.problems })
}

pub fn show_text(project: &Project, id: &ItemId) -> Result<String> {
    const FIRST: [&str; 4] = ["title", "plan", "state", "phase"];

    let board = Board::read(project)?;
    let mut fields = match super::show::fields(&board, id)? {
        Value::Object(fields) => fields,
        _ => serde_json::Map::new(),
    };
    let body = fields.shift_remove("body").as_ref().map(plain).unwrap_or_default();
    let mut lines: Vec<_> = FIRST.iter().filter_map(|key| fields.shift_remove_entry(*key)).collect();
    let mut review = String::new();
    let heading = match project.store.item(id)? {
        AnyItem::Plan(plan) => {
            lines.extend(
                planning_of(project, &plan).map(|planning| ("planning".into(), planning.to_string().into())),
            );
            format!("plan {id}")
        }
        AnyItem::Task(task) => {
            let plan = board.snapshot.plan(&task.plan).map(|plan| board.plan_state(plan));
            let clone = Some(project.layout.task_place(&task.id).clone).filter(|clone| clone.exists());
            let saved =
                || super::workspace(project, &task.id).ok()?.saved_as.map(|name| format!("saved as {name}"));
            lines.push((
                "next".into(),
                plan.and_then(|plan| board.waits_for(plan, &task)).map(|wait| wait.to_string()).into(),
            ));
            lines.push((
                "workspace".into(),
                clone.map(|clone| clone.display().to_string()).or_else(saved).into(),
            ));
            if let Some(findings) = super::findings(project, &task.id)? {
                fields.shift_remove("review");
                review = findings.lines().map(|line| line + "\n").collect();
            }
            format!("task {id}")
        }
    };
    lines.extend(fields.into_iter().filter(|(key, _)| !["id", "metrics"].contains(&key.as_str())));
    let lines: String =
        lines.iter().map(|(name, value)| format!("{name}: {}\n", one_line(&plain(value)))).collect();
    Ok(format!("{heading}\n{lines}{review}\n{}", body.trim_end()))
}

/// What each open task is waiting for.
pub fn summary(project: &Project) -> Result<Vec<String>> {
    let board = Board::read(project)?;
    let mut lines = vec!["summary".to_owned()];
    for plan in board.snapshot.plans() {
        if board.snapshot.is_cancelled(plan) || board.snapshot.is_finished(plan) {
            continue;
        }
        lines.push(format!("{} (auto {})", plan.id, plan.auto()));
        let state = board.plan_state(plan);
        lines.extend(board.snapshot.tasks_of(plan).filter_map(|task| {
            Some(format!("  {} {}: {}", task.id, task.phase().qualified(), board.waits_for(state, task)?))
        }));
    }
    Ok(lines)
}

fn plan_line(board: &Board<'_>, plan: &Stored<Plan>) -> String {
    let tasks = || board.snapshot.tasks_of(plan);
    let merged = tasks().filter(|task| task.phase() == Phase::Merged).count();
    let counted = tasks().filter(|task| task.phase() != Phase::Cancelled).count();
    let cost = match tasks().any(|task| task.cost_unknown) {
        true => "unknown".into(),
        false => listing::total(tasks().map(|task| task.lifetime_cost_usd())).to_string(),
    };
    let (status, auto, priority) = (plan.status(), plan.auto(), plan.effective_priority());
    let edited = if plan.is_intact() { "" } else { "  (changed outside arc)" };
    let planning = planning_of(board.project, plan).filter(|_| plan.tasks.is_empty());
    let planning = planning.map(|planning| format!("  (planning {})", planning.state())).unwrap_or_default();
    let title = one_line(&plan.title);
    format!(
        "{}  {status}  auto: {auto}  priority: {priority}  {merged}/{counted} merged  total_cost_usd: {cost}  {title}{planning}{edited}",
        plan.id
    )
}

fn task_line(board: &Board<'_>, plan: PlanState<'_>, task: &Stored<Task>, may_be_held: bool) -> String {
    let held = || {
        board
            .hold(plan, task)
            .map(|hold| hold.to_string())
            .or_else(|| board.held(may_be_held.then_some(task)?))
    };
    let columns = [
        Some(task.id.to_string()),
        Some(task.flow_name()).filter(|&flow| flow != "default").map(str::to_owned),
        Some(task.phase().qualified()),
        Some(format!("attempt {}", task.attempt)),
        Some(one_line(&task.title)),
        task.retry_at.map(|at| format!("retry at {at}")),
        (!task.is_intact()).then(|| "(changed outside arc)".into()),
        board
            .queue_reason(Some(plan), task)
            .or_else(held)
            .or_else(|| board.place_in_queue(task))
            .map(|reason| format!("({reason})")),
        no_checks_warning(&board.config, task).map(|_| "(no checks)".into()),
    ];
    columns.into_iter().flatten().fold(String::new(), |line, column| line + "  " + &column)
}

fn hidden_line(counts: [(usize, &str); 3]) -> Option<String> {
    let counted = counts.iter().filter(|(count, _)| *count > 0);
    let mut parts: Vec<String> = counted
        .map(|&(count, what)| format!("{count} {what}{}", if count == 1 { "" } else { "s" }))
        .collect();
    let last = parts.pop()?;
    let and = if parts.is_empty() { "" } else { " and " };
    Some(format!("{}{and}{last} hidden (--all to show)", parts.join(", ")))
}

/// A value without JSON's punctuation. A task in a list stands for its id and phase.
fn plain(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "-".into(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Object(task) if task.contains_key("phase") => {
            format!("{} ({}.{})", plain(&value["id"]), plain(&value["state"]), plain(&value["phase"]))
        }
        other => other.to_string(),
    }
}
