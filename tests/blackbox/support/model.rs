use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::{World, fixture};

/// A model on loopback that follows the directives in the prompt: see `fixtures/scripted-model`.
pub struct ScriptedModel {
    process: Child,
    port: u16,
    log: PathBuf,
}

impl ScriptedModel {
    pub fn start(world: &World) -> Self {
        let log = world.write("model-requests.jsonl", "");
        let mut python = world.command("python3");
        python.arg(fixture("scripted-model")).arg("--log").arg(&log).stdout(Stdio::piped());
        let process = python.spawn().expect("python3 is missing; run `make test`, which installs it");
        let mut model = Self { process, port: 0, log };
        let mut port = String::new();
        BufReader::new(model.process.stdout.take().unwrap()).read_line(&mut port).unwrap();
        model.port = port.trim().parse().expect("the scripted model did not start");
        model
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Each request so far, as `{path, body}`.
    pub fn requests(&self) -> Vec<serde_json::Value> {
        let log = std::fs::read_to_string(&self.log).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
