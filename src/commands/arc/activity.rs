//! `radian arc activity` and `stats`.

use std::path::Path;

use hub_core::money::Dollars;
use hub_core::terminal::{say, warn};
use hub_core::text::one_line;
use hub_core::time::Zone;
use hub_core::{Context, Result, Settings};
use scheduler::Project;
use scheduler::activity::{self, Activity, DayStats, Marks, Source, Stats, TaskNews};
use scheduler::model::{Measure, Spend};

/// In cells. Two charts and their figures fit 80 columns.
const BAR_WIDTH: usize = 16;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what happened since you last looked, here or in the app
    Activity {
        /// Such as 12h, 3d or 2027-01-02. The mark of your last look then stays where it is
        #[arg(long, value_name = "WHEN")]
        since: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Chart merges and cost, day by day
    Stats {
        #[arg(long, default_value_t = Stats::USUAL_DAYS)]
        days: u32,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(clap::Args)]
pub struct Options {
    /// Cover every registered repository, as is done outside any
    #[arg(long)]
    all: bool,
    /// Print what the API would. This never counts as a look
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let (Self::Activity { options, .. } | Self::Stats { options, .. }) = &self;
        let (sources, json, zone) = (options.sources(settings)?, options.json, Zone::system());
        match self {
            Self::Activity { since, .. } => {
                let since = since.as_deref().map(activity::parse_since).transpose()?;
                let activity = activity::activity(settings.home(), &sources, since);
                if json {
                    return say_json(&activity);
                }
                print(&activity.problems, activity_lines(&activity, &zone, sources.len() > 1));
                if since.is_none() {
                    Marks::advance(settings.home(), &sources, activity.until)?;
                }
            }
            Self::Stats { days, .. } => {
                let stats = activity::stats(settings, &sources, days, &zone)?;
                if json {
                    return say_json(&stats);
                }
                print(&stats.problems, stats_lines(&stats));
            }
        }
        Ok(())
    }
}

impl Options {
    fn sources(&self, settings: &Settings) -> Result<Vec<Source>> {
        match Project::discover(settings.clone(), Path::new(".")) {
            _ if self.all => Source::registered(settings),
            Ok(project) => Source::of(project).map(|source| vec![source]),
            Err(error) => Some(Source::registered(settings)?).filter(|all| !all.is_empty()).ok_or(error),
        }
    }
}

fn say_json(value: &impl serde::Serialize) -> Result<()> {
    serde_json::to_string_pretty(value).context("cannot write JSON").map(say)
}

fn print(problems: &[String], lines: Vec<String>) {
    problems.iter().for_each(|problem| warn(format_args!("radian arc: warning: {problem}")));
    say(lines.join("\n"));
}

fn activity_lines(activity: &Activity, zone: &Zone, names_repos: bool) -> Vec<String> {
    let sections = [
        ("merged", &activity.merged),
        ("failed", &activity.failed),
        ("sent back", &activity.sent_back),
        ("waiting for you", &activity.waiting),
    ];
    let counts = sections.map(|(title, list)| format!("{} {title}", list.count)).join(", ");
    let at_least = if activity.cost_incomplete { "at least " } else { "" };
    let mut lines = vec![
        format!("since {}: {counts}", zone.clock(activity.since)),
        format!(
            "spent {at_least}{}; {} under way, {} queued",
            amounts(activity.spent),
            activity.under_way,
            activity.queued
        ),
    ];
    for (title, list) in sections.into_iter().filter(|(_, list)| list.count > 0) {
        lines.push(format!("\n{title}"));
        lines.extend(list.tasks.iter().map(|news| news_line(news, zone, names_repos)));
        lines.extend(
            (list.count > list.tasks.len()).then(|| format!("  and {} more", list.count - list.tasks.len())),
        );
    }
    lines
}

fn news_line(news: &TaskNews, zone: &Zone, names_repo: bool) -> String {
    let columns = [
        Some(format!("{:12}", news.at.map_or("earlier".into(), |at| zone.clock(at)))),
        names_repo.then(|| news.repo.to_string()),
        Some(news.id.to_string()),
        Some(one_line(&news.title)),
        news.cost_usd.map(|cost| Dollars::rounded(cost).to_string()),
        news.reason.as_ref().map(|reason| format!("({reason})")),
    ];
    columns.into_iter().flatten().fold(String::new(), |line, column| line + "  " + &column)
}

fn stats_lines(stats: &Stats) -> Vec<String> {
    let days = &stats.days;
    let total: Spend = days.iter().map(|day| day.spent).sum();
    // Some agents report no cost, and their chart would be empty.
    let charted = if total.cost_usd == 0.0 && total.tokens > 0 { Measure::Tokens } else { Measure::Cost };
    let most = |figure: &dyn Fn(&DayStats) -> f64| days.iter().map(figure).fold(0.0, f64::max);
    let (most_merged, most_spent) = (most(&|day| day.merged.into()), most(&|day| day.spent.of(charted)));

    let row = |[day, merged, merged_bar, failed, cost, tokens, spent_bar]: [&str; 7]| {
        let row = format!(
            "{day:10}  {merged:>6} {merged_bar:BAR_WIDTH$}  {failed:>6}  {cost:>9}  {tokens:>7} {spent_bar}"
        );
        row.trim_end().to_owned()
    };
    let mut lines = vec![row(["", "merged", "", "failed", "cost", "tokens", ""])];
    lines.extend(days.iter().map(|day| {
        let [cost, tokens] =
            [Measure::Cost, Measure::Tokens].map(|measure| measure.show(day.spent.of(measure)));
        let (merged_bar, spent_bar) =
            (bar(day.merged.into(), most_merged), bar(day.spent.of(charted), most_spent));
        row([
            &day.day.label(),
            &day.merged.to_string(),
            &merged_bar,
            &day.failed.to_string(),
            &cost,
            &tokens,
            &spent_bar,
        ])
    }));
    let (merged, failed) =
        days.iter().fold((0, 0), |(merged, failed), day| (merged + day.merged, failed + day.failed));
    let each = (merged > 0 && total.cost_usd > 0.0)
        .then(|| format!("; {} for each merge", Dollars::rounded(total.cost_usd / f64::from(merged))));
    lines.push(format!("\n{merged} merged, {failed} failed; {}{}", amounts(total), each.unwrap_or_default()));
    lines.push(stats.today.to_string());
    lines.extend(stats.paused_agents.iter().map(ToString::to_string));
    lines
}

fn amounts(spent: Spend) -> String {
    let [cost, tokens, time] =
        [Measure::Cost, Measure::Tokens, Measure::Time].map(|measure| measure.show(spent.of(measure)));
    format!("{cost}, {tokens} tokens and {time} of agents' time")
}

/// In eighths of a cell. Anything above nothing shows.
fn bar(value: f64, most: f64) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = if value > 0.0 { (value / most * (BAR_WIDTH * 8) as f64).ceil() as usize } else { 0 };
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}
