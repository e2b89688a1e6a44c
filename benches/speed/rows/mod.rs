//! The rows, a file to each group. To add one, write its `rows` and name it in [`GROUPS`].

mod chain;
mod event;
mod growth;
mod idle;
mod large_repository;
mod list;
mod queue;
mod request;
mod start;
mod streaming;
mod transcripts;
mod web;

use crate::row::Row;

/// The name that picks it, and the function that measures it.
type Group = (&'static str, fn() -> Vec<Row>);

pub const GROUPS: &[Group] = &[
    ("start", start::rows),
    ("idle", idle::rows),
    ("request", request::rows),
    ("http-list", list::over_http),
    ("cli-list", list::on_the_command_line),
    ("event", event::rows),
    ("chain", chain::rows),
    ("large-repository", large_repository::rows),
    ("merge-queue", queue::rows),
    ("session-stream", streaming::rows),
    ("session-list", transcripts::list),
    ("session-page", transcripts::newest_page),
    ("web", web::rows),
    ("growth", growth::rows),
];
