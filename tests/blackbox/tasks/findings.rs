//! Where a review's findings go: back to the agent, to the owner, and into a follow-up.

use serde_json::json;

use super::reviewer::{Reviewer, finding};
use super::{ADD_FILE, Repo, assert_has, world};

/// A brief whose every attempt adds a line that names it.
const ADD_LINE: &str = "RUN: echo attempt-${ARC_ATTEMPT##*-} >> new.txt";

fn numbered(lines: u32) -> String {
    (1..=lines).map(|number| format!("{number}\n")).collect()
}

#[test]
fn findings_go_back_to_the_agent_and_the_next_round_sees_only_the_increment() {
    let world = world();
    let repo = Repo::new(&world);
    let reviewer = Reviewer::of(&repo);
    let mut wrong = finding("major", "new.txt", 1, "Wrong word");
    wrong["trigger"] = "any input".into();
    reviewer.will_find(&[wrong, finding("minor", "new.txt", 1, "A nit")]).will_find(&[]);
    let task = repo.queue("one", &format!("RUN: touch first.txt\n{ADD_LINE}"), "run");
    assert_has(repo.start(&task), &format!("{task} review blocking -> todo.ready (automatic rework)"));
    let body = repo.text(&task, "body");
    assert_has(&body, "## Rework 2 (review)\n");
    assert!(body.ends_with("\n- [major] new.txt:1 Wrong word — any input\n"), "{body}");

    repo.commit("b.txt", "from-main\n");
    assert_has(repo.start(&task), "review.awaiting_human");
    let prompt = reviewer.conversation(&task, 2, 1);
    for part in ["Findings of the last review", "    [major] new.txt:1 Wrong word", "+attempt-2"] {
        assert_has(&prompt, part);
    }
    assert!(!["+attempt-1", "from-main", "a/first.txt"].iter().any(|part| prompt.contains(part)), "{prompt}");
    let shown = repo.show(&task);
    assert_eq!((&shown["auto_rework"], &shown["review_settings"]["round"]), (&json!(1), &json!("rework")));
    assert_eq!(shown["metrics"]["attempts"][1]["increment"], json!({"added": 1, "files": 1, "removed": 0}));
}

#[test]
fn findings_do_not_lapse_when_a_rework_changes_nothing_and_past_the_limit_the_plan_pauses() {
    let world = world();
    let repo = Repo::new(&world);
    let wrong = [finding("major", "new.txt", 1, "Wrong word")];
    Reviewer::of(&repo).will_find(&wrong).will_find(&wrong).will_find(&[]);
    repo.configure("limits.max_auto_rework = 1");
    let task = repo.queue("one", ADD_FILE, "merge");
    assert_has(repo.settle(&task), "used 2 automatic reworks and the auto rework limit is 1");
    assert_eq!(repo.phase(&task), "review.rework_pending");

    repo.arc(&["auto", &repo.text(&task, "plan"), "merge"]).ok();
    assert_has(repo.settle(&task), "done.merged");
    assert_has(repo.text(&task, "body"), "## Rework 3 (review)");
}

#[test]
fn the_fix_level_is_the_tasks_or_else_the_reviewers() {
    let world = world();
    let repo = Repo::new(&world);
    let major = [finding("major", "new.txt", 1, "Wrong word")];
    Reviewer::of(&repo).will_find(&major).will_find(&[finding("minor", "new.txt", 1, "A nit")]);
    repo.configure("gate.reviewers.default.fix_level = 'critical'");
    repo.verified("lenient", ADD_FILE);

    let plan = repo.add_plan("plan");
    let strict = repo.add_task(&plan, "strict", ADD_FILE, &["--review-fix-level", "minor"]);
    repo.arc(&["confirm", &plan]).ok();
    assert_has(repo.start(&strict), "review.rework_pending (review: review_findings");
}

#[test]
fn a_failed_check_takes_precedence_and_its_rework_has_the_findings_too() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["echo wrong answer; false"]);
    Reviewer::of(&repo).will_find(&[finding("critical", "new.txt", 1, "Loses data")]);
    let task = repo.task("one", ADD_FILE);
    assert_has(repo.start(&task), "review.rework_pending (commands: command_failed");
    repo.arc(&["rework", &task]).ok();
    let body = repo.text(&task, "body");
    assert_has(&body, "    wrong answer");
    assert_has(&body, "- [critical] new.txt:1 Loses data");
}

#[test]
fn a_rework_does_not_answer_for_code_that_the_task_never_touched() {
    let world = world();
    let repo = Repo::new(&world);
    repo.commit("long.txt", &numbered(100));
    let at = |severity, line| finding(severity, "long.txt", line, "Wrong");
    let mut excused_by_reviewer = at("major", 10);
    excused_by_reviewer["pre_existing"] = true.into();
    let second = [
        excused_by_reviewer,
        at("major", 13),
        at("major", 14),
        at("major", 60),
        at("major", 61),
        at("critical", 90),
        finding("major", "misspelt.txt", 90, "Wrong"),
    ];
    Reviewer::of(&repo).will_find(&[at("major", 50)]).will_find(&second).will_find(&[at("major", 30)]);
    let task = repo.task("one", &format!("RUN: perl -pi -e 's/^10$/ten/' long.txt\n{ADD_LINE}"));
    let mut said = Vec::new();
    for attempt in 1..=3 {
        said.push(repo.start(&task).contains("review.awaiting_human"));
        assert!(attempt == 3 || repo.arc(&["rework", &task]).ok().ends_with("todo.ready"));
    }
    assert_eq!(said, [false, false, true]);
    let verdict = repo.verdict(&task, 2, "review");
    let findings = verdict["review"]["findings"].as_array().unwrap();
    let excused: Vec<_> =
        findings.iter().filter(|it| it["pre_existing"] == true).map(|it| &it["line"]).collect();
    assert_eq!((json!(excused), &verdict["review_pre_existing"]), (json!([14, 61]), &json!(2)));
}

#[test]
fn findings_are_shown_at_their_lines_and_served_with_their_places() {
    let world = world();
    let repo = Repo::new(&world);
    repo.commit("long name.txt", &numbered(20));
    let mut wrong = finding("major", "b/long name.txt", 10, "Spelt \u{1b}[2Jout");
    wrong["trigger"] = "sorting".into();
    let general = json!({"severity": "minor", "summary": "No test"});
    Reviewer::of(&repo).will_find(&[general, wrong, finding("minor", "long name.txt", 11, "A nit")]);
    let task = repo.task("one", "RUN: perl -pi -e 's/^10$/ten/' 'long name.txt'");
    let (hub, url) = (world.hub(), format!("/api/repos/app/items/{task}/findings"));
    assert_eq!(hub.get(&url).status, 204);
    repo.start(&task);

    let diff = repo.arc(&["diff", &task]).ok();
    assert!(diff.starts_with("# review: Looked at it.\n# [minor] No test\ndiff --git"), "{diff}");
    let blocking = "[major] long name.txt:10 Spelt \\u{1b}[2Jout — sorting (blocks)";
    assert_has(&diff, &format!("-10\n+ten\n# {blocking}\n 11\n# [minor] long name.txt:11 A nit\n 12\n"));
    assert_has(
        repo.arc(&["show", &task]).ok(),
        &format!("review: Looked at it.\n  {blocking}\n  [minor] No test\n"),
    );

    let served = hub.get(&url).json();
    assert_eq!((&served["summary"], &served["outdated"]), (&json!("Looked at it."), &json!(false)));
    assert_eq!(
        served["findings"][0],
        json!({"severity": "major", "file": "long name.txt", "line": 10, "summary": "Spelt \u{1b}[2Jout",
               "trigger": "sorting", "blocks": true, "pre_existing": false})
    );
    assert_eq!(hub.get("/api/repos/app/items/TK0009-none/findings").status, 404);
}

#[test]
fn a_review_that_is_not_required_blocks_nothing_and_leaves_a_follow_up() {
    let world = world();
    let repo = Repo::new(&world);
    Reviewer::of(&repo).will_find(&[finding("critical", "new.txt", 1, "Loses data")]);
    repo.configure("gate.profiles.default.stages = [{ stage = 'review', required = false }]");
    let task = repo.verified("one", ADD_FILE);
    assert_has(repo.arc(&["diff", &task]).ok() + "\n", "Loses data\n");
    let said = repo.arc(&["merge", &task]).ok();
    assert!(said.ends_with("\nTK0002-one-followups proposed (follow-ups from PL0001-one)"), "{said}");
    assert_has(repo.text("TK0002-one-followups", "body"), "Loses data");
}

#[test]
fn what_did_not_block_becomes_one_proposed_task_once_the_plan_is_quiet() {
    let world = world();
    let repo = Repo::new(&world);
    let nit = |summary| finding("minor", "new.txt", 1, summary);
    let reviewer = Reviewer::of(&repo);
    reviewer.will_find(&[finding("major", "new.txt", 1, "Was fixed"), nit("First nit"), nit("Said twice")]);
    reviewer
        .will_find(&[nit("Said twice")])
        .will_find(&[nit("Last nit")])
        .will_find(&[nit("Never collected")]);
    repo.hook("after_proposed", &["echo $ARC_TASK $ARC_STATE > proposed.local"]);
    let plan = repo.add_plan(&"long-".repeat(10)[..48]);
    let first = repo.add_task(&plan, "first", ADD_LINE, &[]);
    let second = repo.add_task(&plan, "second", ADD_LINE, &["--after", &first]);
    repo.arc(&["confirm", &plan]).ok();
    let hub = world.hub();
    let followup = "TK0003-long-long-long-long-long-long-long-lon-followups";
    let mut events = hub.events();
    repo.arc(&["auto", &plan, "merge"]).ok();
    events.wait_for(followup, "todo.proposed");

    let shown = repo.show(followup);
    assert_eq!((&shown["after"], &shown["allow_noop"]), (&json!([first, second]), &json!(true)));
    assert_eq!(shown["title"], format!("Follow-ups from {plan}'s reviews"));
    let listed = format!(
        "## {first}\n\n- [minor] new.txt:1 Said twice\n- [minor] new.txt:1 First nit\n\n\
         ## {second}\n\n- [minor] new.txt:1 Last nit\n"
    );
    assert!(shown["body"].as_str().unwrap().ends_with(&listed), "{}", shown["body"]);
    assert_eq!(repo.show(&first)["followup_pending"], false);

    world.write(repo.store("worker-brief.md"), ADD_LINE);
    repo.arc(&["confirm", followup]).ok();
    events.wait_for(followup, "done.merged");
    assert_eq!(repo.show(followup)["followup_pending"], false);
    assert_eq!(repo.read("proposed.local"), format!("{followup} todo.proposed\n"));
}

#[test]
fn follow_ups_can_be_turned_off() {
    let world = world();
    let repo = Repo::new(&world);
    Reviewer::of(&repo).will_find(&[finding("minor", "new.txt", 1, "A nit")]);
    repo.configure("gate.review.propose_followups = false");
    let task = repo.verified("one", ADD_FILE);
    repo.merge(&task);
    assert_eq!(repo.show(&task)["followup_pending"], false);
}
