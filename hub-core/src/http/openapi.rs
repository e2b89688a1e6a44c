//! The API description, derived from the registered routes.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde_json::{Map, Value, json};

use super::idempotency;
use crate::plugin::{Access, Content, Endpoint, Plugins, Schema};

pub fn openapi(plugins: &Plugins) -> Value {
    let mut components = Vec::new();
    let mut paths = BTreeMap::<String, Map<String, Value>>::new();
    for endpoint in plugins.routes().map(|route| route.endpoint()) {
        let operation = operation(&endpoint, &mut |schema| json!(schema(&mut components)));
        let methods = paths.entry(endpoint.path.replace("{*", "{")).or_default();
        methods.insert(endpoint.method.as_str().to_lowercase(), operation);
    }
    let commands = web_commands(plugins, &mut |schema| json!(schema(&mut components)));
    let mut schemas = BTreeMap::from_iter(components.into_iter().map(|(name, schema)| (name, json!(schema))));
    schemas.insert("WebCommands".into(), commands);
    json!({
        "openapi": "3.1.0",
        "info": { "title": "radian hub", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": schemas,
        },
    })
}

/// OpenAPI has no words for a WebSocket, so one schema holds each message of `/ws/web` with its replies.
fn web_commands(plugins: &Plugins, describe: &mut dyn FnMut(Schema) -> Value) -> Value {
    let object = |fields: Map<String, Value>| json!({ "type": "object", "required": Vec::from_iter(fields.keys()), "properties": fields });
    object(Map::from_iter(plugins.commands().map(|command| {
        let parts = [("request", command.request), ("reply", command.reply)];
        (
            command.tag.into(),
            object(Map::from_iter(parts.map(|(name, schema)| (name.into(), describe(schema))))),
        )
    })))
}

fn operation(endpoint: &Endpoint, describe: &mut dyn FnMut(Schema) -> Value) -> Value {
    let mut operation = json!({
        "operationId": endpoint.name,
        "summary": endpoint.summary,
        "parameters": parameters(endpoint, describe),
        "responses": responses(endpoint, describe),
    });
    if let Some(request) = endpoint.request {
        operation["requestBody"] = json!({ "content": content("application/json", describe(request)) });
    }
    if endpoint.access == Access::Public {
        operation["security"] = json!([]);
    }
    operation
}

fn parameters(endpoint: &Endpoint, describe: &mut dyn FnMut(Schema) -> Value) -> Vec<Value> {
    let text = json!({ "type": "string" });
    let in_path = endpoint.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = in_path
        .map(|name| json!({ "name": name.trim_start_matches('*'), "in": "path", "required": true, "schema": text }));
    let in_query = endpoint
        .query
        .iter()
        .map(|&(name, schema)| json!({ "name": name, "in": "query", "schema": describe(schema) }));
    let key =
        endpoint.is_write().then(|| json!({ "name": "Idempotency-Key", "in": "header", "schema": text }));
    in_path.chain(in_query).chain(key).collect()
}

fn responses(endpoint: &Endpoint, describe: &mut dyn FnMut(Schema) -> Value) -> BTreeMap<u16, Value> {
    let error =
        json!({ "type": "object", "required": ["error"], "properties": { "error": { "type": "string" } } });
    let failure = endpoint.failure.map_or_else(|| error.clone(), &mut *describe);
    let mut bodies = BTreeMap::new();
    if let Some(Content { media_type, schema }) = endpoint.success {
        bodies.insert(StatusCode::OK, Some(content(media_type, describe(schema))));
    }
    let of_key = endpoint.is_write().then_some(idempotency::REFUSALS).into_iter().flatten();
    for status in endpoint.other_statuses.iter().copied().chain(of_key) {
        bodies.insert(status, (!status.is_success()).then(|| content("application/json", failure.clone())));
    }
    if endpoint.access != Access::Public {
        bodies
            .insert(StatusCode::UNAUTHORIZED, Some(content("application/json", json!({ "type": "object" }))));
    }
    if endpoint.is_write() {
        bodies.insert(StatusCode::PAYLOAD_TOO_LARGE, Some(content("application/json", error)));
    }
    let response = |(status, content): (StatusCode, Option<Value>)| {
        let mut response = json!({ "description": status.canonical_reason() });
        if let Some(content) = content {
            response["content"] = content;
        }
        (status.as_u16(), response)
    };
    bodies.into_iter().map(response).collect()
}

fn content(media_type: &str, schema: Value) -> Value {
    json!({ media_type: { "schema": schema } })
}
