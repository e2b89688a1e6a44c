//! `radian arc mcp`, through the official client.

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{ADD_FILE, Repo, assert_has, world};
use crate::hub::column;
use crate::support::{Lines, cache_dir, fixture, radian_binary};

struct Client {
    process: Child,
    output: Lines,
    server: Value,
}

impl Client {
    fn connect(repo: &Repo<'_>, options: &[&str]) -> Self {
        let sdk = cache_dir().join("radian-tests/mcp-client");
        assert!(sdk.is_dir(), "the MCP client is not in {sdk:?}; run `make test`, which installs it");
        let mut node = repo.world.command("node");
        node.arg(fixture("mcp-client.cjs")).arg(sdk).arg(radian_binary()).args(["arc", "mcp"]).args(options);
        let mut process =
            node.current_dir(&repo.dir).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = Lines::of(process.stdout.take().unwrap());
        let mut client = Self { process, output, server: Value::Null };
        client.server = client.next("server");
        client
    }

    #[track_caller]
    fn next(&mut self, kind: &str) -> Value {
        serde_json::from_str::<Value>(&self.output.wait_for(&format!("{{\"{kind}\":"))).unwrap()[kind].take()
    }

    #[track_caller]
    fn send(&mut self, name: &str, arguments: Value) -> Value {
        writeln!(self.process.stdin.as_mut().unwrap(), "{}", json!({"name": name, "arguments": arguments}))
            .unwrap();
        self.next("answer")
    }

    #[track_caller]
    fn call(&mut self, name: &str, arguments: Value) -> Value {
        let answer = self.send(name, arguments);
        assert_eq!(answer["isError"], false, "{answer}");
        serde_json::from_str(answer["content"][0]["text"].as_str().unwrap()).unwrap()
    }

    #[track_caller]
    fn refused(&mut self, name: &str, arguments: Value) -> String {
        let answer = self.send(name, arguments);
        assert_eq!(answer["isError"], true, "{answer}");
        answer["content"][0]["text"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn notice(&mut self) -> Value {
        let mut notice = self.next("notice");
        assert_eq!(notice["method"], "notifications/claude/channel");
        notice["params"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its input, on which it ends the server.
        let _ = self.process.wait();
    }
}

#[test]
fn an_agent_writes_a_plan_and_reads_what_the_command_line_prints() {
    let world = world();
    let repo = Repo::new(&world);
    assert!(repo.arc(&["init"]).ok().ends_with("\nclaude mcp add arc -- radian arc mcp"));
    repo.configure("flows.docs.allow_noop = true");
    let mut lead = Client::connect(&repo, &[]);
    let tools = &lead.server["tools"];
    let names = ["add_plan", "add_task", "update_plan", "update_task", "add_rework", "list", "show"];
    assert_eq!(column(tools, "name"), json!(names));
    assert_eq!(tools[1]["inputSchema"]["required"], json!(["plan", "slug", "title", "brief"]));
    assert_has(&tools[0]["description"], "Adds a draft plan");
    assert_eq!(lead.server["capabilities"], json!({"tools": {}}));

    let (plan, csv, docs) = ("PL0001-export", "TK0001-csv", "TK0002-docs");
    let added = lead.call("add_plan", json!({"slug": "export", "title": "Export", "request": "Old."}));
    assert_eq!(added, json!({"id": plan}));
    lead.call(
        "add_task",
        json!({"plan": plan, "slug": "csv", "title": "CSV", "brief": "Write.\n## Changes\nMany."}),
    );
    let options = json!({
        "plan": plan, "slug": "docs", "title": "Docs", "brief": "Explain.", "after": [csv], "allow_noop": false,
        "extra_stages": ["human"], "flow": "docs", "review_fix_level": "minor",
    });
    assert_eq!(lead.call("add_task", options.clone()), json!({"id": docs}));
    let shown = lead.call("show", json!({"id": docs}));
    assert_eq!(shown, repo.show(docs));
    for field in ["title", "after", "allow_noop", "extra_stages", "flow", "review_fix_level"] {
        assert_eq!(shown[field], options[field], "{field}");
    }

    let edited = lead.call("update_plan", json!({"plan": plan, "request": "New."}));
    assert_eq!((&edited, &edited["body"]), (&repo.show(plan), &json!("New.\n\n## Change records\n")));
    let edited =
        lead.call("update_task", json!({"task": csv, "title": "CSV", "brief": "Stream.", "flow": "docs"}));
    let body = edited["body"].as_str().unwrap();
    assert!(
        body.starts_with("Stream.\n\n## Changes\n\n- 2") && body.ends_with(" update_task: brief, flow\n"),
        "{body}"
    );
    assert_eq!((&edited["phase"], &edited["flow"]), (&json!("ready"), &json!("docs")));
    assert_eq!(lead.call("list", json!({})), repo.arc(&["list", "--json"]).json());
    assert_eq!(lead.call("list", json!({"plan": plan}))[0]["status"], "draft");

    let before = repo.arc(&["list", "--json"]).ok();
    for (tool, arguments, reason) in [
        ("show", json!({"id": "TK0009-none"}), "no plan or task `TK0009-none`"),
        ("show", json!({"id": 9}), "id: invalid type"),
        ("add_plan", json!({"slug": "a", "title": "A"}), "missing field `request`"),
        ("add_plan", json!({"slug": "A!", "title": "A", "request": ""}), "`A!` is not a slug"),
        ("update_plan", json!({"plan": plan, "auto": "merge"}), "unknown field `auto`"),
        ("update_plan", json!({"plan": plan}), "pass `title` or `request`"),
        ("update_plan", json!({"plan": plan, "change_record": "Why."}), "only a confirmed plan takes"),
        ("update_task", json!({"task": csv}), "nothing says what to change"),
        ("update_task", json!({"task": csv, "phase": "merged"}), "unknown field `phase`"),
        ("update_task", json!({"task": csv, "title": "New", "after": [docs]}), "makes a cycle"),
        ("update_task", json!({"task": csv, "after": [csv]}), "makes a cycle"),
        ("update_task", json!({"task": csv, "flow": "none"}), "no flow `none`"),
        ("update_task", json!({"task": csv, "brief": "x".repeat(2 << 20)}), "over 1 MiB"),
        ("add_rework", json!({"task": csv, "brief": "Again."}), "only a task in `review`"),
    ] {
        assert_has(lead.refused(tool, arguments), reason);
    }
    assert_has(&lead.send("confirm", json!({"id": plan}))["thrown"], "no tool `confirm`");
    assert_eq!(repo.arc(&["list", "--json"]).ok(), before);
}

#[test]
fn nothing_that_an_agent_writes_into_a_plan_that_merges_by_itself_runs_unconfirmed() {
    let world = world();
    let repo = Repo::new(&world);
    let plan = repo.add_plan("all");
    let reviewed = repo.add_task(&plan, "reviewed", ADD_FILE, &[]);
    let rewritten = repo.add_task(&plan, "rewritten", "RUN: echo owner > mine.txt", &[]);
    let freed = repo.add_task(&plan, "freed", ADD_FILE, &["--after", &reviewed]);
    repo.arc(&["confirm", &plan]).ok();
    repo.start(&reviewed);
    repo.arc(&["auto", &plan, "merge"]).ok();

    let (mut lead, main, brief) = (Client::connect(&repo, &[]), repo.main(), "RUN: echo agent > mine.txt");
    assert_has(
        lead.refused("update_task", json!({"task": reviewed, "brief": brief})),
        "only a task in `todo`",
    );
    assert_has(lead.refused("update_plan", json!({"plan": plan, "title": "New"})), "a change record");
    assert_eq!(lead.call("update_task", json!({"task": freed, "title": "freed"}))["phase"], "ready");
    lead.call("add_task", json!({"plan": plan, "slug": "new", "title": "New", "brief": brief}));
    lead.call("update_task", json!({"task": rewritten, "brief": brief}));
    lead.call("update_task", json!({"task": freed, "after": []}));
    lead.call("add_rework", json!({"task": reviewed, "brief": brief}));
    assert!(repo.pass().starts_with("no transition"));
    assert_eq!(column(&repo.show(&plan)["tasks"], "phase"), json!(vec!["proposed"; 4]));
    assert_eq!(repo.main(), main);

    assert_has(lead.refused("update_task", json!({"task": reviewed, "after": ["TK0009-none"]})), "no task");
    let body = lead.call("update_task", json!({"task": reviewed, "brief": "Less."}))["body"].take();
    assert!(body.as_str().unwrap().starts_with(&format!("Less.\n\n## Rework 2\n\n{brief}\n")), "{body}");

    repo.arc(&["confirm", &rewritten]).ok();
    repo.settle(&rewritten);
    assert_eq!(repo.read("mine.txt"), "agent\n");

    let reopened = lead.call("update_plan", json!({"plan": plan, "change_record": "Wrong way."}));
    assert_eq!((&reopened["status"], &reopened["auto"]), (&json!("draft"), &json!("off")));
    assert_has(reopened["body"].as_str().unwrap(), "Z\n\nWrong way.\n");
}

#[test]
fn the_channel_tells_what_other_processes_did_and_why() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_auto_rework = 0");
    let plan = repo.add_plan("work");
    let task = repo.add_task(&plan, "work", ADD_FILE, &[]);
    let mut lead = Client::connect(&repo, &["--claude-experimental"]);
    assert_eq!(lead.server["capabilities"]["experimental"], json!({"claude/channel": {}}));

    repo.arc(&["confirm", &plan]).ok();
    let meta = json!({"plan": plan, "field": "status", "previous": "draft", "value": "confirmed"});
    assert_eq!(lead.notice(), json!({"content": format!("{plan} status draft -> confirmed"), "meta": meta}));
    repo.start(&task);
    let meta = json!({"task": task, "plan": plan, "state": "review", "phase": "awaiting_human", "previous": "review.verifying"});
    let content = format!("{task} review.verifying -> review.awaiting_human");
    assert_eq!(lead.notice(), json!({"content": content, "meta": meta}));
    repo.arc(&["reject", &task, "--note", "Too\nshort."]).ok();
    assert_eq!(
        lead.notice()["content"],
        format!("{task} review.awaiting_human -> review.rework_pending\nToo short.")
    );
    repo.arc(&["auto", &plan, "run"]).ok();
    assert_eq!(lead.notice()["content"], format!("{plan} paused true -> false"));
    repo.pass();
    assert_has(lead.notice()["content"].as_str().unwrap(), "paused false -> true\nthe plan paused: task");

    // In a paused plan, ready starts nothing.
    assert_eq!(lead.call("add_rework", json!({"task": task, "brief": "Longer."}))["phase"], "ready");
}
