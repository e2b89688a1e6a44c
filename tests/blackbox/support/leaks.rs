//! Finds a world's processes by its root, a random path that nothing else on the machine mentions.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// A detached process that has just reported its result may still be on its way out.
const PATIENCE: Duration = Duration::from_secs(10);

pub fn assert_none(root: &Path) {
    let started = Instant::now();
    while !processes_of(root).is_empty() {
        if started.elapsed() > PATIENCE {
            panic!("the test left processes behind: {:#?}", end(root));
        }
        thread::sleep(Duration::from_millis(10));
    }
}

/// Kills them all, and returns their command lines.
pub fn end(root: &Path) -> Vec<String> {
    let mut ended = Vec::new();
    // One may start another while it is being killed.
    for _ in 0..3 {
        for (pid, command) in processes_of(root) {
            let _ = kill_process(pid, Signal::KILL);
            ended.push(command);
        }
    }
    ended.sort();
    ended.dedup();
    ended
}

#[cfg(target_os = "linux")]
fn processes_of(root: &Path) -> Vec<(Pid, String)> {
    use std::fs;

    let describe = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let text =
            |name| Some(String::from_utf8_lossy(&fs::read(entry.path().join(name)).ok()?).into_owned());
        let belongs = fs::read_link(entry.path().join("cwd")).is_ok_and(|dir| dir.starts_with(root))
            || text("environ")?.contains(root.to_str()?);
        belongs.then(|| (pid, text("cmdline").unwrap_or_default().replace('\0', " ")))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
}

#[cfg(not(target_os = "linux"))]
fn processes_of(root: &Path) -> Vec<(Pid, String)> {
    let listing =
        super::Output::of(std::process::Command::new("ps").args(["-xEww", "-o", "pid=,command="])).ok();
    let describe = |line: &str| {
        let (pid, command) = line.trim_start().split_once(' ')?;
        command.contains(root.to_str()?).then_some((Pid::from_raw(pid.parse().ok()?)?, command.to_owned()))
    };
    listing.lines().filter_map(describe).collect()
}
