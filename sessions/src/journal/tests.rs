use std::fs;

use hub_core::Home;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::record::{HostNotice, SessionCreated};
use super::*;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn new_journal() -> (tempfile::TempDir, SessionsDir, Writer) {
    let temp = tempfile::tempdir().unwrap();
    let dir = SessionsDir::new(&Home::at(temp.path()), Some(temp.path().to_owned()));
    let created = SessionCreated { workspace: "/w".into(), config_snapshot: serde_json::json!({}) };
    let writer = Writer::create(&dir, "s1".parse().unwrap(), created).unwrap();
    (temp, dir, writer)
}

fn three_lines() -> (tempfile::TempDir, std::path::PathBuf, String) {
    let (temp, _, mut writer) = new_journal();
    writer.append_message(Message::User { content: vec![Part::text("é")], meta: None }).unwrap();
    writer.append(&HostNotice { text: "n".into() }.into()).unwrap();
    let path = writer.path().to_owned();
    drop(writer);
    (temp, path.clone(), fs::read_to_string(path).unwrap())
}

fn names(path: &std::path::Path) -> hub_core::Result<Vec<&'static str>> {
    let mut reader = Reader::open(path)?;
    std::iter::from_fn(|| reader.next_line().map(|line| line.map(|line| line.record.name())).transpose())
        .collect()
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_journal_cut_anywhere_keeps_its_whole_lines_and_can_go_on(cut in any::<prop::sample::Index>()) {
        let (_temp, path, text) = three_lines();
        let first_line = text.find('\n').unwrap() + 1;
        let kept = &text.as_bytes()[..first_line + cut.index(text.len() - first_line + 1)];
        fs::write(&path, kept).unwrap();
        let whole_lines = kept.iter().filter(|&&byte| byte == b'\n').count();
        prop_assert_eq!(names(&path).unwrap().len(), whole_lines);

        let mut writer = Writer::resume(&path, "s1".parse().unwrap(), drop).unwrap();
        writer.append_message(Message::User { content: Vec::new(), meta: None }).unwrap();
        drop(writer);
        prop_assert_eq!(names(&path).unwrap().len(), whole_lines + 1);
    }
}

#[test]
fn damage_is_named_with_its_line_and_an_unknown_record_matters_only_if_critical() {
    let (_temp, path, text) = three_lines();
    let read = |from: &str, to: &str| {
        fs::write(&path, text.replace(from, to)).unwrap();
        names(&path).map_err(|error| error.to_string().split_once(".jsonl:").unwrap().1.to_owned())
    };
    assert_eq!(read("HostNotice", "Later").unwrap()[2], "Unknown");
    assert!(read("MessageAppended", "Later").unwrap_err().starts_with("2: this radian does not know"));
    assert_eq!(read("\"seq\":2", "\"seq\":3").unwrap_err(), "3: seq is 3, not 2");
    assert_eq!(read("\"index\":0", "\"index\":1").unwrap_err(), "2: the message index is 1, not 0");
    assert!(read("\"s1\",\"seq\":1", "\"s2\",\"seq\":1").unwrap_err().starts_with("2: the session id"));
}

#[test]
fn a_journal_has_one_writer() {
    let (_temp, _, writer) = new_journal();
    let second = Writer::resume(writer.path(), writer.id().clone(), drop);
    assert_eq!(second.err().unwrap().kind(), hub_core::ErrorKind::Busy);
}
