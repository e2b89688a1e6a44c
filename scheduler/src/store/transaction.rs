//! Changes to any number of items, committed together or not at all.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use hub_core::{Result, bail, digest, files, locked};

use super::cache::Shelved;
use super::item_files::ItemFiles;
use super::log::{ItemWrite, Record};
use super::{AnyItem, Condition, Digest, Store, Stored, Transition};
use crate::model::{HookPoint, Item, ItemId, Kind, PendingHook, Plan, PlanId, Slug, Task, TaskId};

pub struct Transaction<'a> {
    store: &'a Store,
    plans: BTreeMap<PlanId, Change<Plan>>,
    tasks: BTreeMap<TaskId, Change<Task>>,
}

struct Change<T> {
    before: Option<Arc<Stored<T>>>,
    after: T,
    /// The file's own text, to be vouched for as it is.
    adopted: Option<String>,
}

impl<'a> Transaction<'a> {
    pub(super) fn new(store: &'a Store) -> Self {
        Self { store, plans: BTreeMap::new(), tasks: BTreeMap::new() }
    }

    /// The plan, to change. Refused if its file was changed by hand.
    pub fn plan(&mut self, id: &PlanId) -> Result<&mut Plan> {
        open(self.store, &mut self.plans, id)
    }

    /// Like [`Self::plan`], but also refused if the plan is cancelled.
    pub fn open_plan(&mut self, id: &PlanId) -> Result<&mut Plan> {
        let store = self.store;
        let plan = self.plan(id)?;
        if plan.is_cancelled(|task| store.task(task).ok().map(|task| task.phase())) {
            bail!(Refused, "plan `{id}` is `cancelled`; a cancelled plan is final");
        }
        Ok(plan)
    }

    /// The task, to change. Refused if its file was changed by hand.
    pub fn task(&mut self, id: &TaskId) -> Result<&mut Task> {
        open(self.store, &mut self.tasks, id)
    }

    /// Like [`Self::task`], but also refused if it has moved since it was `seen`.
    pub fn task_as_seen(&mut self, seen: &Task) -> Result<&mut Task> {
        let task = self.task(&seen.id)?;
        if (task.phase(), &task.token) != (seen.phase(), &seen.token) {
            return Err(task.refusal("another command moved it meanwhile"));
        }
        Ok(task)
    }

    pub fn add_plan(&mut self, plan: Plan) {
        self.plans.insert(plan.id.clone(), Change { before: None, after: plan, adopted: None });
    }

    pub fn add_task(&mut self, task: Task) {
        self.tasks.insert(task.id.clone(), Change { before: None, after: task, adopted: None });
    }

    /// An id with a number that no item of this kind has had, even one whose file was deleted.
    pub fn new_id(&self, kind: Kind, prefix: &str, slug: &Slug) -> Result<ItemId> {
        self.new_ids(kind, prefix, std::slice::from_ref(slug)).map(|mut ids| ids.remove(0))
    }

    /// One such id for each slug.
    pub fn new_ids(&self, kind: Kind, prefix: &str, slugs: &[Slug]) -> Result<Vec<ItemId>> {
        let dir = &self.store.dir;
        let mut names = files::list(&ItemFiles::dir(dir, kind))?;
        names.extend(files::list(&ItemFiles::ledger_dir(dir, kind))?);
        let mut cache = locked(&self.store.cache);
        let logged = cache.current_log()?.items().filter(|item| item.latest.kind == kind);
        names.extend(logged.map(|item| item.latest.id.clone()));
        match kind {
            Kind::Plan => names.extend(self.plans.keys().map(PlanId::to_string)),
            Kind::Task => names.extend(self.tasks.keys().map(TaskId::to_string)),
        }
        let ids = names.iter().filter_map(|name| name.split('.').next()?.parse::<ItemId>().ok());
        let highest = ids.map(|id| id.number()).max().unwrap_or(0);
        if highest as usize + slugs.len() > ItemId::MAX_NUMBER as usize {
            bail!(
                Refused,
                "this store has used all {} {kind} numbers; move .radian/arc aside and run `radian arc init`",
                ItemId::MAX_NUMBER
            );
        }
        (highest + 1..)
            .zip(slugs)
            .map(|(number, slug)| format!("{prefix}{number:04}-{slug}").parse())
            .collect()
    }

    /// Accepts a hand edit. Returns the item's kind, and whether there was anything to accept.
    pub fn adopt(&mut self, id: &ItemId) -> Result<(Kind, bool)> {
        match self.store.item(id)? {
            AnyItem::Plan(plan) => Ok((Kind::Plan, adopt(self.store, &mut self.plans, plan, |_| &[])?)),
            AnyItem::Task(task) => {
                let fixed = |last: &Task| if last.attempt > 0 { &["plan", "flow"][..] } else { &["plan"] };
                Ok((Kind::Task, adopt(self.store, &mut self.tasks, task, fixed)?))
            }
        }
    }

    /// Forgets every change so far.
    pub fn discard(&mut self) {
        *self = Self::new(self.store);
    }

    /// The tasks that this transaction moves on from a worker or a reviewer.
    pub fn done_spending(&mut self) -> impl Iterator<Item = &mut Task> {
        let is_done = |change: &&mut Change<Task>| {
            let stage = |task: &Task| (task.state(), task.phase().runs_agents(), task.attempt);
            change
                .before()
                .is_some_and(|before| before.phase().runs_agents() && stage(before) != stage(&change.after))
        };
        self.tasks.values_mut().filter(is_done).map(|change| &mut change.after)
    }

    /// Records, on each task that this transaction moved, the hook point that the move fires.
    pub fn queue_hooks(&mut self, has_hooks: impl Fn(HookPoint) -> bool) {
        for Change { before, after, .. } in self.tasks.values_mut() {
            let moved = before.as_ref().is_none_or(|before| before.phase() != after.phase());
            let point = after.phase().hook().filter(|&point| moved && has_hooks(point));
            after.pending_hooks.extend(point.map(|point| PendingHook { point, fired_by: after.phase() }));
        }
    }

    pub(super) fn into_record(self) -> Option<Record> {
        let digest = Digest::of(
            self.tasks.values().map(|task| (task.before(), &task.after)),
            self.plans.values().map(|plan| (plan.before(), &plan.after)),
        );
        let task_events =
            self.tasks.values().filter_map(|task| Transition::of_task(task.before(), &task.after));
        let plan_events =
            self.plans.values().filter_map(|plan| Transition::of_plan(plan.before(), &plan.after));
        let events = task_events.chain(plan_events).collect();
        let tasks = self.tasks.into_values().filter_map(Change::into_write);
        let items: Vec<ItemWrite> =
            tasks.chain(self.plans.into_values().filter_map(Change::into_write)).collect();
        (!items.is_empty()).then_some(Record { digest, items, events })
    }
}

impl<T: Item> Change<T> {
    fn before(&self) -> Option<&T> {
        self.before.as_ref().map(|stored| &stored.value)
    }

    fn into_write(self) -> Option<ItemWrite> {
        let text = if self.before() == Some(&self.after) { self.adopted? } else { self.after.render() };
        Some(ItemWrite {
            kind: T::KIND,
            id: self.after.id().to_string(),
            state_version: 1 + self.before.as_ref().map_or(0, |before| before.version),
            sha256: digest::sha256(&text),
            previous_sha256: self.before.map(|before| before.sha256.clone()),
            text,
        })
    }
}

fn open<'c, T: Shelved>(
    store: &Store,
    changes: &'c mut BTreeMap<T::Id, Change<T>>,
    id: &T::Id,
) -> Result<&'c mut T> {
    let change = match changes.entry(id.clone()) {
        Entry::Occupied(change) => change.into_mut(),
        Entry::Vacant(place) => {
            let stored = store.get::<T>(id)?;
            place.insert(Change { after: stored.trusted()?.clone(), before: Some(stored), adopted: None })
        }
    };
    Ok(&mut change.after)
}

fn adopt<T: Item>(
    store: &Store,
    changes: &mut BTreeMap<T::Id, Change<T>>,
    stored: Arc<Stored<T>>,
    also_fixed: impl Fn(&T) -> &'static [&'static str],
) -> Result<bool> {
    match &stored.condition {
        Condition::Intact => return Ok(false),
        Condition::Broken(error) => return Err(error.clone()),
        Condition::ChangedOutside => {}
    }
    let id = stored.id().clone();
    let files = store.files(T::KIND, &id.to_string());
    // With no earlier copy, as in a fresh clone, there is nothing to compare with.
    if let Some(last) = files.last_written::<T>() {
        let changed = last.changes_in(&stored, &[T::GUARDED, also_fixed(&last)].concat());
        if !changed.is_empty() {
            let (fields, copy) = (changed.join("`, `"), files.last.display());
            bail!(
                Refused,
                "`{id}`: only arc changes `{fields}`; undo that part of the edit (arc's last version is {copy})"
            );
        }
    }
    let text = files::read_text(&files.item)?.filter(|text| digest::sha256(text) == stored.sha256);
    if text.is_none() {
        bail!(Refused, "`{id}` changed again while it was being adopted; run the command again");
    }
    changes.insert(id, Change { after: stored.value.clone(), before: Some(stored), adopted: text });
    Ok(true)
}
