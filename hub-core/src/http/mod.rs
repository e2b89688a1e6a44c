//! The HTTP side of the frame: what happens to a request before and after its [`Route`](crate::Route).

mod body;
mod dispatch;
mod gate;
mod idempotency;
mod openapi;
mod origin;
mod reply;

pub use axum::http::StatusCode;
pub use axum::response::Response;
pub(crate) use dispatch::router;
pub(crate) use gate::Gate;
pub use gate::{Caller, Denied, Grant};
pub use idempotency::PartlyApplied;
pub use openapi::openapi;
pub use origin::Origin;
pub use reply::{event_stream, json, json_bytes, no_content, refusal, secret_json, status_of};
