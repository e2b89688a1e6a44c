//! Maps `session/update` into the transcript's events.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::SessionId;
use super::json::Lazy;
use crate::transcript::{Edit, Event, PlanStep, Speaker, ToolContent, ToolStatus, ToolUpdate};

#[derive(Debug)]
pub struct Update {
    /// Subagents speak under ids of their own.
    pub session: Option<SessionId>,
    pub event: Event,
    pub detail: Option<Detail>,
    /// Whether Codex says that its model failed. It then ends the turn as if all were well.
    pub(super) model_failed: Option<bool>,
}

/// What an update says beyond the transcript's event.
#[derive(Debug)]
pub enum Detail {
    /// The tool call is announced for the first time.
    NewCall,
    /// For [`super::Session::update`].
    Options(Box<RawValue>),
    Mode(String),
    Subagent {
        session: SessionId,
        title: Option<String>,
        is_running: bool,
    },
    /// One session's words to another, such as a subagent's task.
    Message {
        to: SessionId,
        text: String,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Params<'a> {
    session_id: Lazy<'a>,
    update: Fields<'a>,
}

/// The fields of every kind of update.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Fields<'a> {
    session_update: &'a str,
    content: Lazy<'a>,
    title: Lazy<'a>,
    tool_call_id: Lazy<'a>,
    kind: Lazy<'a>,
    status: Lazy<'a>,
    raw_input: Lazy<'a>,
    raw_output: Lazy<'a>,
    entries: Lazy<'a>,
    used: Lazy<'a>,
    size: Lazy<'a>,
    cost: Lazy<'a>,
    name: Lazy<'a>,
    locations: Lazy<'a>,
    current_mode_id: Lazy<'a>,
    session_id: Lazy<'a>,
    recipient_session_id: Lazy<'a>,
    state: Lazy<'a>,
    #[serde(rename = "_meta")]
    meta: Lazy<'a>,
}

/// The fields of every kind of content block.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: &'a str,
    text: Lazy<'a>,
    content: Lazy<'a>,
    path: Lazy<'a>,
    old_text: Lazy<'a>,
    new_text: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Meta<'a> {
    terminal_output_delta: Option<TerminalOutput<'a>>,
    codex: Option<CodexMeta<'a>>,
}

#[derive(Deserialize)]
struct TerminalOutput<'a> {
    #[serde(borrow)]
    data: Lazy<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CodexMeta<'a> {
    #[serde(borrow)]
    thread_status: Option<Block<'a>>,
}

#[derive(Deserialize)]
struct Cost {
    amount: f64,
    currency: String,
}

impl Update {
    pub(super) fn parse(params: Lazy<'_>) -> Self {
        let Params { session_id, update } = params.get().unwrap_or_default();
        let meta: Meta<'_> = update.meta.get().unwrap_or_default();
        let model_failed =
            match meta.codex.as_ref().and_then(|codex| Some(codex.thread_status.as_ref()?.r#type)) {
                Some("systemError") => Some(true),
                Some("active") => Some(false),
                _ => None,
            };
        let (event, detail) = (update.event(meta).unwrap_or(Event::Other), update.detail(params));
        // Gemini announces a new mode as if it were saying so.
        if let Event::Text { text, .. } = &event
            && let Some(mode) = text.strip_prefix("[MODE_UPDATE] ").filter(|mode| !mode.contains(' '))
        {
            let detail = Some(Detail::Mode(mode.to_owned()));
            return Self { session: session_id.get(), event: Event::Other, detail, model_failed };
        }
        Self { session: session_id.get(), event, detail, model_failed }
    }
}

/// The `toolCall` of a request for permission.
pub(super) fn tool_call(call: Lazy<'_>) -> Option<ToolUpdate> {
    call.get::<Fields<'_>>()?.tool(Meta::default())
}

impl Fields<'_> {
    fn event(&self, meta: Meta<'_>) -> Option<Event> {
        let chunk = |speaker| Event::Text { speaker, text: block_text(self.content).unwrap_or_default() };
        Some(match self.session_update {
            "agent_message_chunk" => chunk(Speaker::Assistant),
            "agent_thought_chunk" => chunk(Speaker::Reasoning),
            "user_message_chunk" => chunk(Speaker::User),
            "tool_call" | "tool_call_update" => Event::Tool(Box::new(self.tool(meta)?)),
            "plan" => Event::Plan(self.entries.items::<PlanStep>().collect()),
            "usage_update" => {
                let cost =
                    self.cost.get::<Cost>().filter(|cost| cost.currency == "USD" && cost.amount >= 0.0);
                Event::Usage {
                    context: self.used.get().zip(self.size.get()),
                    cost_usd: cost.map(|it| it.amount),
                }
            }
            "session_info_update" => Event::Title(self.title.text()?),
            "notice" => Event::Notice(self.title.text()?),
            _ => return None,
        })
    }

    fn detail(&self, params: Lazy<'_>) -> Option<Detail> {
        #[derive(Deserialize)]
        struct Whole {
            update: Box<RawValue>,
        }

        Some(match self.session_update {
            "tool_call" => Detail::NewCall,
            "config_option_update" => Detail::Options(params.get::<Whole>()?.update),
            "current_mode_update" => Detail::Mode(self.current_mode_id.text()?),
            "subagent_update" => Detail::Subagent {
                session: self.session_id.get()?,
                title: self.title.text(),
                is_running: !matches!(
                    &*self.state.get::<Fields<'_>>()?.state.text()?,
                    "idle" | "completed" | "failed" | "cancelled" | "closed" | "disconnected"
                ),
            },
            "session_message" => Detail::Message {
                to: self.recipient_session_id.get()?,
                text: self.content.items().find_map(|block: Block<'_>| block.text.text())?,
            },
            _ => return None,
        })
    }

    fn tool(&self, meta: Meta<'_>) -> Option<ToolUpdate> {
        Some(ToolUpdate {
            call_id: self.tool_call_id.text()?,
            title: self.title.text(),
            kind: self.kind.text(),
            name: self.name.text(),
            path: self.locations.items().find_map(|location: Block<'_>| location.path.text()),
            status: self.status.get().and_then(tool_status),
            input: self.raw_input.0.map(ToOwned::to_owned),
            content: self.content.0.map(|_| tool_content(self.content)),
            raw_output: self.raw_output.text().or_else(|| self.raw_output.0.map(ToString::to_string)),
            more_terminal_output: meta.terminal_output_delta.and_then(|output| output.data.text()),
        })
    }
}

fn tool_status(status: &str) -> Option<ToolStatus> {
    match status {
        "pending" => Some(ToolStatus::Queued),
        "in_progress" => Some(ToolStatus::Running),
        "completed" => Some(ToolStatus::Done),
        "failed" => Some(ToolStatus::Failed),
        _ => None,
    }
}

fn tool_content(blocks: Lazy<'_>) -> ToolContent {
    let mut content = ToolContent::default();
    for block in blocks.items::<Block<'_>>() {
        let text = |field: Lazy<'_>| field.text().unwrap_or_default();
        match block.r#type {
            "diff" => {
                content.edits.push(Edit {
                    path: text(block.path),
                    old: text(block.old_text),
                    new: text(block.new_text),
                });
            }
            _ => content.texts.extend(block_text(block.content)),
        }
    }
    content
}

fn block_text(block: Lazy<'_>) -> Option<String> {
    block.get::<Block<'_>>()?.text.text()
}
