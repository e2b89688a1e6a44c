//! The floor for a request: axum with one handler, and no credential to check.

use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde::Serialize;

use crate::server::Server;
use crate::support::{World, free_port};

/// The first argument that makes the benchmark's executable call [`serve`].
pub const COMMAND: &str = "serve-bare-axum";

#[derive(Serialize)]
struct Versions {
    api_version: u32,
    schema_version: u32,
}

/// It is sent `authorization`, so that it reads the same bytes as the hub, and ignores it.
pub fn start(world: &World, authorization: Option<String>) -> Server {
    let (port, mut command) = (free_port(), world.command(std::env::current_exe().unwrap()));
    Server::start(command.args([COMMAND, &port.to_string()]), port, authorization, "/v1/version")
}

pub fn serve(port: u16) {
    let version = async || Json(Versions { api_version: 3, schema_version: 1 });
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await.unwrap();
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        axum::serve(listener, Router::new().route("/v1/version", get(version))).await.unwrap();
    });
}
