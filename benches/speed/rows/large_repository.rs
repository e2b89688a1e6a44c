//! Starting a task in a repository of 100,000 files.

use std::fmt::Write;
use std::fs::{self, File};

use crate::measure::{medians, sampler, time};
use crate::row::{Row, Target};
use crate::support::{Output, TestProject, World};

const FILES: usize = 100_000;

pub fn rows() -> Vec<Row> {
    let world = World::new();
    world.use_fake_agent();
    let project = world.project("large", &[]);
    fill(&project);
    // What the turn before wrote must not be flushed on this one's time.
    let flush = || Output::of(world.command("sync").args(["--file-system", "."])).ok();

    let start_task = |round| {
        // The agent gives up as soon as it has seen the last file, so nothing follows the start-up.
        let brief = format!("RUN: test -f {} && touch seen\nFAIL: Enough", path_of(FILES - 1));
        let task = project.queue(&format!("task-{round}"), &brief, "off");
        flush();
        let took = time(|| project.arc(&["start", &task]).ok());
        let shown = project.arc(&["show", &task]).ok();
        let clone = shown.lines().find_map(|line| line.strip_prefix("workspace: ")).unwrap();
        assert!(world.path(clone).join("seen").exists());
        fs::remove_dir_all(clone).unwrap();
        took
    };
    let add_worktree = |_| {
        flush();
        let took = time(|| project.git(&["worktree", "add", "--quiet", "--detach", "../worktree"]));
        project.git(&["worktree", "remove", "--force", "../worktree"]);
        took
    };
    let [ours, worktree] = medians(3, [sampler(start_task), sampler(add_worktree)]);
    let row = Row::new("Task start-up, 100,000 files", ours.unwrap(), "`git worktree add`", worktree);
    vec![row.at_most(Target::Times(1.5))]
}

fn fill(project: &TestProject<'_>) {
    let mut stream = "commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n".to_owned();
    stream += "from refs/heads/main^0\n";
    for number in 0..FILES {
        let text = format!("line {number}\n").repeat(40);
        write!(stream, "M 100644 inline {}\ndata {}\n{text}\n", path_of(number), text.len()).unwrap();
    }
    let stream = File::open(project.world.write("tmp/stream", stream)).unwrap();
    let mut import = project.world.command("git");
    Output::of(import.current_dir(&project.dir).args(["fast-import", "--quiet"]).stdin(stream)).ok();
}

fn path_of(number: usize) -> String {
    format!("d{}/e{}/f{number}.txt", number / 2500, number / 50 % 50)
}
