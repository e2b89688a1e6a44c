use proptest::prelude::*;

use super::*;
use crate::journal::record::*;
use crate::journal::tests::{new_journal, seeded};
use crate::journal::{Message, Part, ToolCall, ToolResult, Writer};
use crate::transcript::Speaker;

/// Plays one move of a made-up session. Any order of them is a journal that can be read.
fn play(writer: &mut Writer, step: usize, choice: u8) {
    let (text, call_id) = (format!("w{step} "), format!("c{}", step % 3));
    let reply = |tool_calls| Message::Assistant {
        content: vec![Part::text(&text)],
        reasoning: vec![],
        tool_calls,
        interrupted: false,
    };
    let user = Message::User { content: vec![Part::text(&text)], meta: None };
    match choice {
        0 => writer.append(&TurnStarted { turn_id: 1.into() }.into()).unwrap(),
        1 => writer.append(&TurnFailed { turn_id: 1.into(), message: text }.into()).unwrap(),
        2 | 3 => writer.append(&TextStreamed { speaker: Speaker::Assistant, text }.into()).unwrap(),
        4 => writer.append(&ToolCallUpdated { call_id, call: None, output: text }.into()).unwrap(),
        5 => drop(writer.append_message(reply(vec![ToolCall { id: call_id, ..ToolCall::default() }]))),
        6..=8 => {
            drop(writer.append_message(Message::Tool { result: ToolResult::error(&call_id, "x", &text) }))
        }
        9..=11 => drop(writer.append_message(reply(vec![]))),
        _ => drop(writer.append_message(user)),
    }
    writer.flush().unwrap();
}

fn all_blocks(journal: &Path) -> Vec<Block> {
    let (mut follower, mut blocks) = (Follower::open(journal, Mark::default()).unwrap(), Vec::new());
    follower.read_to(u64::MAX).unwrap();
    follower.take_changes().into_iter().for_each(|change| change.apply_to(&mut blocks, 0));
    blocks
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn pages_and_a_stream_from_any_cursor_add_up_to_the_whole_transcript(
        moves in prop::collection::vec(0..14_u8, 1..120),
        cut in any::<prop::sample::Index>(),
        limit in 1..30_u64,
    ) {
        let (_temp, dir, mut writer) = new_journal();
        let (catalog, id, cut) = (Catalog::new(dir), writer.id().clone(), cut.index(moves.len()));
        moves.iter().enumerate().take(cut).for_each(|(step, &choice)| play(&mut writer, step, choice));
        let Page { blocks: mut followed, cursor, .. } = catalog.page(&id, None, u64::MAX).unwrap();
        moves.iter().enumerate().skip(cut).for_each(|(step, &choice)| play(&mut writer, step, choice));
        let whole = all_blocks(writer.path());

        let mut follower = catalog.follower_at(&id, Some(cursor)).unwrap();
        while follower.read_line(|_| {}).unwrap() {
            follower.take_changes().into_iter().for_each(|change| change.apply_to(&mut followed, 0));
        }
        prop_assert_eq!(&followed, &whole);

        let mut paged = catalog.page(&id, None, limit).unwrap().blocks;
        while let Some(first) = paged.first().map(|block| block.index).filter(|&first| first > 0) {
            paged.splice(..0, catalog.page(&id, Some(first), limit).unwrap().blocks);
        }
        prop_assert_eq!(paged, whole);
    }
}

#[test]
fn a_damaged_index_is_made_again() {
    let (temp, dir, mut writer) = new_journal();
    play(&mut writer, 7, 13);
    std::fs::write(temp.path().join("index.db"), [b'x'; 5000]).unwrap();
    let sessions = Catalog::new(dir).sessions_in(Path::new("/w")).unwrap();
    assert_eq!((sessions[0].title.as_deref(), sessions[0].messages), (Some("w7"), 1));
}

#[test]
fn among_many_journals_each_change_shows_in_the_very_next_listing() {
    let (temp, dir, mut writer) = new_journal();
    let copy = |number: u32| temp.path().join(format!("c{number}.jsonl"));
    for number in 0..MANY_JOURNALS as u32 {
        std::fs::copy(writer.path(), copy(number)).unwrap();
    }
    let catalog = Catalog::new(dir);
    let listed = || catalog.sessions_in(Path::new("/w")).unwrap();
    (0..3).for_each(|_| assert_eq!(listed().len(), MANY_JOURNALS + 1));

    play(&mut writer, 7, 13);
    assert_eq!(listed()[0].title.as_deref(), Some("w7"));
    std::fs::remove_file(copy(0)).unwrap();
    assert_eq!(listed().len(), MANY_JOURNALS);
    std::fs::copy(writer.path(), copy(9999)).unwrap();
    assert_eq!(listed().len(), MANY_JOURNALS + 1);
}
