//! The web app's files, which `build.rs` builds and which are kept compressed.

use std::borrow::Cow;
use std::io::Read;

use async_trait::async_trait;
use axum::body::Body;
use axum::http::{HeaderName, Response, header, request};
use flate2::read::GzDecoder;
use hub_core::http::{self, StatusCode};
use hub_core::plugin::{Access, Call, Endpoint};
use hub_core::{Context, Plugin, Result, Route, err};
use rust_embed::Embed;

/// The page can run, load and call nothing but what this hub serves.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; \
    img-src 'self' data: blob:; connect-src 'self'; manifest-src 'self'; worker-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Every file is gzipped. A debug build reads them from this folder as they are asked for.
#[derive(Embed)]
#[folder = "../web/dist"]
struct Files;

struct App;

inventory::submit! { Plugin::Route(&App) }

#[async_trait]
impl Route for App {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("app", "/{*file}")
            .summary("A file of the web app, or its page for any navigation outside `/v1` and `/api`")
            .access(Access::Public)
            .fallback(|head| file_for(head).is_some())
            .also(&[StatusCode::NOT_MODIFIED])
    }

    async fn handle(&self, call: Call) -> Result<http::Response> {
        let head = &call.head;
        let name = file_for(head).unwrap_or_default();
        let file = Files::get(&format!("{name}.gz")).ok_or_else(|| err!(NotFound, "no file `{name}`"))?;
        let tag = format!("W/\"{}\"", hub_core::digest::sha256(file.metadata.sha256_hash()));
        // The name of a file under `assets/` holds a hash of its contents.
        let caching = if name.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" };
        let response = Response::builder()
            .header(header::CONTENT_TYPE, media_type(name))
            .header(header::CACHE_CONTROL, caching)
            .header(header::ETAG, &tag)
            .header(header::VARY, "accept, accept-encoding")
            .header(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY)
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(header::REFERRER_POLICY, "same-origin");
        if mentions(head, header::IF_NONE_MATCH, &tag) {
            response.status(StatusCode::NOT_MODIFIED).body(Body::empty())
        } else if mentions(head, header::ACCEPT_ENCODING, "gzip") {
            response.header(header::CONTENT_ENCODING, "gzip").body(file.data.into())
        } else {
            response.body(unzip(file.data)?.into())
        }
        .context("cannot write the response")
    }
}

fn file_for(head: &request::Parts) -> Option<&str> {
    let path = head.uri.path().trim_start_matches('/');
    if matches!(path.split('/').next(), Some("v1" | "api")) {
        None
    } else if Files::iter().any(|name| name.strip_suffix(".gz") == Some(path)) {
        Some(path)
    } else {
        mentions(head, header::ACCEPT, "text/html").then_some("index.html")
    }
}

fn mentions(head: &request::Parts, name: HeaderName, word: &str) -> bool {
    head.headers.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(word))
}

fn unzip(zipped: Cow<'_, [u8]>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    GzDecoder::new(&*zipped).read_to_end(&mut bytes).context("a file of the web app is damaged")?;
    Ok(bytes)
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("woff2") => "font/woff2",
        Some("webmanifest") => "application/manifest+json",
        _ => "application/octet-stream",
    }
}
