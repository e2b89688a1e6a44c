//! Maps a journal's records into the transcript's events.

use super::{Compaction, Entry, EntryKind, Event, Image, Recorded};
use crate::journal::record::TurnOutcome;
use crate::journal::{Annotations, Message, Meta, Part, Record};

pub(super) fn event(record: Record) -> Option<Event> {
    let recorded = match record {
        Record::TextStreamed(piece) => Recorded::Streamed { speaker: piece.speaker, text: piece.text },
        Record::MessageAppended(appended) => match appended.message {
            Message::User { content, meta } => Recorded::Whole(Box::new(user_entry(&content, meta))),
            Message::Assistant { content, reasoning, tool_calls, interrupted } => Recorded::Reply {
                reasoning: shown_parts(&reasoning).0,
                text: shown_parts(&content).0,
                interrupted,
                calls: tool_calls,
            },
            Message::Tool { result } => Recorded::Result(result),
            Message::Unknown(_) => return None,
        },
        Record::ToolExecutionStarted(started) => Recorded::CallStarted(started.call_id),
        Record::ToolCallUpdated(update) => Recorded::CallUpdated(update),
        Record::ToolExecutionSettled(settled) => Recorded::CallSettled(settled.call_id, settled.result),
        Record::HostNotice(notice) => return Some(Event::Notice(notice.text)),
        Record::PlanUpdated(plan) => return Some(Event::Notice(super::fold::plan_text(&plan.steps))),
        Record::TurnStarted(_) => Recorded::TurnStarted,
        Record::TurnFailed(failed) => {
            Recorded::TurnOver { failure: Some(format!("Result failed {}", failed.message)) }
        }
        Record::TurnFinished(finished) => Recorded::TurnOver {
            failure: (!matches!(finished.outcome, TurnOutcome::Completed | TurnOutcome::Cancelled)).then(
                || {
                    format!("Result {} {}", finished.outcome, finished.reason.unwrap_or_default())
                        .trim_end()
                        .to_owned()
                },
            ),
        },
        _ => return None,
    };
    Some(Event::Recorded(Box::new(recorded)))
}

fn user_entry(content: &[Part], meta: Option<Meta>) -> Entry {
    let ((text, images), origin) =
        (shown_parts(content), meta.and_then(|meta| meta.origin).unwrap_or_default());
    if origin.kind.as_deref() == Some("compaction_summary") {
        // A fixed preamble is the first paragraph.
        let summary = text.split_once("\n\n").map_or(&*text, |(_, summary)| summary).to_owned();
        let text =
            std::iter::once(&summary).chain(&origin.user_messages).cloned().collect::<Vec<_>>().join("\n\n");
        let compaction = Compaction {
            summary,
            user_messages: origin.user_messages,
            revision: None,
            tokens_before: None,
            tokens_after: None,
            deterministic: false,
            dropped: None,
        };
        return Entry { compaction: Some(Box::new(compaction)), ..Entry::new(EntryKind::Compaction, text) };
    }
    let (first_line, output) = text.split_once('\n').unwrap_or((&text, ""));
    if let Some(command) = first_line.strip_prefix("Ran `").and_then(|rest| rest.strip_suffix('`')) {
        let text = format!("{command}\n{output}").trim_end_matches('\n').to_owned();
        return Entry { exclude_from_context: Some(false), ..Entry::new(EntryKind::Bash, text) };
    }
    Entry { images, via: origin.via, ..Entry::new(EntryKind::User, text) }
}

/// A message's text, in which each attachment is a placeholder line, and its images.
pub fn shown_parts(parts: &[Part]) -> (String, Vec<Image>) {
    let mut images = Vec::new();
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text { text, annotations: Some(Annotations::Attachment { path }) } => {
            Some(format!("[file: {path}, {} lines]", text.lines().count()))
        }
        Part::Text { text, .. } => Some(text.clone()),
        Part::Image { mime_type, annotations, .. } => {
            let (width, height, placeholder) = match annotations {
                Some(Annotations::Image { name, width, height, bytes }) => (
                    *width,
                    *height,
                    format!("[image: {name}, {width}×{height}, {} KB]", bytes.div_ceil(1024)),
                ),
                _ => (0, 0, "[image]".to_owned()),
            };
            images.push(Image {
                mime_type: mime_type.clone(),
                width,
                height,
                placeholder: placeholder.clone(),
            });
            Some(placeholder)
        }
        Part::Unknown(_) => None,
    });
    (texts.collect::<Vec<_>>().join("\n\n"), images)
}
