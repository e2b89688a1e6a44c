//! One turn of a program that speaks no ACP: the prompt goes in, and a log that ends in a `Result` comes out.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use hub_core::process::{self, Ending, Launcher, Limits, Stop};
use hub_core::{Context, Result, bail, files, locked, text};

use super::{Assignment, Budget, CutShort, Memory, Outcome, TurnEnd, Usage};
use crate::acp::{MAX_TURN_BYTES, brief};
use crate::transcript::worker_log;

/// How often the stall limit and the budget are looked at.
const TICK: Duration = Duration::from_millis(500);

/// What the program's two outputs have in common.
struct Output {
    last_heard: Mutex<Instant>,
    bytes: AtomicU64,
    /// Why it is no longer recorded, as the end of a sentence about the program.
    fault: OnceLock<String>,
    halt: Stop,
}

/// Runs `assignment.agent` as a plain program. `log_path` is where `assignment.log` can be read back.
///
/// Its cost is that of its whole session, so an earlier turn's is taken off.
pub fn run_command(assignment: Assignment<'_>, log_path: &Path, budget: &mut dyn Budget) -> Result<TurnEnd> {
    let Assignment { settings, agent, backend, policy, prompt, resume, log, stderr, .. } = assignment;
    let Assignment { stall, wall, grace, stop, .. } = assignment;
    let (prompt, earlier) =
        resume.map_or((prompt, Memory::default()), |resume| (resume.prompt, resume.earlier));
    let mut command = backend.confine(agent.policy(settings, policy)?)?.command(&agent.argv[0]);
    let (out, err) = (io::pipe().context("cannot make a pipe")?, io::pipe().context("cannot make a pipe")?);
    command.args(&agent.argv[1..]).stdin(files::scratch(&prompt)?).stdout(out.1).stderr(err.1);

    let halt = Stop::default();
    let (limits, on_stop) = (Limits { timeout: wall, grace, stop: halt.clone() }, halt.clone());
    let _listening = stop.listen(move || on_stop.request());
    let output = &Output { last_heard: Instant::now().into(), bytes: 0.into(), fault: OnceLock::new(), halt };
    let mut cut_short = None;
    let ending = thread::scope(|scope| {
        let (ended, end) = mpsc::channel();
        scope.spawn(move || output.record(out.0, log));
        scope.spawn(move || output.record(err.0, stderr));
        // The command holds the pipes open, so it goes with this thread.
        scope.spawn(move || ended.send(process::run(&mut command, &limits)));
        loop {
            match end.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) if output.halt.is_requested() => continue,
                Err(RecvTimeoutError::Timeout) => {}
                ended => return ended.context("lost the worker")?.context("cannot start the worker"),
            }
            let is_silent = stall.is_some_and(|stall| locked(&output.last_heard).elapsed() > stall);
            let is_spent = !budget.allows(&Usage::default());
            cut_short = is_silent.then_some(CutShort::Stall).or(is_spent.then_some(CutShort::Budget));
            cut_short.inspect(|_| output.halt.request());
        }
    })?;

    let result = worker_log::ending(log_path)?;
    let total = result.as_ref().and_then(|result| result.cost_usd);
    let cost_usd = total.map(|total| total - earlier.cost_within(total));
    budget.allows(&Usage { cost_usd, ..Usage::default() });
    let seconds = |limit: Option<Duration>| limit.unwrap_or_default().as_secs();
    let (outcome, cut_short, how) = match (output.fault.get(), ending, &result) {
        (Some(fault), ..) => (Outcome::Failed, None, Some(fault.clone())),
        (_, Ending::TimedOut, _) => {
            (Outcome::Terminated, Some(CutShort::WallTime), Some(format!("ran for over {} s", seconds(wall))))
        }
        (_, Ending::Stopped, _) if cut_short == Some(CutShort::Stall) => {
            (Outcome::Terminated, cut_short, Some(format!("was silent for {} s", seconds(stall))))
        }
        (_, Ending::Stopped, _) => {
            (Outcome::Cancelled, cut_short.or(Some(CutShort::Stop)), Some("was stopped".into()))
        }
        (_, _, Some(result)) if result.outcome == Outcome::Completed => (Outcome::Completed, None, None),
        (_, _, Some(worker_log::Ending { outcome, text, .. })) => {
            (*outcome, None, Some(format!("ended with `{outcome}`: {}", brief(&text::one_line(text)))))
        }
        // 125 is the sandbox's own failure. A shell says 126 for "cannot run" and 127 for "not found".
        (_, _, None) if matches!(ending.code(), Some(125..=127)) => {
            bail!(
                Setup,
                "the worker `{}` {ending}, so it or a program that it needs could not start; see its stderr.log",
                agent.name
            )
        }
        (_, _, None) => {
            (Outcome::Terminated, None, Some(format!("{ending} without printing a `Result` line")))
        }
    };
    Ok(TurnEnd {
        outcome,
        text: result.map(|result| result.text).unwrap_or_default(),
        cost_usd,
        cut_short,
        failure: how.map(|how| format!("the worker {how}")),
        used_tools: true,
        model_error: None,
        memory: Some(Memory { cost_usd: total.or(earlier.cost_usd), ..earlier }),
    })
}

impl Output {
    /// Copies one output to its file until it closes, or until the program has to be stopped for it.
    fn record(&self, mut pipe: impl Read, mut file: File) {
        let mut buffer = vec![0; 64 << 10];
        let fault = loop {
            let count = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(count) => count,
            };
            *locked(&self.last_heard) = Instant::now();
            if self.bytes.fetch_add(count as u64, Ordering::Relaxed) > MAX_TURN_BYTES {
                break format!("printed over {} MiB in one turn", MAX_TURN_BYTES >> 20);
            }
            if let Err(error) = file.write_all(&buffer[..count]) {
                break format!("could not be recorded: {error}");
            }
        };
        self.fault.get_or_init(|| fault);
        self.halt.request();
    }
}
