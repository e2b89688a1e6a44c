//! One request to GitHub's REST API through `gh api`, and what its failure means for the owner.

use std::io::{self};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use hub_core::process::{self, Limits, Stop};
use hub_core::time::Time;
use hub_core::{Context, Error, Result, bail, err, files, text};
use serde::de::DeserializeOwned;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(60);
/// A page of 100 issues, each as long as GitHub allows, is less.
const MAX_ANSWER_BYTES: u64 = 64 << 20;
const EXIT_LOGGED_OUT: i32 = 4;

pub struct Gh<'a> {
    pub dir: &'a Path,
    pub stop: &'a Stop,
}

pub struct Page<T> {
    pub body: T,
    /// Only the query is taken from GitHub's link, so that no answer can send the next request elsewhere.
    pub next_query: Option<String>,
}

/// What `gh api --include` prints.
#[derive(Debug, PartialEq, Eq)]
struct Answer<'a> {
    status: u16,
    headers: Vec<(&'a str, &'a str)>,
    body: &'a str,
}

impl Gh<'_> {
    /// `subject` is what the owner calls the thing at `path`.
    pub fn get<T: DeserializeOwned>(&self, host: &str, path: &str, subject: &str) -> Result<Page<T>> {
        let (mut stdout, mut stderr) = (files::scratch("")?, files::scratch("")?);
        let mut gh = Command::new("gh");
        gh.args(["api", "--include", "--hostname", host, path]).current_dir(self.dir).stdin(Stdio::null());
        // These would have it colour or indent what it prints.
        gh.env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        let limits = Limits { timeout: Some(TIMEOUT), stop: self.stop.clone(), ..Limits::default() };
        let mut run = || -> io::Result<_> {
            let ending = process::run(gh.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?), &limits)?;
            Ok((ending, files::tail(&mut stdout, MAX_ANSWER_BYTES)?, files::tail(&mut stderr, 2000)?))
        };
        let (ending, printed, complaint) = match run() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!(Setup, "issues are read with GitHub's `gh`; install it from https://cli.github.com")
            }
            ran => ran.context("cannot run gh")?,
        };
        match Answer::parse(&printed) {
            Some(answer) if answer.status != 200 => Err(answer.explain(host, subject)),
            Some(answer) if ending.success() => Ok(Page {
                body: serde_json::from_str(answer.body)
                    .context(format_args!("cannot read {host}'s answer"))?,
                next_query: answer.next_query(),
            }),
            _ if ending.code() == Some(EXIT_LOGGED_OUT) => {
                bail!(Setup, "gh is not logged in; run `gh auth login`, or set GH_TOKEN")
            }
            _ => bail!(
                Unreachable,
                "cannot read {subject}: gh {ending} ({}); check the network, or name the repository with --repo",
                text::one_line(&complaint)
            ),
        }
    }
}

impl<'a> Answer<'a> {
    fn parse(printed: &'a str) -> Option<Self> {
        let (head, body) = printed.split_once("\n\r\n")?;
        let mut lines = head.lines();
        let status = lines.next()?.strip_prefix("HTTP/")?.split(' ').nth(1)?.parse().ok()?;
        Some(Self { status, headers: lines.filter_map(|line| line.split_once(": ")).collect(), body })
    }

    fn header(&self, name: &str) -> Option<&'a str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    fn next_query(&self) -> Option<String> {
        let (before, _) = self.header("link")?.split_once(">; rel=\"next\"")?;
        Url::parse(before.rsplit_once('<')?.1).ok()?.query().map(str::to_owned)
    }

    fn explain(&self, host: &str, subject: &str) -> Error {
        let body: serde_json::Value = serde_json::from_str(self.body).unwrap_or_default();
        let said = text::one_line(&text::shorten(body["message"].as_str().unwrap_or("no reason given"), 300));
        let seconds = |name| self.header(name)?.parse().ok().map(Duration::from_secs);
        let reset =
            seconds("x-ratelimit-reset").filter(|_| self.header("x-ratelimit-remaining") == Some("0"));
        let wait = seconds("retry-after")
            .or_else(|| Some(reset?.saturating_sub(std::time::UNIX_EPOCH.elapsed().ok()?)));
        let is_limited = self.status == 429 || wait.is_some() || said.contains("rate limit");
        match self.status {
            403 | 429 if is_limited => {
                let until = Time::from_now(wait.unwrap_or(Duration::from_secs(60)));
                err!(
                    Refused,
                    "{host}'s rate limit is used up, so nothing was imported; try again after {until}"
                )
            }
            401 => {
                err!(Setup, "{host} refused gh's login ({said}); run `gh auth login`, or correct GH_TOKEN")
            }
            403 => err!(
                Setup,
                "gh's login may not read {subject} ({said}); give its token read access to issues"
            ),
            404 => err!(
                NotFound,
                "{subject} does not exist, or is private and gh's login cannot see it; check `gh auth status`"
            ),
            410 => err!(NotFound, "{subject} is gone ({said}); leave it out"),
            status => err!(Unreachable, "{host} answered {status} for {subject} ({said}); try again later"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_answer_is_read_whatever_its_body_holds_and_wherever_its_next_link_stands(
            status in 200u16..600,
            body in "(\r\n|\n|HTTP/2.0 200 OK|Link: |é|\\{){0,10}",
            query in "labels=[a-z,]{1,5}&page=[1-9]",
            relations in Just(vec!["prev", "next", "last"]).prop_shuffle(),
        ) {
            let link = |relation: &&str| {
                let query = if *relation == "next" { &query } else { "page=0" };
                format!("<https://example.com/issues?{query}>; rel=\"{relation}\"")
            };
            let links = Vec::from_iter(relations.iter().map(link)).join(", ");
            let printed = format!("HTTP/2.0 {status} Any\nLink: {links}\r\nRetry-After: 5\r\n\r\n{body}");
            let answer = Answer::parse(&printed).unwrap();
            prop_assert_eq!(answer.header("retry-after"), Some("5"));
            prop_assert_eq!((answer.status, answer.body, answer.next_query()), (status, &*body, Some(query.clone())));
        }
    }
}
