//! `radian arc plan`

use hub_core::process::Stop;
use hub_core::terminal::{say, warn};
use hub_core::{Result, bail};
use scheduler::actions::Owner;
use scheduler::model::{PlanId, PlanningState};
use scheduler::{Project, views};
use sessions::agents::AgentName;

use super::add::{read_stdin, say_draft};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true).args(["request", "retry", "cancel"])))]
pub struct Command {
    /// What you want done; `-` reads it from standard input
    request: Option<String>,
    /// [default: the request's first line]
    #[arg(long, conflicts_with_all = ["retry", "cancel"], allow_hyphen_values = true)]
    title: Option<String>,
    /// Plans, and works on the tasks, in place of the default flow's agent
    #[arg(long, conflicts_with = "cancel")]
    agent: Option<AgentName>,
    /// Return at once. `radian arc show` says how the planning stands
    #[arg(long, conflicts_with = "cancel")]
    no_wait: bool,
    /// Plan a draft that has no tasks
    #[arg(long, value_name = "PLAN")]
    retry: Option<String>,
    /// Stop a plan's planning, and keep the draft
    #[arg(long, value_name = "PLAN")]
    cancel: Option<String>,
}

impl Command {
    pub fn run(self, project: &Project) -> Result<()> {
        let request = match self.request {
            Some(request) if request == "-" => read_stdin("request")?,
            request => request.unwrap_or_default(),
        };
        let mut owner = Owner { project, stop: &Stop::on_signals()?, report: &mut say };
        let plan: PlanId = match (self.cancel, self.retry) {
            (Some(plan), _) => return owner.cancel_planning(&plan.parse()?),
            (_, Some(plan)) => {
                plan.parse().and_then(|plan| owner.plan_again(&plan, self.agent).map(|()| plan))?
            }
            _ => owner.plan_request(&request, self.title, self.agent).inspect(|plan| say(plan))?,
        };
        if self.no_wait {
            return Ok(());
        }
        warn("An agent is reading the repository. Ctrl-C ends only the wait.");
        owner.await_planner(&plan);
        let Some(planning) = views::draft(project, &plan)?.planning else { return Ok(()) };
        match planning.state() {
            PlanningState::Done => {
                warn(format_args!("planning {planning}"));
                say_draft(project, &plan)
            }
            PlanningState::Running => {
                bail!(
                    Refused,
                    "stopped waiting; the planning goes on, and `radian arc show {plan}` follows it"
                )
            }
            PlanningState::Failed | PlanningState::Cancelled => {
                bail!(Failed, "planning {planning}; `radian arc plan --retry {plan}` tries again")
            }
        }
    }
}
