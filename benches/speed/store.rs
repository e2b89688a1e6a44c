//! Repositories that already hold many tasks.

use crate::support::{TestProject, World};

/// What every stored task says, ours and the peers'.
pub const BRIEF: &str =
    "Make the parser accept a trailing comma in a list, and add a test that fails without it.";

/// A registered repository with confirmed, paused plans of ready tasks.
///
/// The files are written and then adopted, as in a fresh clone: one command instead of thousands.
pub fn project<'w>(world: &'w World, name: &str, plans: usize, tasks_each: usize) -> TestProject<'w> {
    let project = world.project(name, &[]);
    for plan in 0..plans {
        let (plan_id, mut listed) = (plan_id(plan), String::new());
        for task in plan * tasks_each..(plan + 1) * tasks_each {
            let id = task_id(task);
            let fields =
                format!("plan: {plan_id}\ntitle: Task {task}\nstate: todo\nphase: ready\nafter: []\n");
            write_item(&project, "tasks", &id, &fields);
            listed += &format!("  - {id}\n");
        }
        let fields = format!("title: Plan {plan}\nstatus: confirmed\nauto: off\ntasks:\n{listed}");
        write_item(&project, "plans", &plan_id, &fields);
    }
    project.arc(&["adopt", "--all"]).ok();
    project
}

/// The usual store: 1,000 tasks in 20 plans.
pub fn thousand_tasks(world: &World) -> TestProject<'_> {
    project(world, "thousand", 20, 50)
}

pub fn plan_id(index: usize) -> String {
    format!("PL{:04}-plan", index + 1)
}

pub fn task_id(index: usize) -> String {
    format!("TK{:04}-task", index + 1)
}

pub fn list_path(project: &TestProject<'_>) -> String {
    format!("/v1/repos/{}/items", project.name)
}

fn write_item(project: &TestProject<'_>, dir: &str, id: &str, fields: &str) {
    let text = format!("---\nschema_version: 1\nid: {id}\n{fields}---\n\n{BRIEF}\n");
    project.world.write(project.store(&format!("{dir}/{id}.md")), text);
}
