//! A transcript in pages.

use serde_json::{Value, json};

use super::{Chat, Journal, column, list, refused};
use crate::support::World;

impl Chat<'_> {
    #[track_caller]
    pub(super) fn page(&self, query: &str) -> Value {
        self.hub.get(&self.api(&format!("transcript?{query}"))).json()
    }

    /// Every entry, read backwards in pages.
    fn entries_by_pages(&self, limit: usize) -> Vec<Value> {
        let mut blocks = list(self.page(&format!("limit={limit}"))["blocks"].take());
        while let Some(before @ 1..) = blocks[0]["index"].as_u64() {
            blocks.splice(..0, list(self.page(&format!("limit={limit}&before={before}"))["blocks"].take()));
        }
        blocks.into_iter().flat_map(|mut block| list(block["entries"].take())).collect()
    }
}

#[test]
fn pages_of_any_size_add_up_to_the_transcript() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let hub = world.hub();
    let chat = hub.chat("s1");
    assert_eq!(chat.page(""), json!({ "blocks": [], "total": 0, "cursor": journal.len() }));

    for turn in 0..20 {
        journal.user(&format!("turn {turn}")).start_turn().call("a", "shell", json!({ "command": "ls" }));
        journal.call("b", "glob", json!({ "pattern": "*" })).result("b", "found").streamed("do");
        // The index catches up in the middle of a reply too.
        assert_eq!(chat.page("limit=1")["blocks"][0]["entries"][0]["text"], "do");
        journal.streamed("ne").assistant("done").result("a", "listed").finish_turn();
    }

    let newest = chat.page("");
    assert_eq!((&newest["total"], &newest["cursor"]), (&json!(120), &json!(journal.len())));
    assert_eq!(column(&newest["blocks"], "index"), Value::from_iter(70..120));
    assert_eq!(chat.page("before=9999"), newest);
    assert_eq!(chat.page("before=0")["blocks"], json!([]));
    for limit in [5, 17, 1000] {
        assert_eq!(chat.entries_by_pages(limit), chat.entries(), "{limit}");
    }
    for query in ["limit=0", "limit=1001", "limit=x", "before=-1"] {
        refused(hub.get(&chat.api(&format!("transcript?{query}"))), 400);
    }
}

#[test]
fn a_page_of_huge_blocks_has_fewer_of_them() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    for text in ["old", "large", "new"] {
        // Blanks make the line long, and are quick to read.
        journal.write(&" ".repeat(if text == "large" { 9 << 20 } else { 1 << 19 })).user(text);
    }
    let hub = world.hub();
    let chat = hub.chat("s1");

    assert_eq!(column(&chat.page("")["blocks"], "index"), json!([1, 2]));
    assert_eq!(chat.entries_by_pages(50), chat.entries());
}

#[test]
fn pages_forget_a_history_that_was_replaced() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let hub = world.hub();
    let chat = hub.chat("s1");
    for _ in 0..40 {
        journal.user("old");
    }
    assert_eq!(chat.page("")["total"], 40);

    // The replacement ends with a call that is still open when the index reads it.
    let revision = json!({ "revision": 1, "len": 1 });
    journal.add("TranscriptReplaced", revision.clone()).index = 0;
    journal.call("a", "shell", json!({ "command": "ls" })).add("TranscriptReplacementCommitted", revision);
    assert_eq!(chat.page("")["total"], 2);
    journal.result("a", "listed");
    for _ in 0..40 {
        journal.user("new");
    }
    assert_eq!(chat.entries_by_pages(5), chat.entries());
}
