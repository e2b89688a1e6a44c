//! An agent's form (`elicitation/create`) as questions, and their answers as the filled-in form.

use hub_core::text::shorten;
use serde_json::{Map, Value};

use crate::control::{AnswerItem, Question, QuestionKind, QuestionOption, Questions};

const MAX_QUESTIONS: usize = 8;
const MAX_OPTIONS: usize = 12;
const MAX_ID_BYTES: usize = 32;
const MAX_PROMPT_CHARS: usize = 500;
const MAX_HEADER_CHARS: usize = 16;
const MAX_LABEL_CHARS: usize = 80;
const MAX_DESCRIPTION_CHARS: usize = 200;
/// How Claude and Codex name the free-text field that goes with a question.
const COMPANION_SUFFIXES: [&str; 2] = ["_custom", "_note"];
/// The choice with which Codex expects free text.
const OTHER_CHOICE: &str = "None of the above";

pub(super) struct Form(Vec<Field>);

struct Field {
    key: String,
    question: Question,
    /// Of each option, in order.
    values: Vec<Value>,
    is_number: bool,
    companion: Option<String>,
}

pub(super) struct Filled {
    pub content: Map<String, Value>,
    /// Each question with its answer, for the transcript.
    pub summary: String,
}

impl Form {
    /// `None` if questions cannot express it.
    pub fn parse(params: &Value) -> Option<Self> {
        let schema = &params["requestedSchema"];
        let properties = schema["properties"].as_object()?;
        let is_companion = |key: &str| {
            let mut owners =
                COMPANION_SUFFIXES.iter().filter_map(|suffix| properties.get(key.strip_suffix(suffix)?));
            owners.any(|owner| !choices(owner).is_empty())
        };
        let asked: Vec<_> = properties.iter().filter(|(key, _)| !is_companion(key)).collect();
        if !(1..=MAX_QUESTIONS).contains(&asked.len()) {
            return None;
        }
        let message = params["message"].as_str().filter(|_| asked.len() == 1);
        let ids = ids(asked.iter().map(|(key, _)| key.as_str()), 'q');
        let fields = asked.into_iter().zip(ids).map(|((key, property), id)| {
            let mut field = Field::new(key, id, property, message)?;
            let mut companions = COMPANION_SUFFIXES.iter().map(|suffix| format!("{key}{suffix}"));
            field.companion = companions.find(|key| properties.contains_key(key) && is_companion(key));
            field.question.allow_other = field.companion.is_some();
            field.question.required =
                schema["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
            Some(field)
        });
        fields.collect::<Option<_>>().map(Self)
    }

    pub fn questions(&self) -> Questions {
        Questions { questions: self.0.iter().map(|field| field.question.clone()).collect() }
    }

    /// Fails, with the reason, unless the items match the questions one to one.
    pub fn fill(&self, items: &[AnswerItem]) -> Result<Filled, String> {
        if items.len() != self.0.len() {
            return Err(format!("{} answers were given to {} questions", items.len(), self.0.len()));
        }
        let (mut content, mut summary) = (Map::new(), Vec::new());
        for field in &self.0 {
            let Question { id, prompt, .. } = &field.question;
            let item =
                items.iter().find(|item| item.id == *id).ok_or_else(|| format!("`{id}` has no answer"))?;
            let answer = field
                .fill(item, &mut content)
                .map_err(|problem| format!("the answer to `{id}` {problem}"))?;
            summary.push(format!("{prompt} → {answer}"));
        }
        Ok(Filled { content, summary: summary.join("\n") })
    }
}

impl Field {
    fn new(key: &str, id: String, property: &Value, message: Option<&str>) -> Option<Self> {
        let choices = choices(property);
        if choices.len() > MAX_OPTIONS {
            return None;
        }
        let ids = ids(choices.iter().map(|choice| choice.label), 'o');
        let options = choices.iter().zip(ids).map(|(choice, id)| QuestionOption {
            id,
            label: shorten(choice.label, MAX_LABEL_CHARS).into(),
            description: choice.description.map(|text| shorten(text, MAX_DESCRIPTION_CHARS).into()),
        });
        let (title, description) = (property["title"].as_str(), property["description"].as_str());
        // Codex has the question in the title. Claude has a heading there, and a lone question in the message.
        let (prompt, header) = match (description.or(message), title) {
            (_, Some(title)) if property["_meta"]["codex"].is_object() => (title, description),
            (Some(prompt), header) => (prompt, header),
            (None, title) => (title.unwrap_or(key), None),
        };
        let question = Question {
            id,
            prompt: shorten(prompt, MAX_PROMPT_CHARS).into(),
            header: header.map(|header| shorten(header, MAX_HEADER_CHARS).into()),
            kind: match property["type"].as_str() {
                Some("array" | "object") if choices.is_empty() => return None,
                Some("array") => QuestionKind::Multi,
                _ if choices.is_empty() => QuestionKind::Text,
                _ => QuestionKind::Single,
            },
            options: options.collect(),
            allow_other: false,
            required: false,
        };
        let is_number = matches!(property["type"].as_str(), Some("number" | "integer"));
        let values = choices.into_iter().map(|choice| choice.value).collect();
        Some(Self { key: key.to_owned(), question, values, is_number, companion: None })
    }

    /// Returns the answer in words, or the end of a sentence on what is wrong with it.
    fn fill(&self, item: &AnswerItem, content: &mut Map<String, Value>) -> Result<String, &'static str> {
        let Question { kind, options, required, .. } = &self.question;
        let picked = item.selected.iter().map(|id| options.iter().position(|option| option.id == *id));
        let picked: Vec<_> = picked.collect::<Option<_>>().ok_or("selects an unknown option")?;
        let typed = item.text.as_deref().or(item.other.as_deref()).filter(|text| !text.is_empty());
        let value = match (kind, &picked[..], typed) {
            (_, [], None) if *required => return Err("is empty"),
            (_, [], None) => None,
            (QuestionKind::Text, _, Some(text)) if self.is_number => {
                Some(Value::Number(text.trim().parse().map_err(|_| "is not a number")?))
            }
            (QuestionKind::Text, ..) => typed.map(Value::from),
            (_, _, Some(_)) if self.companion.is_none() => return Err("must be one of the options"),
            (QuestionKind::Multi, ..) => {
                Some(picked.iter().map(|&index| self.values[index].clone()).collect())
            }
            (QuestionKind::Single, [], _) => self.values.iter().find(|value| *value == OTHER_CHOICE).cloned(),
            (QuestionKind::Single, &[index], _) => Some(self.values[index].clone()),
            (QuestionKind::Single, ..) => return Err("selects more than one option"),
        };
        content.extend(value.map(|value| (self.key.clone(), value)));
        let labels = picked.iter().map(|&index| options[index].label.as_str());
        let words = labels.chain(typed).chain(item.note.as_deref()).collect::<Vec<_>>().join(", ");
        // Claude takes free text in place of the choice, so that is repeated in it.
        if let Some(companion) = self.companion.clone().filter(|_| typed.is_some() || item.note.is_some()) {
            content.insert(companion, words.clone().into());
        }
        Ok(words)
    }
}

struct Choice<'a> {
    value: Value,
    label: &'a str,
    description: Option<&'a str>,
}

fn choices(property: &Value) -> Vec<Choice<'_>> {
    if property["type"] == "boolean" {
        return [(true, "Yes"), (false, "No")]
            .map(|(value, label)| Choice { value: value.into(), label, description: None })
            .into();
    }
    let schema = property.get("items").unwrap_or(property);
    let listed = ["oneOf", "anyOf", "enum"].iter().find_map(|key| schema[key].as_array());
    let choices = listed.into_iter().flatten().filter_map(|item| {
        let value = item.get("const").unwrap_or(item);
        let label = item["title"].as_str().or(value.as_str())?;
        Some(Choice { value: value.clone(), label, description: item["description"].as_str() })
    });
    choices.collect()
}

/// The names themselves in lower case if all make distinct ids, and otherwise numbers.
fn ids<'a>(names: impl Iterator<Item = &'a str>, prefix: char) -> Vec<String> {
    let ids: Vec<_> = names.map(|name| name.to_ascii_lowercase().replace(' ', "-")).collect();
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let is_fit = |(index, id): (usize, &String)| {
        (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(is_allowed) && !ids[..index].contains(id)
    };
    match ids.iter().enumerate().all(is_fit) {
        true => ids,
        false => (1..=ids.len()).map(|number| format!("{prefix}{number}")).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn form() -> Form {
        let properties = json!({
            "Sizes": {"type": "array", "items": {"enum": ["S", "größer"]}},
            "Sizes_custom": {"type": "string"},
            "count": {"type": "integer", "title": "How many?"},
            "sure": {"type": "boolean"},
        });
        Form::parse(&json!({"requestedSchema": {"properties": properties, "required": ["count"]}})).unwrap()
    }

    fn fill(items: Value) -> Result<Value, String> {
        form().fill(&serde_json::from_value::<Vec<_>>(items).unwrap()).map(|filled| filled.content.into())
    }

    #[test]
    fn answers_go_back_in_the_types_of_the_form() {
        let items = json!([
            {"id": "sure", "selected": ["no"]},
            {"id": "sizes", "selected": ["o2"], "other": "XL"},
            {"id": "count", "text": "3"},
        ]);
        let content = json!({"Sizes": ["größer"], "Sizes_custom": "größer, XL", "count": 3, "sure": false});
        assert_eq!(fill(items), Ok(content));
    }

    #[test]
    fn an_answer_that_does_not_fit_its_question_is_named() {
        let with =
            |count: &str, sure: Value| fill(json!([{"id": "sizes"}, {"id": "count", "text": count}, sure]));
        let problem = |count, sure| with(count, sure).unwrap_err();
        assert_eq!(problem("", json!({"id": "sure"})), "the answer to `count` is empty");
        assert_eq!(problem("x", json!({"id": "sure"})), "the answer to `count` is not a number");
        assert_eq!(problem("1", json!({"id": "count"})), "`sure` has no answer");
        let both = json!({"id": "sure", "selected": ["yes", "no"]});
        assert_eq!(problem("1", both), "the answer to `sure` selects more than one option");
    }
}
