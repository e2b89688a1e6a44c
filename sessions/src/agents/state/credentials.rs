//! The secrets that an agent may have seen, and so repeated.

use std::path::PathBuf;
use std::{env, fs};

use hub_core::{Result, Settings};
use serde_json::Value;
use strum::VariantArray;

use super::footprint::Footprint;
use crate::agents::KnownAgent;
use crate::agents::config::AgentsSection;

/// From the agents' configured variables and login files, and from this process's variables.
pub(crate) fn credentials(settings: &Settings) -> Result<Vec<String>> {
    let configured = settings.section::<AgentsSection>()?.0.into_values().flat_map(|agent| agent.env);
    let own =
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let variables: Vec<_> = configured.chain(own).collect();

    let mut found = Vec::new();
    for (name, value) in &variables {
        // A variable may hold an agent's whole configuration.
        let json = serde_json::from_str(value).ok().filter(Value::is_object);
        collect(name, &json.unwrap_or_else(|| value.as_str().into()), &mut found);
    }
    for &known in KnownAgent::VARIANTS {
        let Footprint { folders: [folder, ..], login, .. } = Footprint::of(known) else { continue };
        let (moved_by, beneath) = folder.moved_by;
        let moved = variables.iter().filter(|(name, _)| name == moved_by);
        let moved = moved.map(|(_, dir)| PathBuf::from(dir).join(beneath));
        for dir in moved.chain(env::home_dir().map(|home| home.join(folder.usual))) {
            let login = fs::read(dir.join(login)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            collect("", &login.unwrap_or_default(), &mut found);
        }
    }
    Ok(found)
}

fn collect(name: &str, value: &Value, found: &mut Vec<String>) {
    let name = name.to_ascii_lowercase();
    let is_secret = ["key", "token", "secret", "password"].iter().any(|word| name.ends_with(word))
        || ["secret_", "bearer_token"].iter().any(|word| name.contains(word))
        || ["access", "refresh"].contains(&name.as_str());
    match value {
        Value::String(secret) if is_secret => found.push(secret.clone()),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| collect(name, field, found)),
        _ => {}
    }
}
