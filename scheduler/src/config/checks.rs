//! The rules of `config.toml` that involve more than one value's type.

use hub_core::Result;
use hub_core::toml_file::TomlFile;

use super::{Config, Method, Reviewer};
use crate::model::Stage;

struct Checker<'a> {
    file: &'a TomlFile,
    warnings: Vec<String>,
}

/// Returns a warning for each setting that is allowed but has no effect.
pub fn check(config: &Config, file: &TomlFile) -> Result<Vec<String>> {
    let mut checker = Checker { file, warnings: Vec::new() };
    checker.names(config)?;
    checker.flows(config)?;
    checker.gate(config)?;
    let (integration, cost) = (&config.integration, config.limits.max_cost_usd);
    let command_fits = (integration.method == Method::Command) == integration.command.is_some();
    checker.require(
        command_fits,
        &["integration", "command"],
        "give it with method = \"command\", and only then",
    )?;
    checker.require(
        cost.is_none_or(|cost| cost >= 0.0),
        &["limits", "max_cost_usd"],
        "expected 0 or more",
    )?;
    Ok(checker.warnings)
}

impl Checker<'_> {
    fn names(&self, config: &Config) -> Result<()> {
        let ids = &config.ids;
        for (key, prefix) in [("plan_prefix", &ids.plan_prefix), ("task_prefix", &ids.task_prefix)] {
            let capitals =
                (1..=4).contains(&prefix.len()) && prefix.bytes().all(|byte| byte.is_ascii_uppercase());
            self.require(capitals, &["ids", key], "expected 1 to 4 capital letters")?;
        }
        self.require(
            ids.plan_prefix != ids.task_prefix,
            &["ids", "task_prefix"],
            "it must differ from plan_prefix",
        )?;

        let remote = config.repository.remote.as_deref().filter(|remote| !remote.is_empty());
        for (key, name) in [
            (["repository", "remote"], remote),
            (["repository", "main_branch"], Some(&config.repository.main_branch)),
            (["integration", "target_branch"], config.integration.target_branch.as_deref()),
        ] {
            self.require(name.is_none_or(is_ref_name), &key, "this is not a name that git allows")?;
        }
        Ok(())
    }

    fn flows(&mut self, config: &Config) -> Result<()> {
        let worker = &config.worker;
        self.require(
            worker.command.as_ref().is_none_or(|argv| !argv.is_empty()),
            &["worker", "command"],
            "it is empty",
        )?;
        let worker_is_set = worker.command.is_some() || !worker.exec_args.is_empty();
        let set_twice = worker_is_set && config.flows.contains_key("default");
        self.require(!set_twice, &["worker"], "[flows.default] takes its place; keep one of the two")?;
        self.unused(
            !worker.exec_args.is_empty(),
            &["worker", "exec_args"],
            "a flow picks an agent with `agent` and `model`",
        );
        self.require(
            worker.command.is_none() || worker.exec_args.is_empty(),
            &["worker"],
            "give only one of command and exec_args",
        )?;
        self.require(
            !config.resumes_sessions() || config.flows.values().all(|flow| flow.acp.is_none()),
            &["worker", "rework_session"],
            "an `acp` flow starts afresh each time; name its agent under [agents] in your own configuration",
        )?;

        for (name, flow) in &config.flows {
            let (name, argv) = (name.as_str(), flow.acp.as_ref().or(flow.command.as_ref()));
            self.require(name.len() <= 32, &["flows", name], "a flow's name is at most 32 characters long")?;
            let workers = [
                flow.agent.is_some(),
                flow.acp.is_some(),
                flow.command.is_some(),
                !flow.exec_args.is_empty(),
            ];
            let one_worker = workers.iter().filter(|&&given| given).count() <= 1;
            self.require(one_worker, &["flows", name], "give only one of agent, acp, command and exec_args")?;
            self.require(
                argv.is_none_or(|argv| !argv.is_empty()),
                &["flows", name],
                "its command line is empty",
            )?;
            self.require(
                flow.command.is_none() || flow.model.is_none(),
                &["flows", name, "model"],
                "a command has no model; pass it as an argument",
            )?;
            let profile_exists =
                flow.gate_profile.as_ref().is_none_or(|profile| config.gate.profile_named(profile).is_some());
            self.require(
                profile_exists,
                &["flows", name, "gate_profile"],
                "[gate.profiles] has no such profile",
            )?;
            self.unused(
                !flow.exec_args.is_empty(),
                &["flows", name, "exec_args"],
                "pick an agent with `agent` and `model`",
            );
        }
        Ok(())
    }

    fn gate(&mut self, config: &Config) -> Result<()> {
        let gate = &config.gate;
        self.require(
            gate.profile_named(&gate.profile).is_some(),
            &["gate", "profile"],
            "[gate.profiles] has no such profile",
        )?;
        for (name, profile) in &gate.profiles {
            let key = ["gate", "profiles", name, "stages"];
            let stages: Vec<Stage> = profile.stages.iter().map(|rule| rule.stage).collect();
            let place = |stage| stages.iter().position(|&other| other == stage);
            self.require(
                stages.iter().enumerate().all(|(at, &stage)| place(stage) == Some(at)),
                &key,
                "a stage is repeated",
            )?;
            self.require(
                place(Stage::Integration).is_none(),
                &key,
                "`integration` always runs at the merge; leave it out",
            )?;
            let in_order = place(Stage::Review).is_none_or(|review| place(Stage::Commands) < Some(review));
            self.require(in_order, &key, "`commands` must come before `review`")?;
            self.require(
                gate.reviewer_named(&profile.reviewer).is_some(),
                &["gate", "profiles", name, "reviewer"],
                "[gate.reviewers] has no such reviewer",
            )?;
        }
        if let Some(reviewer) = gate.review.reviewer() {
            self.require(
                !gate.reviewers.contains_key("default"),
                &["gate", "review"],
                "[gate.reviewers.default] takes its place; keep one of the two",
            )?;
            self.reviewer(&reviewer, &["gate", "review"])?;
        }
        gate.reviewers
            .iter()
            .try_for_each(|(name, reviewer)| self.reviewer(reviewer, &["gate", "reviewers", name]))
    }

    fn reviewer(&mut self, reviewer: &Reviewer, table: &[&str]) -> Result<()> {
        self.require(
            reviewer.agent.is_none() || reviewer.acp.is_none(),
            table,
            "give only one of agent and acp",
        )?;
        self.require(
            reviewer.acp.as_ref().is_none_or(|argv| !argv.is_empty()),
            table,
            "its command line is empty",
        )?;
        let first = reviewer.first.as_ref().and_then(|first| first.exec_args.as_ref());
        for (given, key) in
            [(reviewer.exec_args.as_ref(), &["exec_args"][..]), (first, &["first", "exec_args"])]
        {
            let why = "a reviewer picks its agent with `agent` and `model`";
            self.unused(given.is_some_and(|arguments| !arguments.is_empty()), &[table, key].concat(), why);
        }
        Ok(())
    }

    fn require(&self, holds: bool, key: &[&str], otherwise: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.file.error_about(key, otherwise)) }
    }

    fn unused(&mut self, is_set: bool, key: &[&str], why: &str) {
        if is_set {
            self.warnings
                .push(self.file.error_about(key, format_args!("this setting is ignored; {why}")).to_string());
        }
    }
}

/// Enough to keep a name from being read as an option, a pattern or a refspec. Git checks the rest.
fn is_ref_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('-')
        && !name.contains("..")
        && !name.contains(|c: char| c <= ' ' || "~^:?*[\\".contains(c))
}
