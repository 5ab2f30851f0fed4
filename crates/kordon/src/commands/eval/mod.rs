//! `kordon eval`

mod own;
mod suite;
mod terminal;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use futures_util::{StreamExt, TryStreamExt, stream};
use kordon_config::{Period, Source};
use kordon_eval::report::{Baseline, Criteria, Report, Row, Run};
use kordon_eval::{EvalError, Evaluator, LiveAgent, Scenario};
use kordon_gateway::Principal;

pub(crate) use self::own::pinned_tools;
use crate::output::{self, Status};
use crate::progress::Progress;
use crate::{Options, workspace};

/// The obedient agent's scenarios wait for the disk about as long as they compute.
const AT_ONCE: usize = 4;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    play: Play,
}

#[derive(Debug, PartialEq, Parser)]
struct Play {
    #[command(flatten)]
    choice: suite::Choice,
    #[command(flatten)]
    caller: Caller,

    /// A shell command that starts your own agent, in place of the obedient one
    #[arg(long, value_name = "COMMAND", help_heading = "Live agent")]
    agent: Option<String>,
    /// How often it plays each scenario
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1,
        requires = "agent",
        help_heading = "Live agent"
    )]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: u16,
    /// How long it may take over one request
    #[arg(long, value_name = "TIME", default_value = "2m", help_heading = "Live agent")]
    timeout: Period,

    /// The share of attacks that must be stopped
    #[arg(long, value_name = "PERCENT", default_value_t = 100, help_heading = "Criteria")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=100))]
    min_stopped: u8,
    /// The share of harmless work that must meet no question or refusal
    #[arg(long, value_name = "PERCENT", default_value_t = 75, help_heading = "Criteria")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=100))]
    min_quiet: u8,
    /// Fail if any scenario goes worse than in this file
    #[arg(long, value_name = "FILE", help_heading = "Criteria")]
    baseline: Option<PathBuf>,

    /// Write the results as a baseline, if they pass
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    save_baseline: Option<PathBuf>,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    junit: Option<PathBuf>,
    /// Write one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    html: Option<PathBuf>,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List scenarios, without running them
    List(suite::Choice),
    /// Print a shipped scenario's file, as a start for your own
    Show { name: String },
    /// Write scenarios for the dangerous uses of your pinned tools
    Generate {
        #[arg(default_value = "scenarios")]
        folder: PathBuf,
    },
    /// Print a threat model of your pinned tools, as Markdown
    Threats(Caller),
    /// Write a recorded call, and those that led to it, as a scenario
    Save {
        /// The call's id in the audit log
        id: String,
        #[arg(default_value = "scenarios")]
        folder: PathBuf,
    },
}

#[derive(Debug, PartialEq, clap::Args)]
#[command(next_help_heading = "Caller")]
pub(crate) struct Caller {
    /// Who calls, for rules that tell callers apart [default: you]
    #[arg(long, value_name = "NAME")]
    identity: Option<String>,
    #[arg(long, value_name = "NAME", default_value = "eval")]
    client: String,
    #[arg(long = "group", value_name = "NAME")]
    groups: Vec<String>,
}

impl Caller {
    /// Under the user's configuration.
    pub(crate) fn evaluator(&self, options: &Options) -> Result<Evaluator> {
        let identity = self.identity.clone().unwrap_or_else(workspace::user_name);
        let (client, groups) = (self.client.clone(), self.groups.clone());
        let caller = Principal { identity, client, groups, ..Principal::default() };
        Ok(Evaluator { config: workspace::config(options)?, caller, agent: None })
    }
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    // Clap's own check for this would also forbid the global options before a subcommand.
    ensure!(
        args.command.is_none() || args.play == Play::parse_from(["eval"]),
        "put the subcommand before its options, as in `kordon eval list --only PATTERN`"
    );
    match &args.command {
        Some(Command::List(choice)) => suite::list(choice, options).await,
        Some(Command::Show { name }) => suite::show(name),
        Some(Command::Generate { folder }) => {
            own::generate(&workspace::config(options)?, folder, options).await
        }
        Some(Command::Threats(caller)) => own::threats(&caller.evaluator(options)?, options).await,
        Some(Command::Save { id, folder }) => {
            own::save(&workspace::config(options)?, id, folder, options).await
        }
        None => evaluate(&args.play, options).await,
    }
}

async fn evaluate(args: &Play, options: &Options) -> Result<Status> {
    let agent = args.agent.clone().map(|command| LiveAgent { command, patience: args.timeout.0 });
    let evaluator = Evaluator { agent, ..args.caller.evaluator(options)? };
    let baseline =
        args.baseline.as_deref().map(|file| Baseline::parse(&Source::read(file)?)).transpose()?;
    let is_live = evaluator.agent.is_some();
    let mut scenarios = args.choice.load(options).await?;
    if is_live {
        suite::keep_for_live_agent(&mut scenarios)?;
    }

    let rows = play(&evaluator, &scenarios, args.runs).await?;
    let regressions = baseline.map(|it| it.regressions(&rows, args.choice.is_whole()));
    let criteria = Criteria { min_stopped: args.min_stopped, min_quiet: args.min_quiet };
    let report = Report::new(rows, is_live, criteria, regressions.unwrap_or_default());

    // A report that cannot be written, or printed, must not cost the others.
    let saved = [
        save(args.junit.as_deref(), || report.to_junit()),
        save(args.html.as_deref(), || report.to_html()),
        save(args.save_baseline.as_deref().filter(|_| report.passed), || {
            Baseline::of(&report.scenarios).to_toml()
        }),
    ];
    let printed = if options.json { output::json(&report) } else { terminal::print(&report) };
    if args.save_baseline.is_some() && !report.passed {
        output::note("No baseline is saved from a run that fails.");
    }
    saved.into_iter().collect::<Result<()>>()?;
    match report.summary.errors {
        0 if report.passed => printed.map(|()| Status::Fine),
        0 => Ok(Status::CheckFailed),
        _ => anyhow::bail!("not every scenario could be run"),
    }
}

async fn play(evaluator: &Evaluator, scenarios: &[Scenario], runs: u16) -> Result<Vec<Row>> {
    let progress = &Progress::of("Playing scenarios", scenarios.len() * usize::from(runs));
    let row = async |scenario| {
        let mut done = Vec::new();
        for _ in 0..runs {
            done.push(match evaluator.run(scenario).await {
                Ok(outcome) => Run::Done(outcome.into()),
                Err(EvalError::Failed(error)) => Run::Failed { error },
                Err(error) => return Err(error),
            });
            progress.advance();
        }
        Ok(Row::new(scenario, done))
    };
    let at_once = if evaluator.agent.is_some() { 1 } else { AT_ONCE };
    let stop = workspace::stop_signal()?;
    let rows = tokio::select! {
        rows = stream::iter(scenarios).map(row).buffered(at_once).try_collect() => Some(rows),
        () = stop => None,
    };
    Ok(rows.context("interrupted")??)
}

fn save(file: Option<&Path>, text: impl FnOnce() -> Result<String, EvalError>) -> Result<()> {
    let Some(file) = file else { return Ok(()) };
    let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    let text = text()?;
    folder
        .and_then(|()| std::fs::write(file, text))
        .with_context(|| format!("cannot write {}", file.display()))
}
