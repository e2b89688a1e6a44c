//! The store on disk: its formats, and what a failed or contested write leaves.

use std::collections::BTreeSet;

use hub_core::digest::sha256;
use serde_json::{Value, json};

use super::{ADD_FILE, Repo, assert_has, world};
use crate::support::radian_binary;

#[test]
fn files_are_written_in_their_format_and_vouched_for() {
    let world = world();
    let repo = Repo::new(&world);
    let plan = repo
        .arc_with_input(&["add", "plan", "--slug", "export", "--title", "Export: \"all\""], "Export.")
        .ok();
    let first = repo.add_task(&plan, "csv", "Add CSV.", &[]);
    let second =
        repo.add_task(&plan, "docs", "Document it.", &["--after", &first, "--allow-noop", "--stage", "ci"]);

    let plan_text = "---\nschema_version: 1\nid: PL0001-export\ntitle: \"Export: \\\"all\\\"\"\nstatus: draft\n\
        auto: off\ntasks:\n  - TK0001-csv\n  - TK0002-docs\n---\n\nExport.\n\n## Change records\n";
    let task_text = "---\nschema_version: 1\nid: TK0002-docs\nplan: PL0001-export\ntitle: docs\nstate: todo\n\
        phase: ready\nafter:\n  - TK0001-csv\nattempt: 0\nallow_noop: true\nextra_stages:\n  - ci\n---\n\nDocument it.\n";
    for (item, text, version) in
        [(format!("plans/{plan}"), plan_text, 3), (format!("tasks/{second}"), task_text, 1)]
    {
        let read = |path: String| world.read(repo.store(&path));
        assert_eq!([read(format!("{item}.md")), read(format!("ledger/{item}.last.md"))], [text, text]);
        let entry: Value = serde_json::from_str(&read(format!("ledger/{item}.json"))).unwrap();
        assert_eq!(entry, json!({"state_version": version, "sha256": sha256(text)}));
    }
}

#[test]
fn a_store_that_another_program_wrote_opens_whole_and_goes_on() {
    let world = world();
    let repo = Repo::new(&world);
    std::fs::remove_dir_all(repo.store("")).unwrap();
    repo.write(
        ".radian/arc/config.toml",
        "schema_version = 1\n[repository]\nremote = 'origin'\n[ids]\nplan_prefix = 'P'\ntask_prefix = 'T'\n\
         [worker]\nexec_args = ['--model', 'x']\n[gate.review]\nconcurrency = 2\ntimeout_secs = 60\n",
    );
    let vouch = |item: &str, fields: String| {
        let text = format!("---\nschema_version: 1\nid: {}\n{fields}", item.split_once('/').unwrap().1);
        world.write(repo.store(&format!("{item}.md")), &text);
        world.write(repo.store(&format!("ledger/{item}.last.md")), &text);
        let entry = json!({"state_version": 7, "sha256": sha256(&text)});
        world.write(repo.store(&format!("ledger/{item}.json")), entry.to_string());
    };
    let (sha, token) = (repo.main(), "0".repeat(32));
    vouch(
        "plans/P0004-old",
        "# A comment\ntitle: >\n  Folded\n  title\nstatus: confirmed\nauto: 'off'\npriority: P1\nmax_cost_usd: 20\n\
         tasks: [T0011-done, T0012-gone, T0013-next]\n---\nThe request.\n"
            .into(),
    );
    vouch(
        "tasks/T0011-done",
        format!(
            "plan: P0004-old\ntitle: Done\nstate: done\nphase: merged\nafter: []\nattempt: 2\n\
             attempt_id: T0011-done-2\ntoken: {token}\ncost_usd: 0.5\ntotal_cost_usd: 1.25\nauto_rework: 1\n\
             followup_pending: true\npending_hooks: [after_merge]\npending_hook_states: [after_merge=done.merged]\n\
             merged_sha: {sha}\nextra_stages: [review]\nbase_sha: {sha}\nhead_sha: {sha}\n---\n\nOld.\n"
        ),
    );
    vouch(
        "tasks/T0013-next",
        format!(
            "plan: P0004-old\ntitle: \"Next: up\"\nstate: todo\nphase: proposed\nafter:\n  - T0011-done\n\
             supersedes: T0012-gone\nreview_fix_level: minor\nmax_attempts: 5\n---\n\n{ADD_FILE}\n"
        ),
    );

    let listed = repo.arc(&["list", "--all"]);
    assert_has(&listed.stderr, "config.toml:8: worker.exec_args: this setting is ignored");
    let expected = "P0004-old  confirmed  auto: off  priority: P1  1/2 merged  total_cost_usd: 1.25  Folded title\n  \
        T0011-done  done.merged  attempt 2  Done\n  T0013-next  todo.proposed  attempt 0  Next: up";
    assert_eq!(listed.ok(), expected);
    assert_eq!(repo.arc(&["confirm", "T0013-next"]).ok(), "T0013-next todo.ready");
    assert_has(world.read(repo.store("ledger/tasks/T0013-next.json")), "\"state_version\": 8");
    repo.start("T0013-next");
    assert_eq!(repo.merge("T0013-next"), repo.main());
    assert_eq!(repo.task("new", ADD_FILE), "T0014-new");
}

#[test]
fn writers_at_the_same_moment_each_get_a_number_and_none_is_used_again() {
    let world = world();
    let repo = Repo::new(&world);
    let ids = repo.shell("for n in 1 2 3 4 5 6 7 8; do radian arc do same --auto off & done; wait").ok();
    assert_eq!(BTreeSet::from_iter(ids.lines()).len(), 8);
    std::fs::remove_file(repo.store("tasks/TK0008-same.md")).unwrap();
    assert_eq!(repo.task("same", ADD_FILE), "TK0009-same");
}

#[test]
fn a_write_that_fails_says_so_and_changes_nothing() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", ADD_FILE);
    let (listed, log) = (repo.arc(&["list", "--json"]).ok(), world.read(repo.store("ledger/changes.jsonl")));
    // The limit, in blocks of 512 bytes, falls within the next line of the log.
    let limited =
        |command: &str| repo.shell(&format!("ulimit -f {}; radian arc {command}", log.len() / 512 + 1));
    for command in ["do second".to_owned(), format!("reject {task} --note Never")] {
        assert_has(limited(&command).fails(1), "changes.jsonl, so nothing changed");
        assert_eq!(repo.arc(&["list", "--json"]).ok(), listed);
    }

    repo.check_with(&["false"]);
    repo.arc(&["merge", &task]).ok();
    assert_has(repo.text(&task, "rework_reason"), "integration: command_failed");
}

#[test]
fn a_hub_whose_writes_fail_mid_turn_says_so_and_the_next_one_has_everything() {
    let world = world();
    let repo = Repo::new(&world);
    let earlier = repo.verified("earlier", "RUN: touch earlier.txt\nSAY: All done.");
    let task = repo.queue("one", "RUN: echo $ARC_ATTEMPT >> new.txt\nFLOOD: 100", "run");
    let mut limited = world.hub_by(|| {
        let mut shell = world.command("sh");
        shell.args(["-c", "ulimit -f 64; exec \"$0\" hub"]).arg(radian_binary());
        shell
    });
    assert_has(limited.stdout.wait_for("-> todo.retry_wait"), "File too large");
    drop(limited);

    let hub = world.hub();
    assert_eq!(hub.get(&repo.url(&format!("{earlier}/report"))).json()["text"], "All done.");
    assert_has(hub.get(&repo.url(&format!("{task}/conversation"))).json(), "new.txt");
    repo.start(&task);
    repo.merge(&task);
    assert_eq!(repo.read("new.txt"), format!("{task}-1\n{task}-2\n"));
}
