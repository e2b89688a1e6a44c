//! `radian hub restart`: asks the running hub, over its own API.

use std::thread;
use std::time::{Duration, Instant};

use hub_core::hub::Reach;
use hub_core::registry::RepoName;
use hub_core::terminal::say;
use hub_core::token::TokenFile;
use hub_core::{Context, Home, Result, bail, err, hub};
use serde::Deserialize;
use ureq::http::{Method, Request};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Status(Status),
    Refusal { error: String },
}

#[derive(Deserialize)]
struct Status {
    pid: u32,
    instance: String,
}

pub fn run(home: &Home, repo: Option<RepoName>) -> Result<()> {
    if let Some(repo) = repo {
        call(home, Method::POST, &format!("/api/repos/{repo}/restart"), "")?;
        say(format_args!("restarted {repo}"));
        return Ok(());
    }
    restart_hub(home, None).map(|pid| say(format_args!("restarted (pid {pid})")))
}

/// Returns the hub's pid once it answers again.
pub fn restart_hub(home: &Home, reach: Option<&Reach>) -> Result<u32> {
    let body = serde_json::json!({ "reach": reach }).to_string();
    let (old, asked) = (call(home, Method::POST, "/api/hub/restart", &body)?, Instant::now());
    // Between the old listener and the new one there is nothing to wait on, so ask until it answers.
    while !call(home, Method::GET, "/api/hub", "").is_ok_and(|new| new.instance != old.instance) {
        if asked.elapsed() > PATIENCE {
            bail!(Failed, "the hub (pid {}) has not come back; see what it printed", old.pid);
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(old.pid)
}

fn call(home: &Home, method: Method, path: &str, body: &str) -> Result<Status> {
    let hub =
        hub::running(home)?.ok_or_else(|| err!(Failed, "no hub is running; start one with `radian hub`"))?;
    let token = TokenFile::of(home).read()?.unwrap_or_default();
    let request = Request::builder().method(method).uri(format!("http://{}{path}", hub.listening.local()));
    let request = request
        .header("authorization", format!("Bearer {token}"))
        .body(body)
        .context("cannot ask the hub")?;
    // No proxy: the token must not leave this machine.
    let config =
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
    let body =
        config.build().new_agent().run(request).and_then(|response| response.into_body().read_to_string());
    match serde_json::from_str(&body.context("the hub did not answer")?)
        .context("the hub did not accept the token")?
    {
        Answer::Status(status) => Ok(status),
        Answer::Refusal { error } => bail!(Failed, "{error}"),
    }
}
