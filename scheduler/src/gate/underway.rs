//! `underway.json`: how far a stage has come that has no verdict yet. It is only for those who watch.

use std::path::PathBuf;

use hub_core::time::PreciseTime;
use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::records::Record;

/// Written as each shell line starts, to the folder of every attempt that it checks.
#[derive(Serialize, Deserialize)]
pub struct Underway {
    /// With the lines that have ended.
    pub so_far: Verdict,
    pub line: String,
    pub log: PathBuf,
    pub since: PreciseTime,
    pub to_come: Vec<String>,
}

impl Record for Underway {
    const FILE: &'static str = "underway.json";
}
