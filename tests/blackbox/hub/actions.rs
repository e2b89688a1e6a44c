//! The eight owner actions.

use std::{fs, thread};

use hub_core::lock::Lock;
use serde_json::json;

use super::{SMALL_CHANGE, assert_changes_no_file, machine, plan_of, reviewable};
use crate::support::{TestHub, TestProject};

const ACTIONS: [&str; 8] = ["confirm", "merge", "cancel", "pause", "reverify", "reject", "auto", "priority"];
/// A body that every action accepts.
const ANY_BODY: &str = r#"{"note": "No.", "level": "off", "priority": "P1"}"#;

/// Asserts the status and the shape of the answer, and returns its text.
#[track_caller]
fn act(hub: &TestHub, project: &TestProject, what: &str, body: &str, status: u16) -> String {
    let answer = hub.post(&project.url(what), body).expect(status);
    assert_eq!(answer, json!({"ok": status == 200, "text": answer["text"]}));
    answer["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_plan_is_confirmed_prioritized_run_paused_and_cancelled() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = project.add_plan("plan");
    let task = project.add_task(&plan, "work", "WAIT:", &[]);
    let mut hub = world.hub();
    let on_plan = |hub: &TestHub, action, body| act(hub, &project, &format!("{plan}/{action}"), body, 200);

    assert_eq!(on_plan(&hub, "confirm", ""), format!("{plan} confirmed"));
    assert_eq!(on_plan(&hub, "priority", r#"{"priority": "P0"}"#), format!("{plan} priority P0"));
    assert_eq!(on_plan(&hub, "auto", r#"{"level": "merge"}"#), format!("{plan} auto merge"));
    hub.stdout.wait_for(&format!("{task}-1 started"));
    assert_eq!(on_plan(&hub, "pause", "{}"), format!("{plan} auto off"));
    let shown = project.show(&plan);
    assert_eq!([&shown["status"], &shown["priority"], &shown["auto"]], ["confirmed", "P0", "off"]);

    assert_eq!(on_plan(&hub, "cancel", "{}"), format!("{task} failed.cancelled\n{plan} cancelled"));
    assert_eq!(project.phase(&task), "failed.cancelled");
}

#[test]
fn a_task_is_reverified_merged_rejected_or_cancelled_even_where_another_process_schedules() {
    let world = machine();
    let project = world.project("app", &[]);
    project.check_with(&["test -e hello.txt"]);
    let [good, bad] = ["good", "bad"].map(|slug| reviewable(&project, slug, SMALL_CHANGE));
    let _runner = Lock::wait(&project.store("runner.lock")).unwrap();
    let hub = world.hub();
    let on = |task: &str, action, body| act(&hub, &project, &format!("{task}/{action}"), body, 200);

    assert_eq!(
        on(&good, "reverify", ""),
        format!("{good}-2 reverify -> review.verifying\n{good}-2 verify -> review.awaiting_human")
    );
    assert_eq!(
        on(&good, "merge", ""),
        format!("{good} done.merged ({})", project.git(&["rev-parse", "main"]))
    );
    assert_eq!(world.read("app/hello.txt"), "hello\n");

    assert_eq!(on(&bad, "reject", r#"{"note": "Say \"hi\"."}"#), format!("{bad} review.rework_pending"));
    assert_eq!(project.show(&bad)["rework_reason"], "Say \"hi\".");
    assert_eq!(on(&bad, "cancel", ""), format!("{bad} failed.cancelled"));
}

#[test]
fn a_proposed_task_is_confirmed() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = project.queue("work", SMALL_CHANGE, "off");
    // A store written by another tool, as a fresh clone has it: with a proposal and no ledger.
    let file = project.store(&format!("tasks/{task}.md"));
    world.write(&file, world.read(&file).replace("phase: ready", "phase: proposed"));
    fs::remove_dir_all(project.store("ledger")).unwrap();
    project.arc(&["adopt", "--all"]).ok();
    let hub = world.hub();
    let mut events = hub.events();

    assert_eq!(hub.get(&project.url(&task)).json()["board_column"], "needs_you");
    assert_eq!(act(&hub, &project, &format!("{task}/confirm"), "", 200), format!("{task} todo.ready"));
    assert_eq!(events.wait_for(&task, "todo.ready")["previous"], "todo.proposed");
}

#[test]
fn a_refusal_has_its_status_and_the_command_lines_words_and_changes_no_file() {
    let world = machine();
    let project = world.project("app", &[]);
    let (task, ready) = (reviewable(&project, "work", SMALL_CHANGE), project.queue("ready", "Wait.", "off"));
    let (plan, draft) = (plan_of(&project, &task), project.add_plan("draft"));
    let hub = world.hub();

    let refusals: [(&[&str], &str, u16); 18] = [
        (&["reject", &task, "--note", ""], "", 400),
        (&["reject", &task, "--note", ""], r#"{"note": 7}"#, 400),
        (&["reject", &task, "--note", ""], "note=hello", 400),
        (&["reject", &task, "--note", " \n"], r#"{"note": " \n"}"#, 400),
        (&["merge", &plan], "", 404),
        (&["pause", &task], "", 404),
        (&["cancel", "TK0009-none"], "", 404),
        (&["merge", &ready], "", 409),
        (&["reverify", &ready], "", 409),
        (&["reject", &ready, "--note", "No."], ANY_BODY, 409),
        (&["confirm", &task], "", 409),
        (&["confirm", &plan], "", 409),
        (&["confirm", &draft], "", 409),
        (&["auto", &draft, "run"], r#"{"level": "run"}"#, 409),
        (&["auto", &plan, "fast"], r#"{"level": "fast"}"#, 422),
        (&["auto", &plan, ""], "{}", 422),
        (&["priority", &plan, "P6"], r#"{"priority": "P6"}"#, 422),
        (&["priority", &plan, ""], "[]", 422),
    ];
    assert_changes_no_file(&world, &hub, || {
        for (args, body, status) in refusals {
            let text = act(&hub, &project, &format!("{}/{}", args[1], args[0]), body, status);
            assert_eq!(format!("radian arc: {text}\n"), project.arc(args).stderr);
        }
        for action in ACTIONS {
            for id in ["TK0009-none", "not-an-id"] {
                act(&hub, &project, &format!("{id}/{action}"), ANY_BODY, 404);
            }
            let elsewhere = hub.post(&format!("/v1/repos/other/items/{task}/{action}"), ANY_BODY).expect(404);
            assert_eq!(elsewhere, json!({"ok": false, "text": "no repository named `other` is registered"}));
            let read = hub.get(&project.url(&format!("{task}/{action}")));
            assert_eq!(
                (&read.expect(405)["ok"], read.headers["allow"].to_str().unwrap()),
                (&json!(false), "POST")
            );
        }
        for other in ["start", "reset-budget", "explode"] {
            let answer = hub.post(&project.url(&format!("{task}/{other}")), "{}").expect(404);
            assert_eq!(answer, json!({"error": "no such route"}));
        }
    });
}

#[test]
fn while_state_lock_is_held_every_action_is_409_and_reads_go_on() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", SMALL_CHANGE);
    let plan = plan_of(&project, &task);
    let hub = world.hub();
    let _held = Lock::wait(&project.store("state.lock")).unwrap();

    assert_changes_no_file(&world, &hub, || {
        thread::scope(|scope| {
            for action in ACTIONS {
                let id = if ["pause", "auto", "priority"].contains(&action) { &plan } else { &task };
                let (hub, project, what) = (&hub, &project, format!("{id}/{action}"));
                scope.spawn(move || {
                    assert_eq!(
                        act(hub, project, &what, ANY_BODY, 409),
                        "state.lock is locked by another process"
                    );
                });
            }
            assert_eq!(hub.get(&project.url(&task)).json()["phase"], "awaiting_human");
        });
    });
}

#[test]
fn a_reverify_whose_gate_then_cannot_run_is_409_with_both_lines() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", SMALL_CHANGE);
    project.check_with(&["no-such-program"]);

    let text = act(&world.hub(), &project, &format!("{task}/reverify"), "", 409);
    let (claim, error) = text.split_once('\n').unwrap();
    assert_eq!(claim, format!("{task}-2 reverify -> review.verifying"));
    assert!(error.contains("no-such-program"), "{error}");
}

#[test]
fn a_file_that_cannot_be_written_is_500() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", SMALL_CHANGE);
    fs::create_dir(project.store(&format!("runs/{task}/attempts/{task}-1/reject.md"))).unwrap();

    assert!(act(&world.hub(), &project, &format!("{task}/reject"), ANY_BODY, 500).contains("reject.md"));
    assert_eq!(project.phase(&task), "review.awaiting_human");
}
