//! Builds the web app into `web/dist`, from where `src/app.rs` embeds it.

use std::fs;
use std::path::Path;
use std::process::Command;

const WEB: &str = "../web";
const INPUTS: [&str; 5] = ["index.html", "package-lock.json", "public", "src", "vite.config.ts"];

fn main() -> Result<(), String> {
    for input in INPUTS {
        println!("cargo::rerun-if-changed={WEB}/{input}");
    }
    let modified = |name| fs::metadata(Path::new(WEB).join(name)).and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(&["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
    }
    npm(&["run", "build"])
}

fn npm(args: &[&str]) -> Result<(), String> {
    let cause = match Command::new("npm").args(args).current_dir(WEB).status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    Err(format!("`npm {}` failed ({cause}); building the web app takes Node 20.19 or later", args.join(" ")))
}
