//! The sandbox, through `radian sandbox run`. The same tests run on each back end of this system.

/// Makes a test of each function, which takes the name of a back end, for each back end.
macro_rules! on_each_backend {
    ($($test:ident),+ $(,)?) => {
        #[cfg(target_os = "linux")]
        on_each_backend!(bubblewrap: $($test),+);
        #[cfg(target_os = "linux")]
        on_each_backend!(landlock: $($test),+);
        #[cfg(target_os = "macos")]
        on_each_backend!(seatbelt: $($test),+);
    };
    ($backend:ident: $($test:ident),+) => {
        mod $backend {
            $(#[test] fn $test() { super::$test(stringify!($backend)) })+
        }
    };
}

mod agents;
mod builds;
#[cfg(target_os = "linux")]
mod checkout;
#[cfg(target_os = "linux")]
mod choice;
mod guards;
#[cfg(target_os = "linux")]
mod lifetime;
#[cfg(target_os = "linux")]
mod login;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::support::{Output, World};

/// A world with a folder `work`, and this back end or `off`.
fn world_on(backend: &str) -> World {
    let world = World::new();
    world.write("work/README.md", "");
    match backend {
        "off" => world.configure("permissions.profile = 'full'"),
        _ => world.configure(&format!("sandbox.backend = '{backend}'")),
    }
    world
}

/// `radian sandbox run <options> -- sh -ec <script>`, in `work`.
fn shell(world: &World, options: &[&str], script: &str) -> Command {
    let mut command = world.radian_command();
    command
        .current_dir(world.path("work"))
        .args(["sandbox", "run"])
        .args(options)
        .args(["--", "sh", "-ec", script]);
    command
}

fn inside(world: &World, script: &str) -> Output {
    Output::of(&mut shell(world, &[], script))
}

/// A process that a test talks to line by line.
struct Running {
    process: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { stdout: BufReader::new(process.stdout.take().unwrap()), process }
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    fn ask(&mut self, line: &str) -> String {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
        self.line()
    }

    /// Returns once every process that shares the output has ended.
    fn rest(&mut self) -> String {
        let mut rest = String::new();
        self.stdout.read_to_string(&mut rest).unwrap();
        rest
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
