//! `/api/openapi.json` describes the routes that there are, as they answer.

use serde_json::{Value, json};

use super::{SMALL_CHANGE, machine, plan_of, reviewable};
use crate::support::World;

/// The method, the path and the description of every operation.
pub fn operations(api: &Value) -> Vec<(String, &str, &Value)> {
    let paths = api["paths"].as_object().unwrap().iter();
    let methods =
        paths.flat_map(|(path, item)| item.as_object().unwrap().iter().map(move |method| (path, method)));
    methods.map(|(path, (method, operation))| (method.to_uppercase(), path.as_str(), operation)).collect()
}

#[test]
fn it_has_exactly_the_registered_routes_and_every_reference_resolves() {
    let world = World::new();
    let api = world.hub().get("/api/openapi.json").json();

    let describe = |(method, path, operation): (String, &str, &Value)| {
        assert_ne!(operation["summary"], "", "{path}");
        let access = if operation["security"] == json!([]) { "public" } else { "owner" };
        format!("route {} {method} {path} ({access})", operation["operationId"].as_str().unwrap())
    };
    let mut described: Vec<String> = operations(&api).into_iter().map(describe).collect();
    described.sort();
    let plugins = world.radian(&["hub", "plugins"]).ok().replace("{*", "{");
    let registered = plugins.lines().filter(|line| line.starts_with("route ")).map(hub_core::text::one_line);
    assert_eq!(described, Vec::from_iter(registered));

    let text = api.to_string();
    let references =
        Vec::from_iter(text.split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap()));
    assert!(!references.is_empty());
    references.iter().for_each(|pointer| assert!(api.pointer(pointer).is_some(), "{pointer}"));
}

#[test]
fn real_answers_fit_their_schemas() {
    let world = machine();
    let project = world.project("app", &[]);
    project.check_with(&["true"]);
    let task = reviewable(&project, "work", &format!("THINK: Hm.\nCOST: 0.5\n{SMALL_CHANGE}"));
    let (plan, fresh) = (plan_of(&project, &task), project.queue("fresh", SMALL_CHANGE, "off"));
    let hub = world.hub();
    let (api, mut events) = (hub.get("/api/openapi.json").json(), hub.events());

    // Reads first, while there is something to read. The stream and the restart are not plain answers.
    let mut operations = operations(&api);
    operations.sort_by_key(|(method, path, _)| {
        (method != "GET", path.ends_with("/remove"), path.ends_with("/cancel"))
    });
    operations.retain(|(_, path, _)| {
        !["/v1/events", "/api/hub/restart", "/api/openapi.json", "/{file}"].contains(path)
    });
    for (method, template, operation) in operations {
        for id in [&task, &plan, &fresh, "TK0009-none"] {
            let path = template.replace("{repo}", "app").replace("{id}", id).replace("{path}", "hello.txt");
            let path = path.replace(['{', '}'], "");
            let reply = if method == "GET" { hub.get(&path) } else { hub.post(&path, "{}") };
            let response = &operation["responses"][reply.status.to_string()];
            assert!(response.is_object(), "{method} {path} answered {reply:?}, which is not described");
            match response.pointer("/content/application~1json/schema") {
                Some(schema) => {
                    assert_eq!(fit(&api, schema, &reply.expect(reply.status)), Ok(()), "{method} {path}")
                }
                None => assert_eq!(reply.body, "", "{method} {path}"),
            }
        }
    }
    let schema =
        &api["paths"]["/v1/events"]["get"]["responses"]["200"]["content"]["text/event-stream"]["schema"];
    assert_eq!(fit(&api, schema, &events.next_event().unwrap().1), Ok(()));
}

/// Stricter than JSON Schema in one way: where a schema lists fields, a value may have no others.
pub fn fit(api: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    let shapes = shapes(api, schema);
    let misfits: Vec<String> = shapes.iter().map_while(|shape| fit_all(api, shape, value).err()).collect();
    if misfits.len() == shapes.len() { Err(misfits.join(", and ")) } else { Ok(()) }
}

/// Spells out references and combinations: the alternatives, each a list of plain schemas that all apply.
fn shapes<'a>(api: &'a Value, schema: &'a Value) -> Vec<Vec<&'a Value>> {
    if let Some(reference) = schema["$ref"].as_str() {
        return shapes(api, api.pointer(&reference[1..]).unwrap());
    }
    if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return choices.iter().flat_map(|choice| shapes(api, choice)).collect();
    }
    list(&schema["allOf"]).iter().fold(vec![vec![schema]], |so_far, part| {
        let extend = |more: Vec<_>| Vec::from_iter(so_far.iter().map(|shape| [&shape[..], &more].concat()));
        shapes(api, part).into_iter().flat_map(extend).collect()
    })
}

fn fit_all(api: &Value, schemas: &[&Value], value: &Value) -> Result<(), String> {
    let types: &[&str] = match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(number) if number.is_f64() => &["number"],
        Value::Number(_) => &["number", "integer"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    };
    for schema in schemas {
        let (allowed, members) = (list(&schema["type"]), list(&schema["enum"]));
        let has_type =
            allowed.is_empty() || allowed.iter().any(|name| types.contains(&name.as_str().unwrap()));
        let has_fields =
            list(&schema["required"]).iter().all(|name| value.get(name.as_str().unwrap()).is_some());
        if !has_type || !(members.is_empty() || members.contains(value)) || !(has_fields || value.is_null()) {
            return Err(format!("{value} is not {schema}"));
        }
        value.as_array().into_iter().flatten().try_for_each(|element| fit(api, &schema["items"], element))?;
    }
    let listed = Vec::from_iter(schemas.iter().filter_map(|schema| schema.get("properties")));
    for (name, field) in value.as_object().filter(|_| !listed.is_empty()).into_iter().flatten() {
        let schema =
            listed.iter().find_map(|fields| fields.get(name)).ok_or(format!("`{name}` is not described"))?;
        fit(api, schema, field).map_err(|misfit| format!("{name}: {misfit}"))?;
    }
    Ok(())
}

/// A keyword that holds nothing, one value or an array of them.
fn list(keyword: &Value) -> &[Value] {
    match keyword {
        Value::Null => &[],
        Value::Array(values) => values,
        one => std::slice::from_ref(one),
    }
}
