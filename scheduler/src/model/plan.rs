use hub_core::{ErrorKind, Result, bail};

use super::body::RECORDS_HEADING;
use super::front_matter::{Reader, SyntaxError, Writer};
use super::{Item, Kind, Phase, PlanId, Planning, PlanningEnd, TaskId, words};

words!(PlanStatus, "snake_case", (ErrorKind::Invalid, "a plan status", "statuses"), { Draft, Confirmed, Cancelled });

words!(
    /// How much happens to a plan's tasks without the owner.
    Auto, "snake_case", (ErrorKind::Usage, "an auto level", "levels"), { Off, Run, Merge }
);

words!(
    /// `P0` is the highest.
    Priority, "UPPERCASE", (ErrorKind::Invalid, "a priority", "priorities"), { P0, P1, P2, P3, P4, P5 }
);

/// A request, and the tasks that deliver it.
#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub id: PlanId,
    pub title: String,
    status: PlanStatus,
    auto: Auto,
    /// `None` until the owner sets one.
    pub priority: Option<Priority>,
    pub max_cost_usd: Option<f64>,
    pub max_tokens: Option<u64>,
    /// For which the agents of all its tasks may run, added up.
    pub max_wall_time_secs: Option<u64>,
    pub tasks: Vec<TaskId>,
    /// `None` unless an agent was asked to write the tasks.
    pub planning: Option<Planning>,
    pub body: String,
}

impl Plan {
    pub fn draft(id: PlanId, title: String, request: &str) -> Self {
        Self {
            id,
            title,
            status: PlanStatus::Draft,
            auto: Auto::Off,
            priority: None,
            max_cost_usd: None,
            max_tokens: None,
            max_wall_time_secs: None,
            tasks: Vec::new(),
            planning: None,
            body: format!("{}\n\n{RECORDS_HEADING}\n", request.trim_end()),
        }
    }

    pub fn status(&self) -> PlanStatus {
        self.status
    }

    pub fn auto(&self) -> Auto {
        self.auto
    }

    pub fn effective_priority(&self) -> Priority {
        self.priority.unwrap_or(Priority::P3)
    }

    /// Whether a pass may start its tasks.
    pub fn is_running(&self) -> bool {
        self.status == PlanStatus::Confirmed && self.auto != Auto::Off
    }

    /// Cancelled outright, or left with nothing but cancelled tasks.
    pub fn is_cancelled(&self, mut phase_of: impl FnMut(&TaskId) -> Option<Phase>) -> bool {
        self.status == PlanStatus::Cancelled
            || !self.tasks.is_empty()
                && self.tasks.iter().all(|task| phase_of(task) == Some(Phase::Cancelled))
    }

    /// As far as the store knows.
    pub fn is_being_planned(&self) -> bool {
        self.planning.as_ref().is_some_and(Planning::is_running)
    }

    pub fn require_draft(&self, otherwise: &str) -> Result<()> {
        if self.status != PlanStatus::Draft {
            bail!(Refused, "plan `{}` is `{}`; {otherwise}", self.id, self.status);
        }
        Ok(())
    }

    /// Makes a confirmed plan a draft again, and records why.
    pub fn reopen(&mut self, change_record: &str) -> Result<()> {
        if self.status != PlanStatus::Confirmed {
            bail!(
                Refused,
                "plan `{}` is `{}`; only a confirmed plan takes a change record",
                self.id,
                self.status
            );
        }
        (self.status, self.auto) = (PlanStatus::Draft, Auto::Off);
        self.append_record(change_record);
        Ok(())
    }

    pub fn confirm(&mut self) -> Result<()> {
        if self.status != PlanStatus::Draft {
            bail!(Refused, "plan `{}` is already `{}`", self.id, self.status);
        }
        if self.tasks.is_empty() {
            bail!(Refused, "plan `{}` has no tasks; add the tasks that deliver it first", self.id);
        }
        self.status = PlanStatus::Confirmed;
        Ok(())
    }

    pub fn set_auto(&mut self, level: Auto) -> Result<()> {
        if level != Auto::Off && self.status != PlanStatus::Confirmed {
            bail!(
                Refused,
                "plan `{}` is `{}`; only a confirmed plan can use auto level `{level}`",
                self.id,
                self.status
            );
        }
        self.auto = level;
        Ok(())
    }

    pub fn pause(&mut self) {
        self.auto = Auto::Off;
    }

    pub fn cancel(&mut self) {
        (self.status, self.auto) = (PlanStatus::Cancelled, Auto::Off);
        self.planning.iter_mut().for_each(|planning| planning.end(PlanningEnd::Cancelled));
    }
}

impl Item for Plan {
    type Id = PlanId;
    const KIND: Kind = Kind::Plan;
    #[rustfmt::skip]
    const GUARDED: &[&str] = &[
        "status", "auto", "priority", "planning", "planning_run", "planning_cost_usd", "planning_cost_unknown",
    ];

    fn id(&self) -> &PlanId {
        &self.id
    }

    fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mut fields = Reader::parse(text)?;
        fields.schema_version()?;
        Ok(Self {
            id: fields.required("id")?,
            title: fields.required("title")?,
            status: fields.required("status")?,
            auto: fields.required("auto")?,
            priority: fields.optional("priority")?,
            max_cost_usd: fields.dollars("max_cost_usd")?,
            max_tokens: fields.optional("max_tokens")?,
            max_wall_time_secs: fields.optional("max_wall_time_secs")?,
            tasks: fields.list("tasks")?,
            planning: Planning::parse(&mut fields)?,
            body: fields.finish()?,
        })
    }

    fn render(&self) -> String {
        Writer::new()
            .field("id", &self.id)
            .field("title", &self.title)
            .field("status", self.status)
            .field("auto", self.auto)
            .optional("priority", self.priority)
            .optional("max_cost_usd", self.max_cost_usd)
            .optional("max_tokens", self.max_tokens)
            .optional("max_wall_time_secs", self.max_wall_time_secs)
            .list("tasks", &self.tasks)
            .planning(self.planning.as_ref())
            .finish(&self.body)
    }
}
