//! How features join the hub: each submits itself, and start-up collects what was linked in.
//!
//! ```text
//! inventory::submit! { Plugin::Route(&Version) }
//! ```
//!
//! A plugin is constant data. What it needs at run time it gets from the [`Hub`](crate::Hub).

mod command;
mod credential;
mod looping;
mod route;
mod watcher;

use std::fmt;

pub use command::{CommandEntry, Tab, WebCommand};
pub use credential::CredentialKind;
pub use looping::{Closing, Loop, LoopContext, Pass, Scope};
pub use route::{Access, Call, Endpoint, Route};
pub(crate) use route::{Content, Schema};
pub use watcher::Watcher;

use crate::config::SectionEntry;
use crate::{Result, bail};

#[derive(Clone, Copy)]
pub enum Plugin {
    Route(&'static dyn Route),
    Loop(&'static dyn Loop),
    Watcher(&'static dyn Watcher),
    Credential(&'static dyn CredentialKind),
    Command(&'static CommandEntry),
}

inventory::collect!(Plugin);

/// Every registered plugin, sorted by kind and name, no two alike.
pub struct Plugins(Vec<Plugin>);

impl Plugins {
    pub fn registered() -> Result<Self> {
        refuse_duplicates(
            "configuration section",
            inventory::iter::<SectionEntry>().map(|entry| entry.name.into()),
        )?;
        Self::assemble(inventory::iter::<Plugin>().copied().collect())
    }

    fn assemble(mut plugins: Vec<Plugin>) -> Result<Self> {
        plugins.sort_by_cached_key(|plugin| (plugin.kind(), plugin.name()));
        refuse_duplicates(
            "plugin",
            plugins.iter().map(|plugin| format!("{} {}", plugin.kind(), plugin.name())),
        )?;
        let plugins = Self(plugins);
        refuse_duplicates("endpoint", plugins.routes().map(|route| route.endpoint().to_string()))?;
        Ok(plugins)
    }

    pub fn iter(&self) -> impl Iterator<Item = Plugin> {
        self.0.iter().copied()
    }

    pub fn routes(&self) -> impl Iterator<Item = &'static dyn Route> {
        self.iter().filter_map(|plugin| if let Plugin::Route(route) = plugin { Some(route) } else { None })
    }

    pub fn loops(&self) -> impl Iterator<Item = &'static dyn Loop> {
        self.iter().filter_map(|plugin| if let Plugin::Loop(looping) = plugin { Some(looping) } else { None })
    }

    pub fn credential_kinds(&self) -> impl Iterator<Item = &'static dyn CredentialKind> {
        self.iter().filter_map(|plugin| if let Plugin::Credential(kind) = plugin { Some(kind) } else { None })
    }

    pub fn watchers(&self) -> impl Iterator<Item = &'static dyn Watcher> {
        self.iter()
            .filter_map(|plugin| if let Plugin::Watcher(watcher) = plugin { Some(watcher) } else { None })
    }

    pub fn commands(&self) -> impl Iterator<Item = &'static CommandEntry> {
        self.iter().filter_map(|plugin| if let Plugin::Command(entry) = plugin { Some(entry) } else { None })
    }
}

impl Plugin {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Route(_) => "route",
            Self::Loop(_) => "loop",
            Self::Watcher(_) => "watcher",
            Self::Credential(_) => "credential",
            Self::Command(_) => "command",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Route(route) => route.endpoint().name,
            Self::Loop(looping) => looping.name(),
            Self::Watcher(watcher) => watcher.name(),
            Self::Credential(kind) => kind.name(),
            Self::Command(entry) => entry.tag,
        }
    }
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let detail = match self {
            Self::Route(route) => format!("{} ({})", route.endpoint(), route.endpoint().access),
            Self::Loop(looping) => looping.scope().to_string(),
            Self::Watcher(_) | Self::Credential(_) | Self::Command(_) => String::new(),
        };
        f.write_str(format!("{:<10} {:<20} {detail}", self.kind(), self.name()).trim_end())
    }
}

fn refuse_duplicates(what: &str, names: impl Iterator<Item = String>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    for name in names {
        if let Some(name) = seen.replace(name) {
            bail!(Failed, "the {what} `{name}` is registered twice; rename or remove one");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Named(&'static str, &'static str);

    #[async_trait::async_trait]
    impl Route for Named {
        fn endpoint(&self) -> Endpoint {
            Endpoint::get(self.0, self.1)
        }

        async fn handle(&self, _: Call) -> Result<crate::http::Response> {
            Ok(crate::http::no_content())
        }
    }

    fn assemble(first: &'static Named, second: &'static Named) -> Result<Vec<&'static str>> {
        let plugins = Plugins::assemble(vec![Plugin::Route(first), Plugin::Route(second)])?;
        Ok(plugins.iter().map(Plugin::name).collect())
    }

    #[test]
    fn plugins_are_sorted_by_name() {
        assert_eq!(assemble(&Named("b", "/x"), &Named("a", "/y")).unwrap(), ["a", "b"]);
    }

    #[test]
    fn a_repeated_name_or_endpoint_is_refused_by_name() {
        assert!(
            assemble(&Named("a", "/x"), &Named("a", "/y")).unwrap_err().to_string().contains("`route a`")
        );
        assert!(assemble(&Named("a", "/x"), &Named("b", "/x")).unwrap_err().to_string().contains("`GET /x`"));
    }
}
