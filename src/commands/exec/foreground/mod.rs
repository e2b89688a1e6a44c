//! A session whose host is this process, with a person or a script at the other end.

mod asking;
mod conversation;
mod editor;
mod feed;
mod live;
mod plain;
mod scrollback;
mod slash;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hub_core::{Context, Result, bail};
use serde_json::{Value, json};
use sessions::control::parse_content;
use sessions::host::HostOptions;

use self::conversation::Conversation;
use self::live::Live;
pub use self::plain::Output;
use self::plain::Plain;
use crate::screen::Tty;

/// Takes prompts until the person leaves or the input ends. Returns the exit code.
pub fn converse(options: HostOptions, output: Output) -> Result<u8> {
    Live::run(options, |live| match output {
        Output::Text if Tty::is_available() => Conversation::run(live),
        _ => Plain::new(live, output)?.each_line(),
    })
}

/// Runs one turn, and returns the exit code for its outcome.
pub fn one_turn(options: HostOptions, prompt: &str, images: &[PathBuf], output: Output) -> Result<u8> {
    let text = match prompt {
        "-" => io::read_to_string(io::stdin()).context("cannot read the prompt from standard input")?,
        text => text.to_owned(),
    };
    let images: Vec<_> = images.iter().map(|path| image(path)).collect::<Result<_>>()?;
    let request = json!({"text": text, "images": images});
    // Checked first, so that a bad prompt leaves no session behind.
    if parse_content(&request)?.is_empty() {
        bail!(Usage, "the prompt is empty; say what the agent should do");
    }
    Live::run(options, |live| Plain::new(live, output)?.one_turn(request))
}

/// The file's own first bytes decide its type, whichever is named here.
fn image(path: &Path) -> Result<Value> {
    let bytes = fs::read(path).context(format_args!("cannot read the image {}", path.display()))?;
    Ok(json!({"mime": "image/png", "data": STANDARD.encode(bytes)}))
}
