//! What an agent is sent: a message's parts, and the conversation that it has missed.

use std::collections::VecDeque;
use std::path::Path;

use hub_core::Result;
use hub_core::text::shorten;
use serde_json::Value;

use super::recorder::Recorder;
use crate::acp::{Abilities, Call};
use crate::journal::{Annotations, Message, Part, Reader, Record};
use crate::transcript::{call_text, shown_parts};

/// About 50,000 tokens, which leaves any model room to work.
const MAX_RECAP_BYTES: usize = 200_000;
const MAX_MESSAGE_CHARS: usize = 20_000;
const MAX_TOOL_CHARS: usize = 500;

pub(super) fn blocks(parts: &[Part], abilities: Abilities, recorder: &mut Recorder) -> Vec<Value> {
    let block = |part: &Part| match part {
        Part::Text { text, annotations: Some(Annotations::Attachment { path }) } => {
            Call::text_block(&format!("<file name={path:?}>\n{text}\n</file>"))
        }
        Part::Image { mime_type, data, .. } if abilities.images => Call::image_block(mime_type, data),
        part => Call::text_block(&shown_parts(std::slice::from_ref(part)).0),
    };
    if !abilities.images && parts.iter().any(|part| matches!(part, Part::Image { .. })) {
        recorder.notice("this agent takes no images, so it was only told that there are some");
    }
    if parts.is_empty() { vec![Call::text_block("")] } else { parts.iter().map(block).collect() }
}

/// The newest of the messages before the one at `end`, quoted.
pub(super) fn recap(journal: &Path, end: u64) -> Result<String> {
    let (mut reader, mut kept, mut bytes, mut left_out) = (Reader::open(journal)?, VecDeque::new(), 0, 0);
    while reader.position().messages < end
        && let Some(line) = reader.next_line()?
    {
        let Record::MessageAppended(appended) = line.record else { continue };
        let quoted = quote(&appended.message);
        bytes += quoted.len();
        kept.push_back(quoted);
        while bytes > MAX_RECAP_BYTES {
            bytes -= kept.pop_front().map_or(0, |oldest| oldest.len());
            left_out += 1;
        }
    }
    let gap =
        if left_out > 0 { format!("[{left_out} earlier messages are left out]\n") } else { String::new() };
    Ok(format!(
        "You are taking over a conversation. It is quoted here for context only; the message to answer follows it.\n\
         <earlier-conversation>\n{gap}{}</earlier-conversation>\n",
        kept.into_iter().collect::<String>()
    ))
}

fn quote(message: &Message) -> String {
    let section = |who: &str, text: &str, max_chars| match text {
        "" => String::new(),
        _ => shorten(text, max_chars).lines().fold(format!("{who}:\n"), |all, line| all + "> " + line + "\n"),
    };
    match message {
        Message::User { content, .. } => section("User", &shown_parts(content).0, MAX_MESSAGE_CHARS),
        Message::Assistant { content, tool_calls, .. } => {
            let calls = tool_calls.iter().map(|call| section("Tool call", &call_text(call), MAX_TOOL_CHARS));
            section("Assistant", &shown_parts(content).0, MAX_MESSAGE_CHARS) + &calls.collect::<String>()
        }
        Message::Tool { result } => section("Tool result", &shown_parts(&result.content).0, MAX_TOOL_CHARS),
        Message::Unknown(_) => String::new(),
    }
}
