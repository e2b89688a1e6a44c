//! The task state machine.

use hub_core::ErrorKind;

use super::words;

words!(State, "snake_case", (ErrorKind::Invalid, "a state", "states"), { Todo, Doing, Review, Done, Failed });

words!(
    /// Where a task stands. Each phase belongs to one [`State`].
    Phase, "snake_case", (ErrorKind::Invalid, "a phase", "phases"), {
        Ready, Blocked, RetryWait, PausedBudget, Proposed,
        Starting, Running, Reconciling,
        Verifying, ReworkPending, AwaitingHuman, Integrating, ReadyToMerge,
        Merged,
        Exhausted, Cancelled, Irrecoverable,
    }
);

words!(
    /// A moment in a task's life at which the repository's hooks run.
    HookPoint, "snake_case", (ErrorKind::Invalid, "a hook point", "points"), {
        AfterMerge, AfterFail, AfterRework, AfterAwaitingHuman, AfterProposed,
    }
);

/// What happens to a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub enum Trigger {
    /// An agent wrote or changed it, so it needs the owner's word.
    Propose,
    Confirm,
    RetryDue,
    ResetBudget,
    Claim,
    Launch,
    /// The worker finished, and its commits came home.
    Deliver,
    /// The worker finished, but with nothing that can be checked.
    FailDelivery,
    Retry,
    OverBudget,
    Exhaust,
    /// The owner wants another try now.
    TryAgain,
    Poison,
    /// A cancel could not end the worker.
    LoseWorker,
    Pass,
    Fail,
    Approve,
    Reject,
    Rework,
    Reverify,
    /// What was verified is not what would be merged.
    Invalidate,
    TargetMoved,
    Land,
    Cancel,
}

impl Phase {
    /// The one transition function. `None` if `trigger` cannot happen in this phase.
    pub fn after(self, trigger: Trigger) -> Option<Self> {
        use Phase::*;
        use Trigger as T;

        let (doing, in_review) = (self.state() == State::Doing, self.state() == State::Review);
        Some(match (self, trigger) {
            (_, T::Propose) if self.state() == State::Todo => Proposed,
            (Proposed, T::Confirm) | (RetryWait, T::RetryDue) | (PausedBudget, T::ResetBudget) => Ready,
            (RetryWait | Exhausted, T::TryAgain) => Ready,
            (Ready | RetryWait, T::Claim) => Starting,
            (Starting, T::Launch) => Running,
            (Starting | Running, T::LoseWorker) => Reconciling,
            (_, T::Deliver) if doing => Verifying,
            (_, T::FailDelivery) if doing => ReworkPending,
            (_, T::Retry) if doing => RetryWait,
            (_, T::OverBudget) if self.runs_agents() || self == Ready => PausedBudget,
            (_, T::Exhaust) if doing => Exhausted,
            (_, T::Poison) if doing => Irrecoverable,
            (Verifying, T::Pass) => AwaitingHuman,
            (AwaitingHuman, T::Approve) | (ReadyToMerge, T::TargetMoved) => Integrating,
            (Integrating, T::Pass) => ReadyToMerge,
            (Verifying | Integrating | ReadyToMerge, T::Fail) | (AwaitingHuman, T::Reject) => ReworkPending,
            (ReworkPending | AwaitingHuman | Verifying, T::Reverify) => Verifying,
            (AwaitingHuman | Integrating | ReadyToMerge, T::Invalidate) => Verifying,
            (_, T::Rework) if in_review => Ready,
            (ReadyToMerge, T::Land) => Merged,
            (_, T::Cancel) if !self.is_final() => Cancelled,
            _ => return None,
        })
    }

    pub fn state(self) -> State {
        use Phase::*;
        match self {
            Ready | Blocked | RetryWait | PausedBudget | Proposed => State::Todo,
            Starting | Running | Reconciling => State::Doing,
            Verifying | ReworkPending | AwaitingHuman | Integrating | ReadyToMerge => State::Review,
            Merged => State::Done,
            Exhausted | Cancelled | Irrecoverable => State::Failed,
        }
    }

    /// Whether a worker or a reviewer may be spending.
    pub fn runs_agents(self) -> bool {
        self.state() == State::Doing || self == Self::Verifying
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Merged | Self::Cancelled)
    }

    /// `<state>.<phase>`
    pub fn qualified(self) -> String {
        format!("{}.{self}", self.state())
    }

    /// The hook point that entering this phase fires.
    pub fn hook(self) -> Option<HookPoint> {
        match self {
            Self::Merged => Some(HookPoint::AfterMerge),
            Self::ReworkPending => Some(HookPoint::AfterRework),
            Self::AwaitingHuman => Some(HookPoint::AfterAwaitingHuman),
            Self::Proposed => Some(HookPoint::AfterProposed),
            _ => (self.state() == State::Failed).then_some(HookPoint::AfterFail),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use strum::VariantArray;

    use super::*;

    #[test]
    fn nothing_follows_a_final_phase_and_everything_else_can_be_cancelled() {
        for &phase in Phase::VARIANTS {
            let moves = Trigger::VARIANTS.iter().filter_map(|&trigger| phase.after(trigger)).count();
            assert_eq!(moves == 0, phase.is_final(), "{phase}");
            assert_eq!(phase.after(Trigger::Cancel).is_none(), phase.is_final(), "{phase}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_only_way_to_merged_is_verified_then_approved_then_integrated(
            triggers in prop::collection::vec(select(Trigger::VARIANTS), 0..2000),
        ) {
            let (mut phase, mut since_verifying) = (Phase::Ready, Vec::new());
            for trigger in triggers {
                // A walk that fails for good would teach nothing after that.
                let Some(next) = phase.after(trigger).filter(|next| next.state() != State::Failed) else { continue };
                phase = next;
                since_verifying.push(trigger);
                if phase == Phase::Verifying {
                    since_verifying.clear();
                }
                if phase == Phase::Merged {
                    prop_assert!(since_verifying.starts_with(&[Trigger::Pass, Trigger::Approve]));
                    prop_assert!(since_verifying.ends_with(&[Trigger::Pass, Trigger::Land]));
                    prop_assert!(!since_verifying.contains(&Trigger::Claim));
                }
            }
        }
    }
}
