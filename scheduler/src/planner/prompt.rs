//! What the planning agent is told.

use hub_core::text;

use super::answer::{MAX_BRIEF_CHARS, MAX_TASKS};
use crate::model::Plan;
use crate::shell::indented;

const MAX_QUOTED_CHARS: usize = 100_000;

pub fn first(plan: &Plan, checks: &[String]) -> String {
    let request = if plan.request().is_empty() { &plan.title } else { plan.request() };
    let checks = match checks {
        [] => String::new(),
        lines => format!("\nThese must pass after every task:\n\n{}", indented(&lines.join("\n"))),
    };
    format!(
        r#"Plan the request below as tasks for coding agents. Do not carry it out: the repository in your
working directory is read-only. Read as much of it as you need, then answer. Nobody can reply to you
meanwhile.

- Each task goes to a fresh agent that sees only the task's brief and the repository. A brief says
  why, what to change and where, and how to tell that it is done, tests included.
- Each task is reviewed and merged by itself, and must leave the repository working. Use as few as
  give changes of a size that one person can review. A small request is one task.
- Tasks run side by side unless `after` orders them. Put a task after those whose changes it needs,
  or whose lines it would change too.
{checks}
## The request

{request}

## Your answer

End with one fenced `json` block of this shape, with at most {MAX_TASKS} tasks and {MAX_BRIEF_CHARS}
characters in a brief. `after` lists the keys of other tasks, and forms no cycle.

```json
{{"tasks": [
  {{"key": "store", "title": "A short imperative line", "brief": "Markdown", "after": []}},
  {{"key": "page", "title": "Another", "brief": "Markdown", "after": ["store"]}}
]}}
```

Where the request leaves a choice, make it and say so in the brief. Only if you cannot tell what is
wanted, answer with `{{"question": "What you need to know"}}` in that block.
"#
    )
}

/// The second try is a new session, so it is shown what the first one said.
pub fn again(first: &str, said: &str, flaw: &str) -> String {
    let said = indented(&text::shorten(said, MAX_QUOTED_CHARS));
    format!(
        "{first}\n## An earlier answer\n\nThis could not be used: {flaw}. Give the whole answer again, corrected.\n\n{said}"
    )
}
