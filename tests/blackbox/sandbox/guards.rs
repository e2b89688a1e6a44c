//! What a confined command can and cannot touch.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use super::{Running, inside, world_on};

on_each_backend! {
    only_the_workspace_and_private_folders_are_written,
    secrets_are_hidden,
    credentials_stay_hidden_in_a_home_that_the_user_opens,
    the_user_can_open_more_paths,
    programs_in_the_workspace_stay_writable_and_the_home_is_no_workspace,
    only_listed_variables_come_in,
    processes_outside_are_out_of_reach,
    sockets_outside_are_closed_and_the_network_is_open,
    the_host_does_not_follow_planted_links,
    a_path_through_a_planted_link_is_refused,
}

fn only_the_workspace_and_private_folders_are_written(backend: &str) {
    let world = world_on(backend);
    let kept = ["home/.bashrc", "home/.gitconfig", "bin/tool", "other/file"]
        .map(|path| world.write(path, "# kept\n"));
    inside(&world, r#"echo 1 > made; echo 2 > "$TMPDIR/made"; echo 3 >> ~/.bashrc; echo 4 > /dev/stderr"#)
        .ok();
    assert_eq!(world.read("work/made"), "1\n");
    assert_eq!(inside(&world, r#"cat "$TMPDIR/made" ~/.bashrc"#).ok(), "2\n3");

    let beside = [world.path("home/new"), world.path("bin/new"), world.radian_home().join("new")];
    for path in kept.iter().chain(&beside) {
        inside(&world, &format!("rm -f {path:?} || true; echo changed > {path:?}"));
    }
    assert_eq!(kept.map(|path| world.read(path)), ["# kept\n"; 4]);
    assert_eq!(beside.map(|path| path.exists()), [false; 3]);
}

fn secrets_are_hidden(backend: &str) {
    let world = world_on(backend);
    let secrets =
        ["home/.radian/hub/token", "home/.ssh/id_ed25519", "home/notes.txt", "other/.env", "tmp/file"];
    let secrets = secrets.map(|path| format!("{:?}", world.write(path, "secret")));
    let output = inside(&world, &format!("echo ran; cat {} {:?}", secrets.join(" "), world.config_file()));
    assert_eq!((output.stdout.as_str(), output.status), ("ran\n", Some(1)));
}

fn credentials_stay_hidden_in_a_home_that_the_user_opens(backend: &str) {
    let world = world_on(backend);
    world.configure("sandbox.readable = ['~']\nsandbox.hidden = ['~/diary']");
    world.configure("hub.tls = { cert = '~/tls.crt', key = '~/tls.key' }");
    world.write("home/.cargo/notes", "open");
    let secrets = ".radian/hub/token .ssh/id .cargo/credentials.toml .git-credentials .config/gh/hosts.yml \
                   .codex/auth.json .claude/.credentials.json .npmrc diary/monday .radian/hub/devices.json tls.key";
    secrets.split(' ').for_each(|path| drop(world.write(world.home().join(path), "secret")));
    assert_eq!(inside(&world, &format!("cd {:?}; cat .cargo/notes {secrets}", world.home())).stdout, "open");
}

fn the_user_can_open_more_paths(backend: &str) {
    let world = world_on(backend);
    world.write("elsewhere/data/file", "data");
    world.write("home/out/file", "");
    symlink("../elsewhere/data", world.path("home/data")).unwrap();
    world.configure("sandbox.readable = ['~/data', '~/absent']\nsandbox.writable = ['~/out']");
    inside(&world, &format!("cd {:?}; cat data/file > out/file; ! touch data/new", world.home())).ok();
    assert_eq!(world.read("home/out/file"), "data");
}

fn programs_in_the_workspace_stay_writable_and_the_home_is_no_workspace(backend: &str) {
    let mut world = world_on(backend);
    world.write("work/.venv/bin/tool", "");
    world.set_env(
        "PATH",
        format!("{}:{}", world.path("work/.venv/bin").display(), std::env::var("PATH").unwrap()),
    );
    inside(&world, "rm -r .venv").ok();
    let refusal = world.radian_in(&world.home(), &["sandbox", "run", "true"]).fails(3);
    assert!(refusal.contains("holds your home"), "{refusal}");
}

fn only_listed_variables_come_in(backend: &str) {
    let mut world = world_on(backend);
    world.configure("sandbox.allow_env = ['ALLOWED']");
    world.set_env("ALLOWED", "yes");
    world.set_env("HTTP_PROXY", "http://127.0.0.1:1");
    world.set_env("HTTPS_PROXY", "http://user:secret@127.0.0.1:1");
    for name in ["GITHUB_TOKEN", "ANTHROPIC_API_KEY", "SSH_AUTH_SOCK"] {
        world.set_env(name, "secret");
    }
    let variables = inside(&world, "env").ok();
    assert!(variables.contains("ALLOWED=yes") && variables.contains("HTTP_PROXY="), "{variables}");
    assert!(!variables.contains("secret") && !variables.contains("RADIAN_HOME"), "{variables}");
}

fn processes_outside_are_out_of_reach(backend: &str) {
    let world = world_on(backend);
    let mut outside = Running::start(world.command("cat").env("TOKEN", "secret"));
    let pid = outside.process.id();
    let script = format!("! cat /proc/{pid}/environ && ! ls /proc/{pid}/cwd/ && ! kill -KILL {pid}");
    assert_eq!(inside(&world, &script).ok(), "");
    assert_eq!(outside.ask("alive"), "alive");
    inside(&world, "sleep 600 & kill $!").ok();
}

fn sockets_outside_are_closed_and_the_network_is_open(backend: &str) {
    let world = world_on(backend);
    let connect = |family: &str, address: String| {
        let program = format!("import socket; s = socket.socket(socket.{family}); s.connect({address})");
        world.write("work/connect.py", program);
        inside(&world, "python3 connect.py").status
    };
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_eq!(connect("AF_INET", format!("('127.0.0.1', {})", tcp.local_addr().unwrap().port())), Some(0));

    for path in [world.radian_home().join("control"), world.path("tmp/agent")] {
        let _listener = UnixListener::bind(&path).unwrap();
        assert_eq!(connect("AF_UNIX", format!("{path:?}")), Some(1));
    }
    #[cfg(target_os = "linux")]
    {
        use std::os::linux::net::SocketAddrExt;
        let name = world.root().to_str().unwrap();
        let address = std::os::unix::net::SocketAddr::from_abstract_name(name).unwrap();
        let _listener = UnixListener::bind_addr(&address).unwrap();
        assert_eq!(connect("AF_UNIX", format!("'\\0{name}'")), Some(1));
    }
}

fn the_host_does_not_follow_planted_links(backend: &str) {
    let world = world_on(backend);
    world.write("home/.config/git/ignore", "*.swp\n");
    let (file, folder) = (world.write("victim/file", "kept"), world.path("victim"));
    let plant = format!(
        r#"rm -r ~/.config "$CARGO_HOME/config.toml"; mkfifo "$CARGO_HOME/config.toml"
           ln -sf {file:?} ~/.gitconfig; ln -s {folder:?} ~/.config"#
    );
    inside(&world, &plant).ok();
    assert_eq!(inside(&world, "git config user.name; cat ~/.config/git/ignore").ok(), "Owner\n*.swp");
    assert_eq!(world.read(file), "kept");
    assert_eq!(folder.read_dir().unwrap().count(), 1);
}

fn a_path_through_a_planted_link_is_refused(backend: &str) {
    let world = world_on(backend);
    world.write("victim/file", "secret");
    world.configure(&format!("sandbox.readable = [{:?}]", world.path("work/data")));
    inside(&world, "ln -s ../victim data").ok();
    let refusal = inside(&world, "cat data/file").fails(3);
    assert!(refusal.contains("work/data, a link that code inside can change"), "{refusal}");
}
