//! Every plan and task at one moment, and the questions that take more than one of them to answer.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use hub_core::Error;

use super::Stored;
use crate::model::{Phase, Plan, PlanId, Task, TaskId};

pub struct Snapshot {
    /// Both in id order.
    plans: Vec<Arc<Stored<Plan>>>,
    tasks: Vec<Arc<Stored<Task>>>,
    /// One for each file that cannot be read.
    pub problems: Vec<Error>,
}

impl Snapshot {
    pub(super) fn new(
        plans: Vec<Arc<Stored<Plan>>>,
        tasks: Vec<Arc<Stored<Task>>>,
        problems: Vec<Error>,
    ) -> Self {
        Self { plans, tasks, problems }
    }

    pub fn plan(&self, id: &PlanId) -> Option<&Stored<Plan>> {
        Some(&self.plans[self.plans.binary_search_by(|plan| plan.id.cmp(id)).ok()?])
    }

    pub fn task(&self, id: &TaskId) -> Option<&Stored<Task>> {
        Some(&self.tasks[self.place_of(id)?])
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Stored<Task>> {
        self.tasks.iter().map(Arc::as_ref)
    }

    /// In the order in which their tasks are started: by priority, then by id.
    pub fn plans(&self) -> Vec<&Stored<Plan>> {
        let mut plans: Vec<_> = self.plans.iter().map(Arc::as_ref).collect();
        plans.sort_by_key(|plan| plan.effective_priority());
        plans
    }

    /// A listed task whose file is missing is left out.
    pub fn tasks_of<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = &'a Stored<Task>> {
        // A plan's tasks are mostly numbered in a row, so the next place is tried before a search.
        let mut next = 0;
        plan.tasks.iter().filter_map(move |id| {
            let is_next = self.tasks.get(next).is_some_and(|task| task.id == *id);
            next = 1 + if is_next { next } else { self.place_of(id)? };
            Some(&*self.tasks[next - 1])
        })
    }

    /// Differs after any change to what the plan asks for, but not after one to its priority or budget.
    pub fn revision_of(&self, plan: &Plan) -> String {
        let tasks = Vec::from_iter(self.tasks_of(plan).map(|task| (task.id.as_str(), task.version)));
        hub_core::digest::sha256(format!("{:?}", (&plan.title, &plan.body, tasks)))
    }

    pub fn is_cancelled(&self, plan: &Plan) -> bool {
        plan.is_cancelled(|id| self.task(id).map(|task| task.phase()))
    }

    /// Nothing is left to do, and something was merged.
    pub fn is_finished(&self, plan: &Plan) -> bool {
        self.tasks_of(plan).all(|task| task.phase().is_final())
            && self.tasks_of(plan).any(|task| task.phase() == Phase::Merged)
    }

    pub fn needs_repair(&self) -> bool {
        self.plans.iter().any(|plan| plan.behind_log) || self.tasks.iter().any(|task| task.behind_log)
    }

    /// The tasks in `after` that are not merged yet. A hand edit does not merge one.
    pub fn unmet<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a TaskId> {
        let is_merged =
            |id| self.task(id).is_some_and(|task| task.is_intact() && task.phase() == Phase::Merged);
        task.after.iter().filter(move |id| !is_merged(id))
    }

    /// All that `id` comes after, directly or not, nearest first.
    pub fn waits_on<'a>(&'a self, id: &'a TaskId) -> Vec<&'a TaskId> {
        reachable(id, |id| self.after(id).iter().collect())
    }

    /// All that comes after `id`, directly or not, nearest first.
    pub fn blocks<'a>(&'a self, id: &'a TaskId) -> Vec<&'a TaskId> {
        let mut edges: Vec<_> =
            self.tasks().flat_map(|task| task.after.iter().map(|first| (first, &task.id))).collect();
        edges.sort();
        reachable(id, |id| {
            let from_here = &edges[edges.partition_point(|(first, _)| *first < id)..];
            from_here.iter().take_while(|(first, _)| *first == id).map(|(_, then)| *then).collect()
        })
    }

    /// The first task that `id` waits on which will never be merged.
    pub fn never_runs<'a>(&'a self, id: &'a TaskId) -> Option<&'a TaskId> {
        self.waits_on(id).into_iter().find(|id| {
            self.task(id).is_none_or(|task| {
                let abandoned = || self.plan(&task.plan).is_some_and(|plan| self.is_cancelled(plan));
                task.state() == crate::model::State::Failed || task.phase() != Phase::Merged && abandoned()
            })
        })
    }

    /// A circle of dependencies that `id` is in or waits on, its first id repeated last.
    pub fn cycle<'a>(&'a self, id: &'a TaskId) -> Option<Vec<&'a TaskId>> {
        let mut path = vec![(id, self.after(id).iter())];
        let (mut on_path, mut seen) = (HashSet::from([id]), HashSet::from([id]));
        while let Some((current, untried)) = path.last_mut() {
            match untried.next() {
                Some(next) if on_path.contains(next) => {
                    return Some(
                        path.iter().map(|(id, _)| *id).skip_while(|id| *id != next).chain([next]).collect(),
                    );
                }
                Some(next) if seen.insert(next) => {
                    on_path.insert(next);
                    path.push((next, self.after(next).iter()));
                }
                Some(_) => {}
                None => {
                    on_path.remove(current);
                    path.pop();
                }
            }
        }
        None
    }

    fn place_of(&self, id: &TaskId) -> Option<usize> {
        self.tasks.binary_search_by(|task| task.id.cmp(id)).ok()
    }

    fn after(&self, id: &TaskId) -> &[TaskId] {
        self.task(id).map_or(&[], |task| &task.after)
    }
}

fn reachable<'a>(start: &'a TaskId, next: impl Fn(&'a TaskId) -> Vec<&'a TaskId>) -> Vec<&'a TaskId> {
    let (mut found, mut seen, mut queue) = (Vec::new(), HashSet::from([start]), VecDeque::from([start]));
    while let Some(id) = queue.pop_front() {
        for neighbour in next(id).into_iter().filter(|neighbour| seen.insert(neighbour)) {
            found.push(neighbour);
            queue.push_back(neighbour);
        }
    }
    found
}
