//! An approval or a question put to the person at the terminal, and what they type made an answer.

use std::path::Path;

use serde_json::{Value, json};
use sessions::control::{PendingRequest, Question, QuestionKind};

use crate::screen::{Line, Tone, call_lines};

pub(super) struct Asking {
    request: PendingRequest,
    /// To the questions before the one that is showing.
    answers: Vec<Value>,
}

pub(super) enum Reply {
    /// The response to send.
    Complete(Value),
    NextQuestion,
    NotUnderstood,
}

pub(super) fn request_id(request: &PendingRequest) -> u64 {
    let (PendingRequest::Approval { request_id, .. } | PendingRequest::Question { request_id, .. }) = request;
    *request_id
}

impl Asking {
    pub fn new(request: &PendingRequest) -> Self {
        Self { request: request.clone(), answers: Vec::new() }
    }

    pub fn id(&self) -> u64 {
        request_id(&self.request)
    }

    pub fn is_approval(&self) -> bool {
        matches!(self.request, PendingRequest::Approval { .. })
    }

    /// What is being asked, with nothing left out.
    pub fn lines(&self, workspace: &Path) -> Vec<Line> {
        let mark = Line::marked(Tone::Attention, "? ");
        let PendingRequest::Approval { tool, resource, arguments, reason, .. } = &self.request else {
            return self.question().map(|question| question_lines(mark, question)).unwrap_or_default();
        };
        let resource =
            Path::new(resource).strip_prefix(workspace).ok().and_then(Path::to_str).unwrap_or(resource);
        let title = match tool.as_str() {
            "shell" => "Run this command?".to_owned(),
            "write" => format!("Write {resource}?"),
            "patch" => format!("Edit {resource}?"),
            _ if tool == "tool" || tool == resource => format!("Allow {resource}?"),
            _ => format!("Allow {tool}: {resource}?"),
        };
        let mut lines = vec![mark.then(Tone::Strong, title)];
        let reason = reason.iter().flat_map(|reason| reason.lines());
        lines.extend(reason.map(|line| Line::marked(Tone::Quiet, "  ").then(Tone::Quiet, line)));
        lines.extend(call_lines(tool, arguments));
        lines
    }

    /// What to type, as a whole line.
    pub fn hint(&self) -> String {
        let Some(question) = self.question() else {
            return "y allows, a always allows, n [reason] denies".into();
        };
        let choice = match question.kind {
            QuestionKind::Text => "Type your answer",
            QuestionKind::Single => "Type a number",
            QuestionKind::Multi => "Type one or more numbers",
        };
        let other = question.allow_other && question.kind != QuestionKind::Text;
        let skip = if question.required { "" } else { "; Enter alone skips" };
        format!("{choice}{}{skip}", if other { " or your own answer" } else { "" })
    }

    /// Whether this key is a whole reply, with no Enter after it.
    pub fn is_answered_by(&self, key: char) -> bool {
        let Some(Question { kind, options, .. }) = self.question() else { return "yan".contains(key) };
        let is_listed =
            key.to_digit(10).is_some_and(|number| (1..=options.len()).contains(&(number as usize)));
        *kind == QuestionKind::Single && options.len() < 10 && is_listed
    }

    pub fn reply(&mut self, typed: &str) -> Reply {
        let typed = typed.trim();
        if self.is_approval() {
            return approval(typed).map_or(Reply::NotUnderstood, Reply::Complete);
        }
        match self.question().map(|question| answer(question, typed)) {
            Some(None) => return Reply::NotUnderstood,
            answer => self.answers.extend(answer.flatten()),
        }
        match self.question() {
            Some(_) => Reply::NextQuestion,
            None => Reply::Complete(json!({"answers": self.answers})),
        }
    }

    /// The response for when nobody is there to ask.
    pub fn refusal(&self) -> Value {
        match self.is_approval() {
            true => "reject_once".into(),
            false => json!({"answers": []}),
        }
    }

    fn question(&self) -> Option<&Question> {
        let PendingRequest::Question { question, .. } = &self.request else { return None };
        question.questions.get(self.answers.len())
    }
}

fn question_lines(mark: Line, question: &Question) -> Vec<Line> {
    let marks = std::iter::once(mark).chain(std::iter::repeat(Line::marked(Tone::Plain, "  ")));
    let prompt = marks.zip(question.prompt.lines()).map(|(mark, line)| mark.then(Tone::Strong, line));
    let options = question.options.iter().zip(1..).map(|(option, number)| {
        let description = option.description.as_ref().map(|text| format!("  {text}")).unwrap_or_default();
        let line = Line::marked(Tone::Accent, &format!("  {number} "));
        line.then(Tone::Plain, &option.label).then(Tone::Quiet, description)
    });
    prompt.chain(options).collect()
}

fn approval(typed: &str) -> Option<Value> {
    let (word, reason) = typed.split_once(' ').unwrap_or((typed, ""));
    match (word.to_lowercase().as_str(), reason.trim()) {
        ("y" | "yes", "") => Some("allow_once".into()),
        ("a" | "always", "") => Some("allow_always".into()),
        ("n" | "no", "") => Some("reject_once".into()),
        ("n" | "no", reason) => Some(json!({"kind": "reject_once", "reason": reason})),
        _ => None,
    }
}

fn answer(question: &Question, typed: &str) -> Option<Value> {
    let id = &question.id;
    let option =
        |number: &str| Some(&question.options.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.id);
    let numbers = typed.split([' ', ',']).filter(|number| !number.is_empty());
    match (question.kind, numbers.map(option).collect::<Option<Vec<_>>>()) {
        _ if typed.is_empty() => (!question.required).then(|| json!({"id": id})),
        (QuestionKind::Text, _) => Some(json!({"id": id, "text": typed})),
        (QuestionKind::Single, Some(selected)) if selected.len() != 1 => None,
        (_, Some(selected)) => Some(json!({"id": id, "selected": selected})),
        (_, None) => question.allow_other.then(|| json!({"id": id, "other": typed})),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_are_answered_in_turn_and_a_bad_reply_changes_nothing() {
        let options = json!([{"id": "r", "label": "Red"}, {"id": "b", "label": "Blue"}]);
        let question = |id, kind, free: bool| json!({"id": id, "prompt": "?", "kind": kind, "options": options, "allow_other": free, "required": !free});
        let questions = [
            question("one", "single", false),
            question("many", "multi", false),
            question("own", "single", true),
            question("skip", "text", true),
        ];
        let request = json!({"kind": "question", "request_id": 1, "question": {"questions": questions}});
        let mut asking = Asking::new(&serde_json::from_value(request).unwrap());

        for bad in ["", "0", "3", "1 2", "green"] {
            assert!(matches!(asking.reply(bad), Reply::NotUnderstood), "{bad}");
        }
        for good in ["2", "1, 2", "green"] {
            assert!(matches!(asking.reply(good), Reply::NextQuestion), "{good}");
        }
        let Reply::Complete(response) = asking.reply("") else { panic!("a question is left") };
        let expected = json!([
            {"id": "one", "selected": ["b"]},
            {"id": "many", "selected": ["r", "b"]},
            {"id": "own", "other": "green"},
            {"id": "skip"},
        ]);
        assert_eq!(response["answers"], expected);
    }

    #[test]
    fn a_sentence_that_starts_like_a_yes_is_not_one() {
        assert_eq!(approval("a better way is"), None);
        assert_eq!(approval("no use make"), Some(json!({"kind": "reject_once", "reason": "use make"})));
    }
}
