//! Real tools work inside, with the user's settings and without the user's secrets.

use std::env;
use std::path::Path;

use super::{Running, inside, world_on};
use crate::support::{Output, World};

on_each_backend! {
    git_commits_for_a_user_who_signs_and_has_no_identity,
    cargo_builds_with_a_crate_from_the_users_registry,
    npm_installs_into_the_cache_and_runs_tests,
    pip_installs_from_the_users_index,
}

/// Serves the folder `served` on loopback.
fn serve(world: &World) -> (Running, String) {
    let mut python = world.command("python3");
    python.args(["-um", "http.server", "0", "--bind", "127.0.0.1", "--directory", "served"]);
    let mut server = Running::start(python.stderr(std::process::Stdio::null()));
    let url = server.line().split(['(', ')']).nth(1).unwrap().to_owned();
    (server, url)
}

fn pack(world: &World, folder: &str, archive: impl AsRef<Path>) -> Vec<u8> {
    let archive = world.write(archive, "");
    Output::of(world.command("tar").arg("czf").arg(&archive).arg(folder)).ok();
    std::fs::read(archive).unwrap()
}

fn git_commits_for_a_user_who_signs_and_has_no_identity(backend: &str) {
    let world = world_on(backend);
    let commit = "git init -q; git commit -q --allow-empty -m Work; git log -1 --format='%an <%ae>'";
    assert_eq!(inside(&world, commit).ok(), "Owner <owner@example.com>");
    world.write("home/.gitconfig", "[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n");
    assert_eq!(inside(&world, commit).ok(), "radian <radian@localhost>");
}

fn cargo_builds_with_a_crate_from_the_users_registry(backend: &str) {
    let world = world_on(backend);
    let (server, url) = serve(&world);
    let manifest = |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    world.write("answer-1.0.0/Cargo.toml", manifest("answer"));
    world.write("answer-1.0.0/src/lib.rs", "pub const IT: u8 = 42;");
    let sum = hub_core::digest::sha256(pack(&world, "answer-1.0.0", "served/answer/1.0.0/download"));
    world.write("served/config.json", format!(r#"{{"dl":"{url}"}}"#));
    let version = format!(r#"{{"name":"answer","vers":"1.0.0","deps":[],"cksum":"{sum}","features":{{}}}}"#);
    world.write("served/an/sw/answer", version);
    let config = format!("[registries.own]\nindex = 'sparse+{url}'\ntoken = 'secret'");
    world.write("home/.cargo/config.toml", config);
    world.write(
        "work/Cargo.toml",
        manifest("app") + "[dependencies]\nanswer = { version = '1', registry = 'own' }",
    );
    world.write("work/src/main.rs", r#"fn main() { println!("{}", answer::IT) }"#);

    assert_eq!(inside(&world, r#"cargo run -q; ! grep secret "$CARGO_HOME/config.toml""#).ok(), "42");
    drop(server);
    inside(&world, "cargo fetch --offline").ok();
    assert!(!world.path("home/.cargo/registry").exists());
}

fn npm_installs_into_the_cache_and_runs_tests(backend: &str) {
    let world = world_on(backend);
    let (_server, url) = serve(&world);
    world.write("package/package.json", r#"{"name":"answer","version":"1.0.0"}"#);
    world.write("package/index.js", "module.exports = 42");
    pack(&world, "package", "served/answer.tgz");
    let version = format!(r#"{{"name":"answer","version":"1.0.0","dist":{{"tarball":"{url}answer.tgz"}}}}"#);
    world.write("served/answer", format!(r#"{{"name":"answer","versions":{{"1.0.0":{version}}}}}"#));
    world.write("home/.npmrc", format!("registry={url}\n//127.0.0.1/:_authToken=secret\n"));
    let package = r#"{"dependencies":{"answer":"1"},"scripts":{"test":"node -p \"require('answer')\""}}"#;
    world.write("work/package.json", package);

    let script = r#"npm install --silent --no-audit; npm test --silent; ! grep secret ~/.npmrc"#;
    assert_eq!(inside(&world, script).ok(), "42");
    assert!(inside(&world, r#"ls "$npm_config_cache""#).ok().contains("_cacache"));
    assert!(!world.path("home/.npm").exists());
}

fn pip_installs_from_the_users_index(backend: &str) {
    let mut world = world_on(backend);
    if let Some(pyenv) = env::var_os("PYENV_ROOT") {
        world.set_env("PYENV_ROOT", pyenv);
    }
    let (_server, url) = serve(&world);
    world.write("answer.py", "IT = 42");
    world.write("answer-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1\n");
    world.write("answer-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    world.write("answer-1.dist-info/RECORD", "");
    let mut zip = world.command("python3");
    let wheel = world.write("served/answer/answer-1-py3-none-any.whl", "");
    Output::of(zip.args(["-m", "zipfile", "-c"]).arg(wheel).args(["answer.py", "answer-1.dist-info"])).ok();
    world.write("home/.config/pip/pip.conf", format!("[global]\nindex-url = {url}\n"));

    let script = "python3 -m venv --without-pip --system-site-packages .venv; . .venv/bin/activate
                  python -m pip install -q answer; python -c 'import answer; print(answer.IT)'";
    assert_eq!(inside(&world, script).ok(), "42");
}
