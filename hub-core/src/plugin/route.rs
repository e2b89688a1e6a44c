use std::fmt;

use async_trait::async_trait;
use axum::body::Bytes;
use axum::extract::{Query, RawPathParams};
use axum::http::{Method, StatusCode, request};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa::openapi::RefOr;

use crate::http::{Caller, Response};
use crate::{Hub, Result, err};

/// One HTTP endpoint. Its credential, path, method and body size are checked before it is called.
#[async_trait]
pub trait Route: Sync {
    fn endpoint(&self) -> Endpoint;

    /// An error's kind picks the status, and [`Self::failure`] the body.
    async fn handle(&self, call: Call) -> Result<Response>;

    fn failure(&self, message: &str) -> Value {
        json!({ "error": message })
    }
}

/// A request that passed the gate.
pub struct Call {
    pub hub: Hub,
    /// `None` only on a public route.
    pub caller: Option<Caller>,
    pub head: request::Parts,
    /// Empty unless the route is a write.
    pub body: Bytes,
    pub(crate) params: Option<RawPathParams>,
}

impl Call {
    /// A `{name}` of the path, percent-decoded.
    pub fn param(&self, name: &str) -> &str {
        self.params.iter().flatten().find(|&(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// The body. An empty one counts as `{}`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(if self.body.is_empty() { b"{}" } else { &self.body })
            .map_err(|error| err!(Malformed, "the body is not as this route expects: {error}"))
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        Query::try_from_uri(&self.head.uri).map(|query| query.0).map_err(|error| err!(Malformed, "{error}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    Owner,
    Public,
}

/// Where a route lives, who may call it, and what the API description says of it.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) name: &'static str,
    pub(crate) method: Method,
    pub(crate) path: &'static str,
    pub(crate) access: Access,
    pub(crate) claims: Option<fn(&request::Parts) -> bool>,
    pub(crate) body_limit: usize,
    pub(crate) summary: &'static str,
    pub(crate) query: Vec<(&'static str, Schema)>,
    pub(crate) request: Option<Schema>,
    pub(crate) success: Option<Content>,
    pub(crate) failure: Option<Schema>,
    pub(crate) other_statuses: &'static [StatusCode],
}

#[derive(Clone, Copy)]
pub(crate) struct Content {
    pub media_type: &'static str,
    pub schema: Schema,
}

/// Describes a type when asked, adding the types that it refers to.
pub(crate) type Schema = fn(&mut Vec<(String, SchemaObject)>) -> SchemaObject;
type SchemaObject = RefOr<utoipa::openapi::Schema>;

impl Endpoint {
    const DEFAULT_BODY_LIMIT: usize = 64 << 10;

    /// `path` may hold `{segment}` parameters, and may end in `{*rest}`.
    pub fn new(name: &'static str, method: Method, path: &'static str) -> Self {
        Self {
            name,
            method,
            path,
            access: Access::Owner,
            claims: None,
            body_limit: Self::DEFAULT_BODY_LIMIT,
            summary: "",
            query: Vec::new(),
            request: None,
            success: None,
            failure: None,
            other_statuses: &[],
        }
    }

    pub fn get(name: &'static str, path: &'static str) -> Self {
        Self::new(name, Method::GET, path)
    }

    pub fn post(name: &'static str, path: &'static str) -> Self {
        Self::new(name, Method::POST, path)
    }

    #[must_use]
    pub fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    /// Makes this a route of last resort, for those requests that `claims` picks among the ones whose path no route has.
    #[must_use]
    pub fn fallback(self, claims: fn(&request::Parts) -> bool) -> Self {
        Self { claims: Some(claims), ..self }
    }

    #[must_use]
    pub fn body_limit(self, body_limit: usize) -> Self {
        Self { body_limit, ..self }
    }

    #[must_use]
    pub fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// An optional query parameter.
    #[must_use]
    pub fn query<T: ToSchema>(mut self, name: &'static str) -> Self {
        self.query.push((name, describe::<T>));
        self
    }

    #[must_use]
    pub fn takes<T: ToSchema>(self) -> Self {
        Self { request: Some(describe::<T>), ..self }
    }

    #[must_use]
    pub fn returns<T: ToSchema>(self) -> Self {
        Self { success: Some(Content { media_type: "application/json", schema: describe::<T> }), ..self }
    }

    /// Answers with server-sent events whose data is a `T`.
    #[must_use]
    pub fn streams<T: ToSchema>(self) -> Self {
        Self { success: Some(Content { media_type: "text/event-stream", schema: describe::<T> }), ..self }
    }

    /// The type of [`Route::failure`]'s body, where a route has its own.
    #[must_use]
    pub fn fails_with<T: ToSchema>(self) -> Self {
        Self { failure: Some(describe::<T>), ..self }
    }

    /// The statuses that the route itself may answer besides 200.
    #[must_use]
    pub fn also(self, other_statuses: &'static [StatusCode]) -> Self {
        Self { other_statuses, ..self }
    }

    pub(crate) fn is_write(&self) -> bool {
        !self.method.is_safe()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

pub(super) fn describe<T: ToSchema>(components: &mut Vec<(String, SchemaObject)>) -> SchemaObject {
    T::schemas(components);
    T::schema()
}
