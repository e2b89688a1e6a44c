//! From a request to its route. The checks run in this order: credential, path, method, body.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use axum::routing::any;
use serde_json::json;

use super::reply::{refusal, status_of};
use super::{Denied, body, idempotency};
use crate::plugin::{Access, Call, Endpoint, Route};
use crate::{Hub, Result};

/// The routes that share one path, or those of last resort.
struct Resource {
    hub: Hub,
    routes: Vec<(Endpoint, &'static dyn Route)>,
}

pub fn router(hub: &Hub) -> Router {
    let (mut by_path, mut fallbacks) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for route in hub.plugins().routes() {
        let endpoint = route.endpoint();
        let peers = if endpoint.claims.is_some() {
            &mut fallbacks
        } else {
            by_path.entry(endpoint.path).or_default()
        };
        peers.push((endpoint, route));
    }
    let handler = |routes| {
        let resource = Arc::new(Resource { hub: hub.clone(), routes });
        move |request: Request| async move { resource.serve(request).await }
    };
    let router = Router::new().fallback(handler(fallbacks));
    by_path.into_iter().fold(router, |router, (path, routes)| router.route(path, any(handler(routes))))
}

impl Resource {
    async fn serve(&self, request: Request) -> Response {
        let (mut head, body) = request.into_parts();
        let caller = self.hub.gate().admit(&self.hub, &head.headers);
        let matched = self.routes.iter().find(|(endpoint, _)| {
            endpoint.method == head.method && endpoint.claims.is_none_or(|claims| claims(&head))
        });
        let (endpoint, route) = match matched {
            Some((endpoint, route)) if caller.is_ok() || endpoint.access == Access::Public => {
                (endpoint, *route)
            }
            _ => {
                body::discard(body);
                return caller.map_or_else(deny, |_| self.no_such_route());
            }
        };
        let params = match endpoint.path.contains('{') {
            true => RawPathParams::from_request_parts(&mut head, &()).await.ok(),
            false => None,
        };
        let call = |body| Call { hub: self.hub.clone(), caller: caller.ok(), head, body, params };
        if !endpoint.is_write() {
            body::discard(body);
            return respond(route, route.handle(call(Default::default())).await);
        }
        match body::read(body, endpoint.body_limit).await {
            // Boxed, so that the rare write does not make every request's future large.
            Ok(body) => respond(route, Box::pin(idempotency::handle_once(route, call(body))).await),
            Err(unread) => {
                let mut response = refusal(unread.status, &json!({ "error": unread.message }));
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
                response
            }
        }
    }

    fn no_such_route(&self) -> Response {
        let Some((_, route)) = self.routes.iter().find(|(endpoint, _)| endpoint.claims.is_none()) else {
            return refusal(StatusCode::NOT_FOUND, &json!({ "error": "no such route" }));
        };
        let allowed: Vec<&str> = self.routes.iter().map(|(endpoint, _)| endpoint.method.as_str()).collect();
        let mut response = refusal(StatusCode::METHOD_NOT_ALLOWED, &route.failure("method not allowed"));
        response.headers_mut().extend(allowed.join(", ").parse().map(|allowed| (header::ALLOW, allowed)));
        response
    }
}

fn deny(denied: Denied) -> Response {
    if denied == Denied::ForeignOrigin {
        let error = "this sign-in was made for another address; sign in at this one with a new link";
        return refusal(StatusCode::FORBIDDEN, &json!({ "error": error }));
    }
    let mut response = refusal(StatusCode::UNAUTHORIZED, &json!({}));
    response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    response
}

fn respond(route: &dyn Route, result: Result<Response>) -> Response {
    result.unwrap_or_else(|error| refusal(status_of(error.kind()), &route.failure(&error.to_string())))
}
