//! The HTTP side of the frame: what happens to a request before and after its [`Route`](crate::Route).

mod body;
mod dispatch;
mod gate;
mod idempotency;
mod openapi;
mod reply;

pub use axum::http::StatusCode;
pub use axum::response::Response;
pub(crate) use dispatch::router;
pub use gate::Caller;
pub(crate) use gate::Gate;
pub use idempotency::PartlyApplied;
pub use openapi::openapi;
pub use reply::{event_stream, json, json_bytes, no_content, status_of};
