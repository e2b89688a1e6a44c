//! A real reverse proxy, on a Unix socket.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Child;

use super::{World, eventually};

pub struct Nginx {
    process: Child,
    socket: PathBuf,
}

impl Nginx {
    /// `site` is what goes in the `http` block, with `$SOCKET` where it listens.
    pub fn start(world: &World, site: &str) -> Self {
        let (socket, kinds) =
            (world.path("nginx.sock"), ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]);
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {} {} }}",
            String::from_iter(kinds.map(|kind| format!("{kind}_temp_path tmp/{kind};"))),
            site.replace("$SOCKET", &format!("unix:{}", socket.display())),
        );
        let program = which::which("nginx").or_else(|_| which::which("/usr/sbin/nginx"));
        let mut nginx = world.command(program.expect("nginx is missing; run `make test`, which installs it"));
        nginx.args(["-e", "stderr", "-p"]).arg(world.root()).arg("-c").arg(world.write("nginx.conf", config));
        let nginx = Self { process: nginx.spawn().unwrap(), socket };
        eventually("nginx listened", || UnixStream::connect(&nginx.socket).is_ok());
        nginx
    }

    pub fn connect(&self) -> UnixStream {
        UnixStream::connect(&self.socket).unwrap()
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
