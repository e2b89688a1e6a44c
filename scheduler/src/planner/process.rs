//! What the planner's process does: ask the agent, at most twice, and write down what came of it.

use std::path::PathBuf;

use hub_core::process::Stop;
use hub_core::time;
use hub_core::{ErrorKind, Result, bail, err, files, text};
use sessions::agents::AgentName;
use sessions::sandbox::Backend;
use sessions::unattended::{self, Assignment, Outcome, TurnEnd};

use super::answer::Answer;
use super::prompt;
use crate::Project;
use crate::actions::{Outlined, add_outline};
use crate::attempt::agent_for;
use crate::budget::{Spender, metered_planning};
use crate::checkout::{Checkout, Wanted};
use crate::model::{Plan, PlanId, Planning, PlanningEnd};
use crate::records::CONVERSATION_FILE;
use crate::store::Transaction;

const MAX_FAILURE_CHARS: usize = 2000;

struct Planner<'a> {
    project: &'a Project,
    plan: &'a Plan,
    agent: Option<&'a AgentName>,
    /// The run's folder.
    dir: PathBuf,
    stop: Stop,
}

/// The body of `radian arc planner`, which is launched in the plan's slot.
pub fn run_planner(project: &Project, id: &PlanId) -> Result<()> {
    let (stop, slot) = (Stop::on_signals()?, project.layout.planner_slot(id));
    if !slot.is_occupied() || slot.occupant().is_some_and(|process| process.pid != std::process::id()) {
        bail!(Refused, "`{id}` is not waiting for a planner; use `radian arc plan --retry`");
    }
    // In this order, a cancel either is seen here or finds a process to end.
    slot.sign_as_occupant()?;
    let plan = project.store.plan(id)?;
    let Some(planning) = plan.planning.as_ref().filter(|planning| planning.is_running()) else {
        return Ok(());
    };

    let planner = Planner {
        project,
        plan: &plan,
        agent: planning.agent.as_ref(),
        dir: project.layout.planner_run(id, planning.run()),
        stop,
    };
    let Err(error) = planner.outline().and_then(|outline| planner.deliver(&outline)) else { return Ok(()) };
    let reason =
        text::printable(&text::shorten(&text::one_line(&error.to_string()), MAX_FAILURE_CHARS)).into_owned();
    planner.update(|planning| planning.end(PlanningEnd::Failed(reason.clone())))
}

impl Planner<'_> {
    fn outline(&self) -> Result<Vec<Outlined>> {
        let (project, config) = (self.project, self.project.config()?);
        let (settings, limits, flow) =
            (&project.settings, &config.limits, config.flow_with("default", self.agent)?);
        let (agent, backend) = (agent_for(project, &flow)?, Backend::probe(settings)?);
        let repository = project.repository(&config)?;
        let target = repository.fetch_target(&self.stop)?;
        let wanted = Wanted {
            repository: &repository,
            commit: &target,
            target: &target,
            branch: config.target_branch(),
            variables: &[],
            lines: &[],
        };
        let checkout = Checkout::of(project, &config, &backend, &wanted, &self.stop)?;
        let ask = |prompt: String| {
            let assignment = Assignment {
                settings,
                agent: &agent,
                backend: &backend,
                policy: checkout.clone.policy.clone().read_only(),
                workspace: checkout.clone.policy.workspace(),
                prompt,
                resume: None,
                model: flow.model.clone(),
                log: files::append(&self.dir.join(CONVERSATION_FILE))?,
                stderr: files::append(&self.dir.join("stderr.log"))?,
                stall: time::limit(limits.stall_timeout_secs),
                wall: time::limit(limits.max_wall_time_secs),
                grace: limits.cancel_grace(),
                stop: self.stop.clone(),
            };
            self.last_words(metered_planning(project, &Spender::of(&agent), |budget| {
                unattended::run_within(assignment, budget)
            })?)
        };

        let assignment = prompt::first(self.plan, &config.profile_of_flow("default")?.1.commands);
        let said = ask(assignment.clone())?;
        let answer = match Answer::read(&said) {
            Ok(answer) => answer,
            Err(flaw) => Answer::read(&ask(prompt::again(&assignment, &said, &flaw))?)
                .map_err(|flaw| err!(Invalid, "the agent gave no usable plan in two tries: {flaw}"))?,
        };
        match answer {
            Answer::Tasks(outline) => Ok(outline),
            Answer::Question(question) => bail!(Invalid, "the agent asks: {question}"),
        }
    }

    fn last_words(&self, turn: TurnEnd) -> Result<String> {
        self.update(|planning| planning.charge(turn.cost_usd))?;
        match turn.outcome {
            // An answer that was cut for its length is only an unusable one.
            Outcome::Completed | Outcome::MaxTokens if turn.cut_short.is_none() => Ok(turn.text),
            _ => bail!(Failed, "{}", turn.failure.as_deref().unwrap_or("the agent was stopped")),
        }
    }

    fn deliver(&self, outline: &[Outlined]) -> Result<()> {
        let (id, config) = (&self.plan.id, self.project.config()?);
        self.write(|store| {
            let Some(planning) = store.plan(id)?.planning.as_mut().filter(|planning| planning.is_running())
            else {
                return Ok(());
            };
            planning.end(PlanningEnd::Done);
            let tasks = add_outline(store, &config, id, outline)?;
            tasks.iter().try_for_each(|task| store.task(task).map(|task| task.agent = self.agent.cloned()))
        })
    }

    fn update(&self, change: impl Fn(&mut Planning)) -> Result<()> {
        self.write(|store| store.plan(&self.plan.id).map(|plan| plan.planning.iter_mut().for_each(&change)))
    }

    /// What the agent was paid for is not given up because the store is busy.
    fn write(&self, change: impl Fn(&mut Transaction<'_>) -> Result<()>) -> Result<()> {
        loop {
            match self.project.write(&change) {
                Err(error) if error.kind() == ErrorKind::Busy && !self.stop.is_requested() => {}
                written => return written,
            }
        }
    }
}
