//! Having an agent turn a request into a draft plan's tasks.

use std::time::Duration;

use hub_core::lock::Lock;
use hub_core::process::Vacancy;
use hub_core::{Result, bail, err};
use sessions::agents::AgentName;

use super::add::add_plan;
use super::edit::required;
use super::{Owner, title_from};
use crate::attempt::agent_for;
use crate::model::{PlanId, Planning, PlanningEnd, Slug};
use crate::planner;
use crate::store::Transaction;

/// In one repository. Planners take none of the tasks' slots, as the owner is waiting for them.
const MAX_PLANNERS: usize = 4;
/// A planner gives its agent the grace, and then needs a moment to record the cost.
const TIME_TO_RECORD: Duration = Duration::from_secs(5);

impl Owner<'_> {
    /// Adds a draft plan and starts its planner, without waiting for it.
    pub fn plan_request(
        &mut self,
        request: &str,
        title: Option<String>,
        agent: Option<AgentName>,
    ) -> Result<PlanId> {
        let (config, request) = (self.project.config()?, required("request", request)?);
        let title = title.map_or_else(|| title_from(&request), Ok)?;
        let slug = Slug::from_words(&title, "plan")?;
        self.launch_planner(agent, |store| add_plan(store, &config, &slug, &title, &request))
    }

    /// Starts a planner for a draft that has no tasks, without waiting for it.
    pub fn plan_again(&mut self, id: &PlanId, agent: Option<AgentName>) -> Result<()> {
        self.launch_planner(agent, |store| {
            let plan = store.open_plan(id)?;
            plan.require_draft("only a draft is planned")?;
            if !plan.tasks.is_empty() {
                bail!(Refused, "plan `{id}` has tasks already; drop them first, or make a new plan");
            }
            Ok(id.clone())
        })?;
        self.say(format!("{id} planning running"));
        Ok(())
    }

    /// Waits for the plan's planner to end. A stop ends only the wait.
    pub fn await_planner(&self, id: &PlanId) {
        let slot = self.project.layout.planner_slot(id);
        self.stop.unless_requested(move || slot.wait());
    }

    /// Ends the plan's planner, and leaves the draft.
    pub fn cancel_planning(&mut self, id: &PlanId) -> Result<()> {
        self.project.write(|store| {
            let planning = store.plan(id)?.planning.as_mut().filter(|planning| planning.is_running());
            let planning = planning.ok_or_else(|| err!(Refused, "plan `{id}` is not being planned"))?;
            planning.end(PlanningEnd::Cancelled);
            Ok(())
        })?;
        self.stop_planner(id);
        self.say(format!("{id} planning cancelled"));
        Ok(())
    }

    pub(super) fn stop_planner(&self, id: &PlanId) {
        self.project.layout.planner_slot(id).evict(self.project.cancel_grace() + TIME_TO_RECORD);
    }

    fn launch_planner(
        &self,
        agent: Option<AgentName>,
        choose: impl FnOnce(&mut Transaction<'_>) -> Result<PlanId>,
    ) -> Result<PlanId> {
        let (project, layout, config) = (self.project, &self.project.layout, self.project.config()?);
        let (id, run, vacancy) = project.write(|store| {
            let id = choose(store)?;
            let vacancy = self.reserve_planner(&id)?;
            let plan = store.plan(&id)?;
            planner::settle(project, plan, &vacancy);
            let next = Planning::begin(plan.planning.as_ref(), agent);
            agent_for(project, &config.flow_with("default", next.agent.as_ref())?)?;
            let run = plan.planning.insert(next).run();
            Ok((id, run, vacancy))
        })?;
        let command = project.child("planner", &id, &layout.planner_run(&id, run).join("stderr.log"));
        // The plan is there, so a failure is told as the planning's, where it can be tried again.
        if let Err(error) = command.and_then(|command| vacancy.launch(command)) {
            project.write(|store| {
                let planning = store.plan(&id)?.planning.iter_mut().filter(|planning| planning.run() == run);
                planning.for_each(|planning| planning.end(PlanningEnd::Failed(error.to_string())));
                Ok(())
            })?;
        }
        Ok(id)
    }

    fn reserve_planner(&self, id: &PlanId) -> Result<Vacancy> {
        let (layout, snapshot) = (&self.project.layout, self.project.store.snapshot()?);
        let others = snapshot.plans().into_iter().filter(|plan| plan.is_being_planned() && plan.id != *id);
        if others.filter(|plan| layout.planner_slot(&plan.id).is_occupied()).count() >= MAX_PLANNERS {
            bail!(Refused, "{MAX_PLANNERS} plans are being planned already; wait for one, or cancel it");
        }
        let vacancy = layout.planner_slot(id).reserve(Lock::BRIEFLY)?;
        vacancy
            .ok_or_else(|| err!(Refused, "plan `{id}` is being planned; wait for it, or cancel its planning"))
    }
}
