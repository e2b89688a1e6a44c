use std::fs;
use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::model::Item;

const FILES: [&str; 3] = ["tasks/TK0001-a.md", "ledger/tasks/TK0001-a.last.md", "ledger/tasks/TK0001-a.json"];

fn id() -> TaskId {
    "TK0001-a".parse().unwrap()
}

fn set_title(store: &Store, title: &str) {
    let write = store.write(|store| {
        match store.task(&id()) {
            Ok(task) => task.title = title.into(),
            Err(_) => store.add_task(Task::new(id(), "PL0001-a".parse()?, title.into(), "Brief.")),
        }
        Ok(())
    });
    write.unwrap();
}

fn read_all(dir: &Path) -> [Option<Vec<u8>>; 3] {
    FILES.map(|file| fs::read(dir.join(file)).ok())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

    /// A crash stops the file writes at some point; a power cut may also leave written ones empty.
    #[test]
    fn a_commit_survives_whatever_a_crash_leaves_of_its_files(
        earlier_writes in 0..3,
        files_written in 0..=3usize,
        emptied in any::<[bool; 3]>(),
        torn_tail: bool,
    ) {
        let temp = tempfile::tempdir().unwrap();
        let dir = temp.path();
        let store = Store::at(dir.to_owned());
        (0..earlier_writes).for_each(|n| set_title(&store, &format!("old {n}")));
        let before = read_all(dir);
        set_title(&store, "committed");
        let (committed, log) = (read_all(dir), fs::read(store.log_path()).unwrap());

        for (n, file) in FILES.iter().enumerate() {
            match &before[n] {
                _ if n < files_written && !emptied[n] => {}
                _ if n < files_written => fs::write(dir.join(file), "").unwrap(),
                Some(old) => fs::write(dir.join(file), old).unwrap(),
                None => fs::remove_file(dir.join(file)).unwrap(),
            }
        }
        if torn_tail {
            fs::write(store.log_path(), [&log[..], &log[..40]].concat()).unwrap();
        }

        let reopened = Store::at(dir.to_owned());
        let mut events = reopened.events();
        let snapshot = reopened.snapshot().unwrap();
        prop_assert_eq!(&snapshot.task(&id()).unwrap().trusted().unwrap().title, "committed");
        reopened.repair().unwrap();
        prop_assert_eq!(read_all(dir), committed);

        reopened.write(|store| store.task(&id())?.apply(crate::model::Trigger::Cancel)).unwrap();
        prop_assert_eq!(&events.advance().unwrap().unwrap()[0].value, "failed.cancelled");
    }
}

#[test]
fn repair_keeps_a_hand_edit() {
    let temp = tempfile::tempdir().unwrap();
    let store = Store::at(temp.path().to_owned());
    set_title(&store, "written");
    let edited = store.task(&id()).unwrap().render().replace("Brief.", "Edited.");
    fs::write(temp.path().join(FILES[0]), &edited).unwrap();
    fs::remove_file(temp.path().join(FILES[2])).unwrap();

    store.repair().unwrap();
    assert_eq!(fs::read_to_string(temp.path().join(FILES[0])).unwrap(), edited);
    assert_eq!(store.task(&id()).unwrap().condition, Condition::ChangedOutside);
}

#[test]
fn a_reader_beside_a_writer_never_sees_a_half_written_item_even_across_checkpoints() {
    const WRITES: usize = 120;
    let temp = tempfile::tempdir().unwrap();
    let (writer, reader) = (Store::at(temp.path().to_owned()), Store::at(temp.path().to_owned()));
    let title = |n: usize| format!("{n:04}{}", "x".repeat(8000));
    set_title(&writer, &title(0));
    std::thread::scope(|scope| {
        scope.spawn(|| (1..=WRITES).for_each(|n| set_title(&writer, &title(n))));
        let mut newest = title(0);
        while newest != title(WRITES) {
            let seen = reader.snapshot().unwrap().task(&id()).unwrap().trusted().unwrap().title.clone();
            assert!(seen >= newest);
            newest = seen;
        }
    });
    assert!(temp.path().join("ledger/checkpoint").exists());
    assert_eq!(Store::at(temp.path().to_owned()).task(&id()).unwrap().version, 1 + WRITES as u64);
}

#[test]
fn a_large_store_shows_each_hand_edit_in_the_very_next_snapshot() {
    let temp = tempfile::tempdir().unwrap();
    let (store, dir) = (Store::at(temp.path().to_owned()), temp.path().join("tasks"));
    let path = |number: u32| dir.join(format!("TK{number:04}-a.md"));
    let write = |number: u32, title: &str| {
        let (id, plan) = (format!("TK{number:04}-a").parse().unwrap(), "PL0001-a".parse().unwrap());
        fs::write(path(number), Task::new(id, plan, title.into(), "Brief.").render()).unwrap();
    };
    let titled = |title: &str| store.snapshot().unwrap().tasks().filter(|task| task.title == title).count();
    fs::create_dir(&dir).unwrap();
    (1..=300).for_each(|number| write(number, "old"));
    let ids: Vec<ItemId> = (1..=300).map(|number| format!("TK{number:04}-a").parse().unwrap()).collect();
    store.write(|store| ids.iter().try_for_each(|id| store.adopt(id).map(drop))).unwrap();
    (0..3).for_each(|_| assert_eq!(titled("old"), 300));

    write(1, "new");
    assert_eq!(titled("new"), 1);
    write(301, "new");
    assert_eq!(titled("new"), 2);
    fs::remove_file(path(2)).unwrap();
    assert_eq!(titled("old"), 298);

    fs::rename(&dir, temp.path().join("aside")).unwrap();
    fs::create_dir(&dir).unwrap();
    write(3, "new");
    assert_eq!((titled("new"), titled("old")), (1, 0));
}
