//! The changes that clients are told of. The list is closed: any other change sends nothing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{Auto, Kind, Phase, Plan, PlanStatus, State, Task};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Transition {
    pub kind: Kind,
    pub id: String,
    pub field: Field,
    pub previous: String,
    pub value: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = TransitionField)]
pub enum Field {
    State,
    Status,
    Paused,
}

impl Transition {
    pub(super) fn of_task(before: Option<&Task>, after: &Task) -> Option<Self> {
        let was = before.map(Task::phase);
        let is_news = match after.phase() {
            phase if Some(phase) == was => false,
            Phase::Ready => {
                was.is_some_and(|was| was == Phase::Proposed || was.state() == State::Review)
                    && !after.has_routine_rework()
            }
            phase => phase.hook().is_some(),
        };
        is_news.then(|| Self {
            kind: Kind::Task,
            id: after.id.to_string(),
            field: Field::State,
            previous: was.map_or("new".into(), Phase::qualified),
            value: after.phase().qualified(),
        })
    }

    pub(super) fn of_plan(before: Option<&Plan>, after: &Plan) -> Option<Self> {
        let before = before.filter(|_| after.status() == PlanStatus::Confirmed)?;
        let is_paused = |plan: &Plan| plan.auto() == Auto::Off;
        let (field, previous, value) = match before.status() {
            PlanStatus::Draft => (Field::Status, before.status().to_string(), after.status().to_string()),
            PlanStatus::Confirmed if is_paused(before) != is_paused(after) => {
                (Field::Paused, is_paused(before).to_string(), is_paused(after).to_string())
            }
            PlanStatus::Confirmed | PlanStatus::Cancelled => return None,
        };
        Some(Self { kind: Kind::Plan, id: after.id.to_string(), field, previous, value })
    }
}
