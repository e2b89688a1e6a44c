//! A cancel works in every phase, ends every process, and keeps the work.

use super::{ADD_FILE, Latch, Repo, assert_has, world};

#[track_caller]
fn cancel(repo: &Repo<'_>, task: &str) {
    assert_eq!(repo.arc(&["cancel", task]).ok(), format!("{task} failed.cancelled"));
    assert_eq!(repo.phase(task), "failed.cancelled");
}

#[test]
fn in_each_phase_that_has_no_process() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits = { max_attempts = 1, max_cost_usd = 1 }");
    let main = repo.main();
    for (brief, commands, phase) in [
        (ADD_FILE, &[][..], "todo.ready"),
        ("DIE: 1", &["start"], "todo.retry_wait"),
        ("COST: 2\nFAIL: no", &["start"], "todo.paused_budget"),
        ("DIE: 1", &["start", "start"], "failed.exhausted"),
        ("SAY: Nothing.", &["start"], "review.rework_pending"),
        (ADD_FILE, &["start"], "review.awaiting_human"),
        ("RUN: echo agent > a.txt", &["start", "merge"], "review.ready_to_merge"),
    ] {
        repo.write("a.txt", "in the way\n");
        let task = repo.task("one", &format!("COST: 0\n{brief}"));
        commands.iter().for_each(|command| drop(repo.arc(&[command, &task])));
        assert_eq!(repo.phase(&task), phase);
        cancel(&repo, &task);
        assert_has(repo.arc(&["cancel", &task]).fails(3), "is `failed.cancelled`; that is final");
    }
    repo.git(&["restore", "a.txt"]);
    assert_has(repo.pass(), "no transition");
    assert_eq!(repo.main(), main);
}

#[test]
fn in_each_phase_that_has_one_while_a_hub_watches() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.cancel_grace_secs = 0");
    let (main, _hub) = (repo.main(), world.hub());
    for step in ["install", "agent", "check", "key"] {
        let latch = Latch::new(&world, step);
        let line = |name| if name == step { latch.line() } else { "true".into() };
        repo.install_with(&[&line("install")]);
        repo.check_with(&[&line("check")]);
        repo.configure(&format!("integration.key_commands = [{:?}]", line("key")));
        let task = repo.queue(step, &format!("{ADD_FILE}\nRUN: {}", line("agent")), "merge");
        let process = latch.reached();
        cancel(&repo, &task);
        process.assert_killed();
        assert_eq!(repo.workspace(&task).join("new.txt").exists(), step != "install");
    }
    assert_eq!(repo.main(), main);
}

#[test]
fn an_agent_that_ignores_cancel_and_sigterm_is_killed_and_the_next_task_runs() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    repo.configure("limits.cancel_grace_secs = 1");
    let task = repo.queue("deaf", &format!("RUN: trap '' TERM; {}\nHANG:", latch.line()), "run");
    repo.pass();
    let agent = latch.reached();
    assert_has(repo.arc(&["cancel", &task]).ok(), "failed.cancelled");
    agent.assert_killed();
    repo.verified("next", ADD_FILE);
}

#[test]
fn a_plan_goes_with_its_open_tasks_and_is_then_final() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    repo.configure("limits.cancel_grace_secs = 0");
    let plan = repo.add_plan("three");
    let merged = repo.add_task(&plan, "merged", ADD_FILE, &[]);
    let running = repo.add_task(&plan, "running", &format!("RUN: trap '' TERM; {}", latch.line()), &[]);
    let ready = repo.add_task(&plan, "ready", ADD_FILE, &[]);
    repo.arc(&["confirm", &plan]).ok();
    repo.start(&merged);
    repo.merge(&merged);
    repo.arc(&["auto", &plan, "run"]).ok();
    repo.pass();
    let agent = latch.reached();

    let said = format!("{running} failed.cancelled\n{ready} failed.cancelled\n{plan} cancelled");
    assert_eq!(repo.arc(&["cancel", &plan]).ok(), said);
    agent.assert_killed();
    assert_eq!(repo.phase(&merged), "done.merged");
    let refusal = format!("radian arc: plan `{plan}` is `cancelled`; a cancelled plan is final");
    for command in
        [&["cancel", &plan][..], &["confirm", &plan], &["auto", &plan, "run"], &["priority", &plan, "P1"]]
    {
        assert_eq!(repo.arc(command).fails(3), refusal);
    }
    assert_eq!(repo.arc(&["pause", &plan]).ok(), format!("{plan} auto off"));
}

#[test]
fn a_broken_configuration_does_not_keep_a_task_running() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.queue("one", "WAIT:", "run");
    repo.pass();
    repo.edit("config.toml", "concurrency = 1", "concurrency = ");
    assert_eq!(repo.arc(&["cancel", &task]).ok(), format!("{task} failed.cancelled"));
}
