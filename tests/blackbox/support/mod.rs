//! What the tests share.

mod agents;
mod leaks;
mod model;
mod output;
mod world;

use std::path::{Path, PathBuf};

pub use model::ScriptedModel;
pub use output::Output;
pub use world::World;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}
