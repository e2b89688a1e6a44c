//! What a typed line asks for: a prompt, or a command that starts with a slash.

use hub_core::{Result, bail};
use serde_json::json;
use sessions::control::ProviderModels;
use sessions::journal::record::{ModelRoute, Thinking};
use strum::VariantNames;

use super::live::Live;
use crate::screen::{Line, Tone};

const HELP: [(&str, &str); 9] = [
    ("/model [name]", "List the models, or switch from the next turn on"),
    ("/thinking <level>", "Set how hard the model thinks"),
    ("/steer <message>", "Add to the turn that is running"),
    ("/quit", "Leave; Ctrl-D does too"),
    ("/<other>", "Goes to the agent as it is"),
    ("Enter", "Send, or queue while the agent works"),
    ("Alt-Enter, Ctrl-J", "New line"),
    ("Up, Down", "Earlier messages"),
    ("Ctrl-C", "Cancel the turn"),
];

pub(super) enum Done {
    /// With the id of the input.
    Sent(String),
    Said(Vec<Line>),
    Quit,
}

pub(super) fn obey(live: &Live, typed: &str) -> Result<Done> {
    let (command, argument) = typed.trim().split_once(char::is_whitespace).unwrap_or((typed.trim(), ""));
    let said = |text: String| Ok(Done::Said(vec![Line::new(Tone::Quiet, text)]));
    match (command, argument.trim()) {
        ("/quit" | "/exit", "") => Ok(Done::Quit),
        ("/help", _) => {
            let line =
                |(keys, effect)| Line::marked(Tone::Accent, &format!("{keys:19}")).then(Tone::Quiet, effect);
            Ok(Done::Said(HELP.map(line).into()))
        }
        ("/steer", "") => bail!(Usage, "say what to add: /steer <message>"),
        ("/steer", text) => send(live, "steer", json!({"text": text})).map(Done::Sent),
        ("/model", "") => Ok(Done::Said(routes(live)?.iter().map(route_line).collect())),
        ("/model", name) => {
            let is_named = |route: &ModelRoute| route.model == name || route_name(route) == name;
            let Some(route) = routes(live)?.into_iter().map(|(route, _)| route).find(is_named) else {
                bail!(Usage, "there is no model `{name}`; /model lists them")
            };
            live.call("config", json!({"config": {"model": route}}))?;
            said(format!("The model is {} from the next turn on.", route_name(&route)))
        }
        ("/thinking", "") => bail!(Usage, "name a level: {}", Thinking::VARIANTS.join(", ")),
        ("/thinking", level) => {
            live.call("config", json!({"config": {"thinking": level}}))?;
            said(format!("Thinking is {level} from the next turn on."))
        }
        _ => send(live, "followup", json!({"text": typed})).map(Done::Sent),
    }
}

/// Returns the id of the input.
pub(super) fn send(live: &Live, verb: &str, request: serde_json::Value) -> Result<String> {
    Ok(live.call(verb, request)?["message_id"].as_str().unwrap_or_default().to_owned())
}

pub(super) fn route_name(ModelRoute { provider, model }: &ModelRoute) -> String {
    if model.is_empty() { provider.clone() } else { format!("{provider}/{model}") }
}

/// Each with whether it is the current one.
fn routes(live: &Live) -> Result<Vec<(ModelRoute, bool)>> {
    let providers: Vec<ProviderModels> = live.fetch("models", "models")?;
    let routes = providers.into_iter().flat_map(|ProviderModels { provider, models }| {
        models
            .into_iter()
            .map(move |model| (ModelRoute { provider: provider.clone(), model: model.id }, model.current))
    });
    Ok(routes.collect())
}

fn route_line((route, is_current): &(ModelRoute, bool)) -> Line {
    match is_current {
        true => Line::new(Tone::Accent, format!("* {}", route_name(route))),
        false => Line::new(Tone::Plain, format!("  {}", route_name(route))),
    }
}
