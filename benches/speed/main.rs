//! Measures radian beside its peers, and prints a Markdown table. See docs/performance.md.
//!
//! Each argument picks the groups of rows whose name holds it. With none, all run.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a failed step should end the run")]

mod bare_axum;
mod flood_agent;
mod measure;
mod peers;
mod row;
mod rows;
mod server;
mod store;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/blackbox/support/mod.rs"]
mod support;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut filters: Vec<String> = std::env::args().skip(1).collect();
    if let [command, port] = &filters[..]
        && command == bare_axum::COMMAND
    {
        bare_axum::serve(port.parse().unwrap());
        return ExitCode::SUCCESS;
    }
    if filters == [flood_agent::COMMAND] {
        flood_agent::serve();
        return ExitCode::SUCCESS;
    }
    filters.retain(|argument| argument != "--bench"); // cargo's own

    let is_picked = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let picked: Vec<_> = rows::GROUPS.iter().filter(|(name, _)| is_picked(name)).collect();
    if picked.is_empty() {
        let names: Vec<_> = rows::GROUPS.iter().map(|(name, _)| *name).collect();
        eprintln!("No rows have that name; pick from {}", names.join(", "));
        return ExitCode::from(2);
    }
    println!("{}", row::HEADING);
    for (_, measure) in picked {
        measure().iter().for_each(|row| println!("{row}"));
    }
    ExitCode::SUCCESS
}
