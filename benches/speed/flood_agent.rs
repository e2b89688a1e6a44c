//! An ACP agent that sends numbered, timestamped updates. Its prompt is `<count> <per second>`,
//! where a rate of 0 means as fast as they are taken.

use std::io::{self, BufWriter, Write};
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

pub const COMMAND: &str = "flood-agent";
/// Makes an update 220 bytes long.
const PADDING: &str = "..............................................";

pub fn serve() {
    let mut output = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    for line in io::stdin().lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).unwrap();
        let result = match request["method"].as_str() {
            Some("initialize") => json!({"protocolVersion": 1, "agentCapabilities": {}}),
            Some("session/new") => json!({"sessionId": "s"}),
            Some("session/prompt") => {
                let (count, rate) =
                    request["params"]["prompt"][0]["text"].as_str().unwrap().split_once(' ').unwrap();
                flood(&mut output, count.parse().unwrap(), rate.trim().parse().unwrap());
                json!({"stopReason": "end_turn"})
            }
            _ => continue,
        };
        writeln!(output, "{}", json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).unwrap();
        output.flush().unwrap();
    }
}

pub fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap()
}

fn flood(output: &mut impl Write, count: u32, rate: u32) {
    let started = Instant::now();
    for number in 0..count {
        if rate > 0 {
            output.flush().unwrap();
            thread::sleep((Duration::from_secs(number.into()) / rate).saturating_sub(started.elapsed()));
        }
        writeln!(
            output,
            r#"{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"s","update":{{"sessionUpdate":"agent_message_chunk","content":{{"type":"text","text":"@{};{PADDING}"}}}}}}}}"#,
            now().as_nanos()
        )
        .unwrap();
    }
}
