//! Reading the planning agent's answer, of which nothing is trusted.

use hub_core::text;
use serde::Deserialize;

use crate::actions::Outlined;
use crate::markdown;

pub const MAX_TASKS: usize = 50;
pub const MAX_BRIEF_CHARS: usize = 20_000;
const MAX_TITLE_CHARS: usize = 200;

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    /// Each comes only after earlier ones.
    Tasks(Vec<Outlined>),
    Question(String),
}

/// Other keys are ignored, so the agent has no say in checks, flows or limits.
#[derive(Deserialize)]
struct Written {
    tasks: Option<Vec<WrittenTask>>,
    question: Option<String>,
}

#[derive(Deserialize)]
struct WrittenTask {
    key: Key,
    title: String,
    brief: String,
    after: Option<Vec<Key>>,
}

/// Agents number their tasks as often as they name them.
#[derive(PartialEq, Deserialize)]
#[serde(from = "serde_json::Value")]
struct Key(String);

impl From<serde_json::Value> for Key {
    fn from(value: serde_json::Value) -> Self {
        Self(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", text::shorten(&self.0, 60))
    }
}

impl Answer {
    /// The error says what is wrong, to the agent and then to the owner.
    pub fn read(said: &str) -> Result<Self, String> {
        let bare = || Some(said.trim().to_owned()).filter(|said| said.starts_with('{'));
        let json = markdown::last_json_block(said).or_else(bare).ok_or("it has no fenced `json` block")?;
        let written: Written =
            serde_json::from_str(&json).map_err(|error| format!("its JSON does not fit ({error})"))?;
        match (written.tasks.unwrap_or_default(), written.question) {
            (tasks, _) if tasks.len() > MAX_TASKS => Err(format!("it has over {MAX_TASKS} tasks")),
            (tasks, _) if !tasks.is_empty() => outline(&tasks).map(Self::Tasks),
            (_, Some(question)) if !question.trim().is_empty() => Ok(Self::Question(question)),
            _ => Err("it has no tasks".into()),
        }
    }
}

/// Keeps the agent's order, except that a task moves down below those that it comes after.
fn outline(tasks: &[WrittenTask]) -> Result<Vec<Outlined>, String> {
    let count = |key: &Key| tasks.iter().filter(|task| task.key == *key).count();
    for task in tasks {
        if count(&task.key) > 1 {
            return Err(format!("two tasks have the key {}", task.key));
        }
        if let Some(unknown) = task.firsts().find(|first| count(first) == 0) {
            return Err(format!("task {} comes after {unknown}, which is no task's key", task.key));
        }
    }
    let (mut waiting, mut placed, mut outline) = (Vec::from_iter(tasks), Vec::new(), Vec::new());
    while !waiting.is_empty() {
        let next = waiting.iter().enumerate().find_map(|(index, task)| {
            let places = task.firsts().map(|first| placed.iter().position(|key| *key == first));
            Some((index, places.collect::<Option<Vec<usize>>>()?))
        });
        let Some((index, after)) = next else {
            let stuck = Vec::from_iter(waiting.iter().map(|task| task.key.to_string())).join(", ");
            return Err(format!("`after` forms a cycle, so none of {stuck} could start"));
        };
        let task = waiting.remove(index);
        outline.push(task.outlined(after)?);
        placed.push(&task.key);
    }
    Ok(outline)
}

impl WrittenTask {
    fn firsts(&self) -> impl Iterator<Item = &Key> {
        self.after.iter().flatten()
    }

    fn outlined(&self, after: Vec<usize>) -> Result<Outlined, String> {
        let checked = |what: &str, text: &str, max: usize| match text.trim() {
            text if (1..=max).contains(&text.chars().count()) => Ok(text.to_owned()),
            _ => Err(format!("the {what} of task {} is not 1 to {max} characters long", self.key)),
        };
        Ok(Outlined {
            title: checked("title", &text::printable(&text::one_line(&self.title)), MAX_TITLE_CHARS)?,
            brief: checked("brief", &markdown::as_shown(&self.brief), MAX_BRIEF_CHARS)?,
            after,
            ..Outlined::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    /// Task `n` comes after those in `graph[n]`.
    fn said(graph: &[Vec<usize>]) -> String {
        let brief = "Run:\n```json\n{}\n```";
        let task =
            |(key, after)| json!({"key": key, "title": format!("{key}"), "brief": brief, "after": after});
        let tasks: Value = graph.iter().enumerate().map(task).collect();
        format!(
            "```json\n{{\"question\": \"Earlier?\"}}\n```\nSo:\n```json\n{:#}\n```\nDone.",
            json!({"tasks": tasks})
        )
    }

    /// Whether every path from `task` ends, within the graph.
    fn can_start(graph: &[Vec<usize>], task: usize, depth: usize) -> bool {
        depth < graph.len()
            && graph
                .get(task)
                .is_some_and(|after| after.iter().all(|&first| can_start(graph, first, depth + 1)))
    }

    #[test]
    fn each_flaw_is_named() {
        let task = |key: &str, title: &str| json!({"key": key, "title": title, "brief": "b"});
        for (tasks, flaw) in [
            (json!([]), "no tasks"),
            (json!([task("a", "A"), task("a", "B")]), "two tasks have the key `a`"),
            (json!([task("a", " ")]), "the title of task `a`"),
            (
                json!([{"key": "a", "title": "A", "brief": "b".repeat(MAX_BRIEF_CHARS + 1)}]),
                "the brief of task `a`",
            ),
            (json!([{"key": "a", "title": "A"}]), "missing field `brief`"),
            (json!(vec![task("a", "A"); MAX_TASKS + 1]), "over 50 tasks"),
        ] {
            let named = Answer::read(&json!({"tasks": tasks}).to_string()).unwrap_err();
            assert!(named.contains(flaw), "{named}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_graph_is_accepted_exactly_if_all_of_it_can_run_and_is_then_kept(
            graph in prop::collection::vec(prop::collection::vec(0..6usize, 0..2), 4..7),
        ) {
            let answer = Answer::read(&said(&graph));
            prop_assert_eq!(answer.is_ok(), (0..graph.len()).all(|task| can_start(&graph, task, 0)));
            let Ok(Answer::Tasks(outline)) = answer else { return Ok(()) };
            prop_assert_eq!(outline.len(), graph.len());
            let key = |place: usize| outline[place].title.parse::<usize>().unwrap();
            for (place, task) in outline.iter().enumerate() {
                prop_assert!(task.after.iter().all(|&first| first < place));
                prop_assert_eq!(&Vec::from_iter(task.after.iter().map(|&first| key(first))), &graph[key(place)]);
            }
        }

        #[test]
        fn an_answer_that_was_cut_off_never_gives_way_to_an_earlier_block(lost in 11..200usize) {
            let said = said(&[vec![], vec![0]]);
            prop_assert!(Answer::read(&said[..said.len() - lost]).is_err());
        }
    }
}
