//! `[hub.hooks] after_pending`: the owner's shell lines, run when a session needs an answer.
//!
//! They get names and nothing that an agent wrote, since a notification leaves the machine.

use std::io::Write;
use std::process::Stdio;
use std::thread;

use async_trait::async_trait;
use hub_core::process::{self, Launcher, Limits};
use hub_core::registry::Repo;
use hub_core::time::{self, Time};
use hub_core::{Context, Hub, Plugin, Result, Watcher, files, text};
use sessions::hub::NewRequest;

struct PendingHook;

inventory::submit! { Plugin::Watcher(&PendingHook) }

#[async_trait]
impl Watcher for PendingHook {
    fn name(&self) -> &'static str {
        "after-pending"
    }

    async fn watch(&self, hub: Hub) -> Result<()> {
        let mut events = hub.bus().subscribe();
        while !hub.config().hooks.after_pending.is_empty() {
            let Ok(request) = events.next_of::<NewRequest>().await else { continue };
            let hub = hub.clone();
            let fire = move || {
                let repos = hub.repos();
                let fired = repos
                    .iter()
                    .find(|repo| repo.path == request.workspace)
                    .map(|repo| fire(&hub, repo, &request));
                fired.and_then(Result::err).inspect(|error| tracing::warn!("after_pending: {error}"));
            };
            thread::Builder::new()
                .name("after-pending".into())
                .spawn(fire)
                .context("cannot start a thread")?;
        }
        Ok(())
    }
}

fn fire(hub: &Hub, repo: &Repo, request: &NewRequest) -> Result<()> {
    let path = hub.settings().home().hub_dir().join("hub.log");
    let log = files::append(&path)?;
    let complain = |what: String| {
        let line = format!(
            "{} after_pending for {} {}: {}\n",
            Time::now(),
            repo.name,
            request.session,
            text::one_line(&what)
        );
        (&log).write_all(line.as_bytes()).at(&path)
    };
    let config = match super::project(hub, repo).config() {
        Ok(config) => config,
        Err(error) => return complain(format!("nothing ran: {error}")),
    };
    let limits = Limits {
        timeout: time::limit(config.gate.command_timeout_secs),
        stop: hub.stop().clone(),
        ..Limits::default()
    };
    for line in &hub.config().hooks.after_pending {
        let mut command = repo.path.shell(line);
        command.envs([
            ("RADIAN_HUB_REPO", repo.name.as_str()),
            ("RADIAN_HUB_SESSION", request.session.as_str()),
            ("RADIAN_HUB_PENDING_KIND", if request.tool.is_some() { "approval" } else { "question" }),
            ("RADIAN_HUB_TOOL", request.tool.as_deref().unwrap_or_default()),
        ]);
        command.stdin(Stdio::null()).stdout(log.try_clone().at(&path)?).stderr(log.try_clone().at(&path)?);
        match process::run(&mut command, &limits) {
            Ok(ending) if ending.success() => {}
            Ok(ending) => complain(format!("`{line}` {ending}"))?,
            Err(error) => complain(format!("`{line}` did not start: {error}"))?,
        }
    }
    Ok(())
}
