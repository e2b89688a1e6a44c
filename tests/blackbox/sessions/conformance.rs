//! One conversation that each real agent must get through, in the sandbox, against the scripted model.

use serde_json::{Value, json};
use sessions::agents::KnownAgent;

use super::hosted::{Hosted, NEW, PNG, RESUME, Sleeper, furnish};
use crate::support::World;

/// Where the agents differ. The table in `docs/agents.md` says the same.
struct Traits {
    agent: KnownAgent,
    asks_questions: bool,
    steers: bool,
    /// How a turn ends in which a call was rejected.
    after_rejection: &'static str,
    /// The tool as which a subagent shows.
    subagent: Option<&'static str>,
    reports_cost: bool,
    /// A model to change to, and part of the name under which the model's server hears of it.
    other_model: (&'static str, &'static str),
    /// What a request to the model holds at thinking level `low`.
    low_effort: Option<&'static str>,
}

#[test]
fn claude() {
    conforms(Traits {
        agent: KnownAgent::Claude,
        asks_questions: true,
        steers: true,
        after_rejection: "completed",
        subagent: Some("subagent"),
        reports_cost: true,
        other_model: ("sonnet", "sonnet"),
        low_effort: Some(r#""effort":"low""#),
    });
}

#[test]
fn codex() {
    conforms(Traits {
        agent: KnownAgent::Codex,
        asks_questions: true,
        steers: true,
        after_rejection: "cancelled",
        subagent: Some("subagent"),
        reports_cost: false,
        other_model: ("gpt-5.5", "gpt-5.5"),
        low_effort: Some(r#""effort":"low""#),
    });
}

#[test]
fn gemini() {
    conforms(Traits {
        agent: KnownAgent::Gemini,
        asks_questions: false,
        steers: false,
        after_rejection: "completed",
        subagent: None,
        reports_cost: false,
        other_model: ("gemini-3-flash-preview", "flash"),
        low_effort: None,
    });
}

#[test]
fn opencode() {
    conforms(Traits {
        agent: KnownAgent::OpenCode,
        asks_questions: false,
        steers: false,
        after_rejection: "completed",
        subagent: Some("task"),
        reports_cost: true,
        other_model: ("s/two", "two"),
        low_effort: None,
    });
}

fn conforms(traits: Traits) {
    let mut world = World::new();
    world.use_real_agent(traits.agent);
    furnish(&world);
    let mut talk = Conversation { host: Hosted::start(&world, &NEW), world, traits };
    talk.takes_images_and_files();
    talk.asks_before_it_writes();
    talk.runs_a_command();
    talk.asks_a_question();
    talk.streams_and_is_cancelled();
    talk.is_cancelled_with_a_permission_open();
    talk.is_steered();
    talk.runs_a_subagent();
    talk.shows_a_failure_of_the_model();
    talk.leaves_no_command_after_a_cancel();
    talk.changes_model_and_thinking();
    talk.resumes();
    talk.host.close();
}

struct Conversation {
    host: Hosted,
    world: World,
    traits: Traits,
}

impl Conversation {
    fn takes_images_and_files(&mut self) {
        let (images, files) =
            (json!([{"mime": "image/png", "data": PNG}]), json!([{"name": "n.txt", "text": "in-the-file"}]));
        self.host.call("followup", json!({"text": "SAY: Remember-me.\n", "images": images, "files": files}));
        assert_eq!(self.host.finish(), "completed");
        self.assert_shown("Assistant: Remember-me.");
        let heard = self.request_with("in-the-file");
        assert!(heard.contains(&PNG[..20]), "the image did not reach the model");
    }

    fn asks_before_it_writes(&mut self) {
        let allowed = self.propose_write("allowed.txt");
        assert_eq!(self.host.row()["state"], "blocked");
        self.host.answer(&allowed, json!("allow_once"));
        assert_eq!(self.host.finish(), "completed");
        assert_eq!(self.world.read("app/allowed.txt").trim(), "hello");
        self.assert_shown("allowed.txt\nToolResult: hello");

        let rejected = self.propose_write("rejected.txt");
        self.host.answer(&rejected, json!("reject_once"));
        assert_eq!(self.host.finish(), self.traits.after_rejection);
        self.assert_shown("ToolResult (denied): denied by the user");
        assert!(!self.world.path("app/rejected.txt").exists());
    }

    fn runs_a_command(&mut self) {
        self.allowing_all("RUN: expr 6 + 36");
        self.assert_shown("ToolCall: shell $ expr 6 + 36\nToolResult: 42");
    }

    fn asks_a_question(&mut self) {
        self.host.send("ASK: Which colour?");
        let request = self.host.request_or_end();
        assert_eq!(request.is_some(), self.traits.asks_questions);
        let Some(request) = request else { return };
        let [question] = &request["question"]["questions"].as_array().unwrap()[..] else {
            panic!("{request}")
        };
        assert_eq!((&question["prompt"], &question["header"]), (&json!("Which colour?"), &json!("Colour")));
        self.host.answer(&request, json!({"answers": [{"id": question["id"], "selected": ["blue"]}]}));
        assert_eq!(self.host.finish(), "completed");
        self.assert_shown("ToolResult: Which colour? → Blue");
        assert!(
            self.host
                .last_turn()
                .lines()
                .any(|line| line.starts_with("Assistant: Done") && line.contains("Blue"))
        );
    }

    fn streams_and_is_cancelled(&mut self) {
        self.host.send("STREAM: 1000 100");
        self.host.wait_for("Assistant: 1 2");
        self.cancel();
        self.assert_shown("Assistant (interrupted): 1 2");
    }

    fn is_cancelled_with_a_permission_open(&mut self) {
        self.propose_write("cancelled.txt");
        self.cancel();
        self.assert_shown("ToolResult (cancelled)");
        assert!(!self.world.path("app/cancelled.txt").exists());
    }

    fn is_steered(&mut self) {
        self.host.send("STREAM: 20 100");
        self.host.wait_for("Assistant: 1");
        self.host.call("steer", json!({"text": "SAY: Steered."}));
        assert_eq!(self.host.finish(), "completed");
        if !self.traits.steers {
            assert_eq!(self.host.finish(), "completed");
        }
        assert_eq!(self.host.row()["state"], "idle");
        self.assert_shown("Steered.");
    }

    fn runs_a_subagent(&mut self) {
        self.allowing_all("SPAWN: SAY: From the subagent.");
        let Some(tool) = self.traits.subagent else { return self.assert_shown("Assistant: ") };
        self.assert_shown(&format!("ToolCall: {tool} "));
        let is_result = |line: &str| line.starts_with("ToolResult") && line.contains("From the subagent.");
        while !self.host.last_turn().lines().any(is_result) || self.host.row()["state"] != "idle" {
            self.host.event("grew");
        }
        // OpenCode would hang if its subagent were to ask.
        let path = self.world.path("app/by-subagent.txt");
        self.host.send(&format!("SPAWN: WRITE: {} hello", path.display()));
        let (mut is_over, mut was_asked) = (false, false);
        while !is_over || self.host.row()["state"] != "idle" {
            if let head @ Value::Object(_) = self.host.call("pending", json!({}))["head"].take() {
                assert!(!path.exists());
                self.host.answer(&head, json!("allow_once"));
                was_asked = true;
            }
            is_over |= self.host.next_event()["name"] == "TurnFinished";
        }
        assert_eq!((was_asked, path.exists()), (tool == "subagent", tool == "subagent"));
    }

    fn shows_a_failure_of_the_model(&mut self) {
        self.host.send("FAIL: 400");
        assert!(self.host.event("TurnFailed")["message"].as_str().unwrap().contains("scripted failure"));
        assert_eq!(self.host.finish(), "failed");
    }

    fn leaves_no_command_after_a_cancel(&mut self) {
        let sleeper = Sleeper::in_workspace(&self.world);
        self.host.send(&format!("RUN: {}", Sleeper::COMMAND));
        // Codex runs what only reads without asking.
        if self.traits.agent == KnownAgent::Codex {
            self.host.event("ToolExecutionStarted");
        } else {
            let request = self.host.request();
            assert_eq!((&request["tool"], &request["resource"]), (&json!("shell"), &json!(Sleeper::COMMAND)));
            self.host.answer(&request, json!("allow_once"));
        }
        sleeper.wait_until_running(true);
        self.cancel();
        sleeper.wait_until_running(false);
        self.assert_shown("ToolResult (cancelled)");
        assert!(self.host.turn("SAY: Still here.").ends_with("Assistant: Still here."));
    }

    fn changes_model_and_thinking(&mut self) {
        let route = json!({"provider": self.traits.agent.to_string(), "model": self.traits.other_model.0});
        self.host.call("config", json!({"config": {"model": route, "thinking": "low"}}));
        assert_eq!(self.host.event("ConfigChanged")["change"], json!({"model": route, "thinking": "low"}));
        assert_eq!(self.host.row()["model"], route);
        self.uses_the_other_model("SAY: Changed.");
    }

    fn resumes(&mut self) {
        self.host.close();
        let before = self.usage();
        assert_eq!(before["cost_usd"].is_number(), self.traits.reports_cost, "{before}");
        assert!(before["context_size"].as_u64() > Some(0), "{before}");

        self.host = Hosted::start(&self.world, &RESUME);
        let heard = self.uses_the_other_model("SAY: Resumed.");
        assert!(heard.contains("Remember-me.") && !heard.contains("earlier-conversation"));
        assert_eq!(self.host.outline().matches("Assistant: Remember-me.").count(), 1);
        let after = self.usage();
        let growth =
            |key: &str| after[key].as_f64().unwrap_or_default() - before[key].as_f64().unwrap_or_default();
        assert_eq!((growth("input_tokens"), growth("output_tokens")), (1000.0, 50.0));
        // One short turn, which is neither lost nor added to all the earlier ones again.
        let spent = before["cost_usd"].as_f64().unwrap_or_default();
        assert!(
            spent == 0.0 || (growth("cost_usd") > 0.0 && growth("cost_usd") < spent / 2.0),
            "{before} {after}"
        );
    }

    /// Returns what the model was sent.
    fn uses_the_other_model(&mut self, prompt: &str) -> String {
        self.host.send(prompt);
        assert_eq!(self.host.finish(), "completed");
        let heard = self.request_with(prompt);
        let request: Value = serde_json::from_str(&heard).unwrap();
        let addressed = format!("{} {}", request["path"], request["body"]["model"]);
        assert!(addressed.contains(self.traits.other_model.1), "{addressed}");
        assert!(self.traits.low_effort.is_none_or(|effort| heard.contains(effort)));
        heard
    }

    /// Returns the request for permission.
    #[track_caller]
    fn propose_write(&mut self, name: &str) -> Value {
        let path = self.world.path("app").join(name);
        self.host.send(&format!("WRITE: {} hello", path.display()));
        let request = self.host.request();
        assert_eq!(
            (&request["tool"], &request["resolved_resource"]),
            (&json!("write"), &json!(path)),
            "{request}"
        );
        assert!(!path.exists());
        request
    }

    fn allowing_all(&mut self, prompt: &str) {
        self.host.send(prompt);
        while let Some(request) = self.host.request_or_end() {
            self.host.answer(&request, json!("allow_once"));
        }
    }

    #[track_caller]
    fn cancel(&mut self) {
        self.host.call("cancel", json!({}));
        assert_eq!(self.host.finish(), "cancelled");
        assert_eq!(self.host.row()["state"], "idle");
        assert!(!self.host.last_turn().contains("did not stop"));
    }

    /// The longest that holds `text`: agents also send short ones, for a title.
    #[track_caller]
    fn request_with(&mut self, text: &str) -> String {
        let requests = self.world.model().requests().into_iter().map(|request| request.to_string());
        requests
            .filter(|request| request.contains(text))
            .max_by_key(String::len)
            .expect("the model never heard it")
    }

    fn usage(&self) -> Value {
        self.host.records("UsageReported").pop().unwrap()["usage"].take()
    }

    #[track_caller]
    fn assert_shown(&self, text: &str) {
        assert!(self.host.last_turn().contains(text), "no `{text}` in the last turn");
    }
}
