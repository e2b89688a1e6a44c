//! A live session's answers and events fit the API's description.

use serde_json::{Value, json};

use super::{Latch, open_machine};
use crate::hub::fit;

const V1: &str = "/v1/repos/{repo}/sessions/{session}";
const API: &str = "/api/repos/{repo}/sessions/{session}";

#[test]
fn real_answers_and_events_fit_their_schemas() {
    let world = open_machine();
    world.project("app", &[]);
    let (hub, latch) = (world.hub(), Latch::new(&world, "turn"));
    let chat = hub.start_chat(&format!(
        "RUN: {}\nCOST: 1\nRUN: echo a > a.txt\nQUESTION:\nPERMIT: deploy",
        latch.line()
    ));
    let (api, turn) = (hub.get("/api/openapi.json").json(), latch.reached());
    let path = |template: &str| {
        template.replace("{repo}", "app").replace("{session}", &chat.id).replace("{path}", "a.txt")
    };
    let check = |template: &str, media: &str, value: &Value| {
        let schema = &api["paths"][template]["get"]["responses"]["200"]["content"][media]["schema"];
        assert!(schema.is_object(), "{template}");
        assert_eq!(fit(&api, schema, value), Ok(()), "{template}");
    };

    let streams =
        [format!("{V1}/events"), format!("{API}/stream")].map(|route| (hub.stream(&path(&route)), route));
    chat.prompt("SAY: queued");
    drop(turn);
    let response = json!({ "answers": [{ "id": "colour", "selected": ["red"] }] });
    let question = chat.await_request();
    check("/api/pending", "application/json", &hub.get("/api/pending").json());
    chat.post("answer", json!({ "request_id": question["request_id"], "response": response })).json();
    chat.until(|replica| replica.status["requests"][0]["kind"] == "approval");

    for (mut stream, route) in streams {
        stream.until(|_, data| {
            check(&route, "text/event-stream", data);
            [&data["head"], &data["requests"][0]].iter().any(|request| request["kind"] == "approval")
        });
    }
    let routes = ["transcript", "models"]
        .map(|route| format!("{V1}/{route}"))
        .into_iter()
        .chain(["transcript", "queue", "diff", "diff/{path}"].map(|route| format!("{API}/{route}")))
        .chain(["/v1/repos/{repo}/sessions", "/api/pending", "/api/search"].map(str::to_owned));
    for route in routes {
        check(&route, "application/json", &hub.get(&format!("{}?q=deploy", path(&route))).json());
    }
}
