//! The planner: a detached process in which a read-only agent turns a plan's request into tasks.
//!
//! A plan says `running` from the moment that its planner's slot is taken, and the planner writes
//! its end together with the tasks. So `running` with a free slot can only mean that it died.

mod answer;
mod process;
mod prompt;

use std::time::Duration;

use hub_core::Result;
use hub_core::process::{Slot, Vacancy};

pub use self::process::run_planner;
use crate::Project;
use crate::model::{Plan, PlanId, Planning, PlanningEnd};
use crate::store::Snapshot;

/// The plan's planning as it truly stands, whether or not anyone has recorded a death.
pub fn planning_of(project: &Project, plan: &Plan) -> Option<Planning> {
    let mut planning = plan.planning.clone()?;
    if !planning.is_running() || project.layout.planner_slot(&plan.id).is_occupied() {
        return Some(planning);
    }
    // It may have ended well since `plan` was read.
    match project.store.plan(&plan.id).map(|now| now.planning.clone()) {
        Ok(now) if now != plan.planning => return now,
        _ => note_death(project, &plan.id, &mut planning),
    }
    Some(planning)
}

/// Records the death of each planner that left no end. Returns the slots of those that live.
pub fn collect(project: &Project, snapshot: &Snapshot) -> Result<Vec<Slot>> {
    let mut living = Vec::new();
    for plan in snapshot.plans().into_iter().filter(|plan| plan.is_being_planned() && plan.is_intact()) {
        let slot = project.layout.planner_slot(&plan.id);
        match slot.reserve(Duration::ZERO)? {
            Some(vacancy) => project.write(|store| {
                // One that was edited by hand just now is left to its readers.
                store.plan(&plan.id).into_iter().for_each(|plan| settle(project, plan, &vacancy));
                Ok(())
            })?,
            None => living.push(slot),
        }
    }
    Ok(living)
}

/// Ends a run that still reads `running` while its slot is ours.
pub fn settle(project: &Project, plan: &mut Plan, _: &Vacancy) {
    if let Some(planning) = plan.planning.as_mut().filter(|planning| planning.is_running()) {
        note_death(project, &plan.id, planning);
    }
}

fn note_death(project: &Project, plan: &PlanId, planning: &mut Planning) {
    let log = project.layout.planner_run(plan, planning.run()).join("stderr.log");
    planning.charge(None);
    planning.end(PlanningEnd::Failed(format!("the planner ended without a result; see {}", log.display())));
}
