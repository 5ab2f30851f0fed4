//! `kordon init`

mod report;
mod trial;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kordon_config::{Client, Config, Home, Machine};
use kordon_scan::Finding;
use kordon_setup::{Launcher, Ledger, Outcome, Plan, Restored, Step, Wishes};
use strum::VariantNames;

pub(crate) use self::trial::{is_local, needs_login};
use super::scan::setups;
use crate::output::{self, Status};
use crate::{Options, prompt, workspace};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Ask nothing. This loosens no sandbox and trusts no project
    #[arg(long, short)]
    yes: bool,
    /// Show what would change; start nothing and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Put the clients' files back as they were
    #[arg(long, conflicts_with_all = ["clients", "tracked", "combined", "no_hooks", "no_start", "unconfined"])]
    undo: bool,
    /// Set up only this client
    #[arg(long = "client", value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Client::VARIANTS).try_map(|name| name.parse::<Client>()))]
    clients: Vec<Client>,
    /// Also change files that are under version control
    #[arg(long)]
    tracked: bool,
    /// Give each client one entry for all of its servers, which renames their tools
    #[arg(long)]
    combined: bool,
    /// Install no hooks
    #[arg(long)]
    no_hooks: bool,
    /// Move the servers without trying them
    #[arg(long)]
    no_start: bool,
    /// Switch the sandbox off for this server, or with '*' for all
    #[arg(long, value_name = "SERVER")]
    unconfined: Vec<String>,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    let home = Home::locate()?;
    if args.undo {
        return undo(args.dry_run, &home, options);
    }
    let launcher = Launcher::this(home.clone(), options.config.as_deref())?;
    let Args { tracked, combined, no_hooks, .. } = args;
    let wishes = Wishes { clients: args.clients.clone(), tracked, combined, no_hooks };
    let mut plan = Plan::new(&Machine::this()?, launcher.clone(), wishes)?;
    let mut findings = prepare(&mut plan, &args.unconfined)?;

    let mut is_applied = !args.dry_run && plan.steps.iter().any(Step::is_change);
    let is_tried = !args.no_start && !plan.newcomers.is_empty();
    if is_applied && !args.yes {
        output::note(&report::steps(&plan)?);
        if is_tried {
            output::note(
                "\nEach server is started once, in the sandbox. One of your own that fails for no\nclear reason is started again without it, as its client does.",
            );
        }
        if !prompt::confirm("Go ahead?").await? {
            output::note("Nothing was changed.");
            return Ok(Status::CheckFailed);
        }
    }
    if is_applied && is_tried {
        let file = launcher.config_file();
        let config = if file.exists() { workspace::config(options)? } else { Config::default() };
        let store = workspace::store_of(&config).await?;
        findings.extend(trial::try_all(&mut plan, &file, &store, !args.yes).await?);
    }
    if is_applied {
        plan.apply(&Ledger::open(&home)?)?;
        is_applied = plan.steps.iter().any(Step::is_change);
    } else if !args.dry_run {
        launcher.refresh()?;
    }

    let accepted = workspace::accepted_findings(options);
    findings.retain(|finding| !accepted.contains(&finding.fingerprint));
    report::show(&plan, &findings, is_applied.then_some(&home), &launcher, options)?;
    Ok(Status::fine_if(plan.steps.iter().all(|step| step.outcome != Outcome::Stuck)))
}

/// Scans each newcomer's launch, and switches the sandbox off where the user said so.
fn prepare(plan: &mut Plan, unconfined: &[String]) -> Result<Vec<Finding>> {
    let is_known = |name: &&String| {
        *name == "*" || plan.steps.iter().any(|step| step.server.as_ref() == Some(name))
    };
    if let Some(name) = unconfined.iter().find(|name| !is_known(name)) {
        anyhow::bail!("--unconfined: no server to move is called {name:?}; --dry-run lists them");
    }
    let mut findings = Vec::new();
    for newcomer in &mut plan.newcomers {
        let server = newcomer.server()?;
        findings.extend(setups::of_server(&newcomer.name, &server));
        if is_local(&server) && unconfined.iter().any(|it| it == "*" || *it == newcomer.name) {
            newcomer.set(&["sandbox"], "off");
        }
    }
    Ok(findings)
}

fn undo(is_dry_run: bool, home: &Home, options: &Options) -> Result<Status> {
    let files = match home.setup().exists() {
        true => Ledger::open(home)?.undo(is_dry_run)?,
        false => Vec::new(),
    };
    if files.is_empty() && !options.json {
        output::text("There is nothing to undo.")?;
        return Ok(Status::Fine);
    }
    output::listing(options.json, &files, ["OUTCOME", "FILE", "DETAIL"], |it| {
        [it.outcome.to_string(), it.file.clone(), it.detail.replace("\n ", ";")]
    })?;
    output::note(if is_dry_run { "Nothing was changed." } else { "Restart your clients." });
    Ok(Status::fine_if(files.iter().all(|file| file.outcome != Restored::Failed)))
}
