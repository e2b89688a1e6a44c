//! What a task changed, before, during and after its merge.

use std::fs;

use serde_json::{Value, json};

use super::{SMALL_CHANGE, eventually, machine, reviewable};

fn change(path: &str, added: u32, removed: u32) -> Value {
    json!({"path": path, "added": added, "removed": removed})
}

#[test]
fn each_file_is_counted_and_has_a_diff_of_its_own() {
    let world = machine();
    let project = world.project("app", &[("src/old.txt", "one\ntwo\n"), ("gone.txt", "bye\n")]);
    let brief = "RUN: rm gone.txt; (echo one; echo 2; echo 3) > src/old.txt; head -c 9 /dev/zero > zeros.bin
RUN: echo odd > 'src/100% é?#.txt'; echo star > '*.txt'";
    let task = reviewable(&project, "work", brief);
    let hub = world.hub();
    let get = |rest: &str| hub.get(&project.url(&format!("{task}/diff{rest}")));

    let expected = [
        change("*.txt", 1, 0),
        change("gone.txt", 0, 1),
        change("src/100% é?#.txt", 1, 0),
        change("src/old.txt", 2, 1),
        change("zeros.bin", 0, 0),
    ];
    assert_eq!(get("").json(), json!(expected));
    let diffs = [
        ("src%2Fold.txt", "src/old.txt", " one\n-two\n+2\n+3\n"),
        ("src/old.txt", "src/old.txt", " one\n-two\n+2\n+3\n"),
        ("src%2F100%25%20%C3%A9%3F%23.txt", "src/100% é?#.txt", "+odd\n"),
        ("%2A.txt", "*.txt", "+star\n"),
        ("zeros.bin", "zeros.bin", " differ\n"),
    ];
    for (encoded, path, ending) in diffs {
        let diff = get(&format!("/{encoded}")).json();
        assert_eq!((&diff["path"], &diff["truncated"]), (&json!(path), &json!(false)));
        let text = diff["text"].as_str().unwrap();
        assert!(text.matches("diff --git").count() == 1 && text.ends_with(ending), "{text}");
    }
    for other in ["README.md", "src", "..%2F..%2Fetc%2Fpasswd", "--stat"] {
        get(&format!("/{other}")).expect(404);
    }
}

#[test]
fn a_long_diff_is_cut_at_256_kib_between_two_characters() {
    const LIMIT: usize = 262_144;
    let world = machine();
    let project = world.project("app", &[]);
    let brief = "RUN: seq 100000 > ascii; for pad in a ab abc; do (printf $pad; yes € | head -n 100000 | paste -sd '' -) > wide-${#pad}; done";
    let task = reviewable(&project, "work", brief);
    let hub = world.hub();

    for (file, slack) in [("ascii", 0), ("wide-1", 2), ("wide-2", 2), ("wide-3", 2)] {
        let diff = hub.get(&project.url(&format!("{task}/diff/{file}"))).json();
        let text = diff["text"].as_str().unwrap();
        assert_eq!(diff["truncated"], true);
        assert!((LIMIT - slack..=LIMIT).contains(&text.len()), "{file}: {}", text.len());
        assert!(!text.contains(char::REPLACEMENT_CHARACTER), "{file}");
    }
}

#[test]
fn a_running_task_shows_its_working_tree_with_untracked_files() {
    let world = machine();
    let project = world.project("app", &[(".gitignore", "ignored\n")]);
    let hub = world.hub();
    let brief = "RUN: echo a > committed; git add .; git commit -qm a; echo b >> README.md; echo c | tee untracked ignored
SAY: Halfway.\nRUN: true\nWAIT:";
    let task = project.queue("work", brief, "run");
    let get = |rest: &str| hub.get(&project.url(&format!("{task}/{rest}")));
    eventually("the conversation showed the running agent's words", || {
        get("conversation").body.contains(r#""text":"Halfway.""#)
    });

    let expected = json!([change("README.md", 1, 0), change("committed", 1, 0), change("untracked", 1, 0)]);
    assert_eq!(get("diff").json(), expected);
    assert!(get("diff/untracked").json()["text"].as_str().unwrap().ends_with("+c\n"));
    hub.post(&project.url(&format!("{task}/cancel")), "").json();
}

#[test]
fn a_task_shows_only_its_own_change_however_the_target_moves() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", SMALL_CHANGE);
    let hub = world.hub();
    let commit = |file: &str| {
        world.write(project.dir.join(file), "mine\n");
        project.git(&["add", file]);
        project.git(&["commit", "--quiet", "--message", file]);
    };
    let get = |rest: &str| hub.get(&project.url(&format!("{task}/diff{rest}"))).json();

    commit("before.txt");
    assert_eq!(get(""), json!([change("hello.txt", 1, 0)]));
    project.arc(&["merge", &task]).ok();
    commit("after.txt");
    assert_eq!(get(""), json!([change("hello.txt", 1, 0)]));
    assert!(get("/hello.txt")["text"].as_str().unwrap().ends_with("+hello\n"));
}

#[test]
fn a_diff_that_git_cannot_produce_is_404() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", SMALL_CHANGE);
    fs::remove_dir_all(project.dir.join(".git/objects")).unwrap();
    assert!(
        world.hub().get(&project.url(&format!("{task}/diff/hello.txt"))).expect(404)["error"].is_string()
    );
}
