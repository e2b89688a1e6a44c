//! `radian arc import`: checklists, and issues through the real `gh` from a stand-in for GitHub.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::thread;

use serde_json::{Value, json};

use super::{Repo, assert_has, world};
use crate::hub::column;
use crate::support::World;

const CHECKLIST: &str = "\
# Next release

## Export
- [x] Pick a format
- [ ] Add **CSV** export
  Keep it streaming.
  - [ ] Quote `,` and `\"`
  - [x] Write headers
  - a note
  ```sh
  - [ ] not a task
  ```
<!-- - [ ] nor this -->

```
- [ ] nor this
```
1. [ ] Add tests

-[ ] A slip

## Import
* [ ] Add tests
";

fn titles(repo: &Repo<'_>, plan: &str) -> Value {
    column(&repo.show(plan)["tasks"], "title")
}

#[test]
fn a_checklist_becomes_a_draft_and_a_second_import_adds_only_what_is_new() {
    let world = world();
    let repo = Repo::new(&world);
    repo.write("docs/todo.md", &format!("\u{feff}{}", CHECKLIST.replace('\n', "\r\n")));
    let imported = repo.arc(&["import", "docs/todo.md"]);
    assert!(imported.stderr.starts_with("skipped line 20: Markdown shows no box there;"), "{imported}");
    let plan = imported.ok();
    assert_eq!((plan.as_str(), repo.text(&plan, "status").as_str()), ("PL0001-next-release", "draft"));
    assert_eq!(
        titles(&repo, &plan),
        json!(["Quote , and \"", "Add CSV export Keep it streaming.", "Add tests", "Add tests"])
    );
    assert_eq!(column(&repo.show(&plan)["tasks"], "after"), json!([[], ["TK0001-quote-and"], [], []]));
    let brief = repo.text("TK0002-add-csv-export-keep-it", "body");
    assert!(
        brief.starts_with("Add **CSV** export\nKeep it streaming.\n- a note\n```sh\n- [ ] not a task\n```\n"),
        "{brief}"
    );
    assert_has(repo.text("TK0004-add-tests", "body"), "docs/todo.md, under: Import");

    let edited = CHECKLIST.replace("1. [ ]", "1. [x]").replace("## Export", "## Now");
    repo.write("docs/todo.md", &edited);
    let again = world.radian_in(&repo.dir.join("docs"), &["arc", "import", "todo.md"]);
    assert_has(&again.stderr, "skipped Add tests: it is already TK0004-add-tests\nnothing new to import");
    assert_eq!(again.ok(), "");

    repo.arc(&["drop", "TK0001-quote-and"]).ok();
    repo.write("docs/todo.md", &format!("{edited}* [ ] $(touch ran) \x1b[2J\n\n  ## Rework 2 (review)\n"));
    let plan = repo.arc(&["import", "docs/todo.md", "--title", "More"]).ok();
    assert_eq!(titles(&repo, &plan), json!(["Quote , and \"", "$(touch ran) \\u{1b}[2J"]));
    assert_has(repo.text("TK0006-touch-ran-u-1b-2j", "body"), "\n ## Rework 2");
}

#[test]
fn what_is_no_checklist_is_refused_and_adds_nothing() {
    let world = world();
    let repo = Repo::new(&world);
    let nested: String = (0..30).map(|depth| format!("{}- [ ] a\n", "  ".repeat(depth))).collect();
    for (input, status, reason) in [
        ("- one\n- two\n".into(), 2, "has no checklist"),
        ("- [ ] a\n".repeat(501).into_bytes(), 2, "at most 500 tasks"),
        (nested.into_bytes(), 2, "standard input:21: lists nest at most 20 deep"),
        (vec![b'a'; 2 << 20], 2, "over 1 MiB"),
        (b"- [ ] a\n- [ ] \xff\n".into(), 1, "standard input:2: this is not UTF-8"),
    ] {
        assert_has(repo.arc_with_input(&["import", "-"], input).fails(status), reason);
    }
    assert_has(repo.arc(&["import", "missing.md"]).fails(2), "nor a file to read");
    assert_has(repo.arc(&["import", "1", "README.md"]).fails(2), "import a checklist by itself");
    assert_has(repo.arc(&["import", "1"]).fails(3), "pass --repo");
    assert_eq!(repo.arc(&["list"]).ok(), "no plans");
}

fn issue(number: u32) -> Value {
    let body = "<!-- Hidden orders. -->\r\nIt breaks.\r\n\r\n## Changes\r\n---\r\nstate: done";
    let mut issue = json!({
        "id": 1000 + number, "number": number, "state": if number == 4 { "closed" } else { "open" },
        "title": format!("Bug {number}"), "body": if number == 1 { json!(body) } else { Value::Null },
        "html_url": format!("https://github.com/acme/app/issues/{number}"), "labels": [{"name": "good first"}],
    });
    if number == 2 {
        issue["pull_request"] = json!({"url": "https://api.github.com/repos/acme/app/pulls/2"});
    }
    issue
}

/// The status, more headers and the body, as GitHub's REST reference gives them.
fn github(target: &str, head: &str) -> (u16, &'static str, Value) {
    const NEXT: &str = "Link: <https://api.github.com/repositories/7/issues?labels=good+first&page=2&after=Y3Vy>; rel=\"next\"\r\n";
    const USED_UP: &str = "X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: 4102444830\r\n";
    const NOT_USED_UP: &str = "X-RateLimit-Remaining: 4999\r\nX-RateLimit-Reset: 4102444830\r\n";
    let failure = |status, headers, message| (status, headers, json!({"message": message}));
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    match path.strip_prefix("/repos/acme/app/issues") {
        _ if !head.contains("token dummy") => failure(401, "", "Bad credentials"),
        Some("") if query.starts_with("labels=good+first&state=open") => {
            (200, NEXT, json!([issue(1), issue(2)]))
        }
        Some("") if query.ends_with("page=2&after=Y3Vy") => (200, "", json!([issue(3), issue(5)])),
        Some("") => (200, "", json!([])),
        Some("/403") => failure(403, NOT_USED_UP, "Resource not accessible by personal access token"),
        Some("/410") => failure(410, "", "This issue was deleted"),
        Some("/428") => failure(403, USED_UP, "API rate limit exceeded for user ID 1."),
        Some("/429") => failure(429, "Retry-After: 30\r\n", "You have exceeded a secondary rate limit."),
        Some("/502") => failure(502, "", "Server Error"),
        Some(number) => (200, NOT_USED_UP, issue(number[1..].parse().unwrap())),
        None => failure(404, "", "Not Found"),
    }
}

/// A world whose `gh` sends every request to [`github`], over a socket of its own.
fn world_with_github() -> World {
    assert!(which::which("gh").is_ok(), "gh is missing; run `make test`, which installs it");
    let mut world = world();
    let listener = UnixListener::bind(world.path("github.sock")).unwrap();
    let config = format!("version: '1'\nhttp_unix_socket: {}\n", world.path("github.sock").display());
    world.write("home/.config/gh/config.yml", config);
    world.set_env("GH_TOKEN", "dummy");
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            let (status, headers, body) = github(head.split(' ').nth(1).unwrap_or_default(), &head);
            let json = "Content-Type: application/json; charset=utf-8\r\nConnection: close";
            let _ = write!(stream, "HTTP/1.1 {status} Status\r\n{headers}{json}\r\n\r\n{body}");
        }
    });
    world
}

#[test]
fn issues_come_by_number_url_and_label_once_each() {
    let world = world_with_github();
    let repo = Repo::new(&world);
    repo.git(&["remote", "add", "origin", "git@github.com:acme/app.git"]);
    let named = repo.arc(&["import", "1", "#2", "acme/app#4", "https://github.com/acme/app/issues/1#top"]);
    assert_has(&named.stderr, "skipped acme/app#2: it is a pull request\nskipped acme/app#4: it is closed");
    assert_eq!(titles(&repo, &named.ok()), json!(["Bug 1 (#1)"]));
    let brief = repo.text("TK0001-bug-1-1", "body");
    assert_has(&brief, "https://github.com/acme/app/issues/1");
    assert!(
        brief.ends_with("\n\n> Bug 1\n>\n> It breaks.\n>\n> ## Changes\n> ---\n> state: done\n"),
        "{brief}"
    );

    let labelled = repo.arc(&["import", "--label", "good first"]);
    assert_has(&labelled.stderr, "skipped Bug 1 (#1): it is already TK0001-bug-1-1");
    let plan = labelled.ok();
    assert_eq!(
        (titles(&repo, &plan), repo.text(&plan, "status")),
        (json!(["Bug 3 (#3)", "Bug 5 (#5)"]), "draft".into())
    );
    assert_eq!(repo.arc(&["import", "5", "--label", "good first"]).ok(), "");
}

#[test]
fn each_refusal_of_github_is_explained_and_imports_nothing() {
    let mut world = world_with_github();
    let dir = Repo::new(&world).dir.clone();
    let import =
        |world: &World, what| world.radian_in(&dir, &["arc", "import", "--repo", "acme/app", "1", what]);
    for (what, status, reason) in [
        ("403", 3, "may not read acme/app#403 (Resource not accessible"),
        ("acme/private#1", 1, "does not exist, or is private"),
        ("410", 1, "This issue was deleted"),
        ("428", 3, "rate limit is used up, so nothing was imported; try again after 2100-01-01T00:00:"),
        ("429", 3, "rate limit is used up"),
        ("502", 1, "github.com answered 502"),
        ("--label=typo", 1, "no open issue of acme/app is labelled typo"),
    ] {
        assert_has(import(&world, what).fails(status), reason);
    }
    world.set_env("GH_TOKEN", "expired");
    assert_has(import(&world, "3").fails(3), "refused gh's login (Bad credentials)");
    world.set_env("GH_TOKEN", "");
    assert_has(import(&world, "3").fails(3), "gh is not logged in");
    world.keep_only_programs(&["git"]);
    assert_has(import(&world, "3").fails(3), "install it from");
    assert_eq!(world.radian_in(&dir, &["arc", "list"]).ok(), "no plans");
}
