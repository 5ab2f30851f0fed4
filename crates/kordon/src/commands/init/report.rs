//! What `kordon init` is about to do, or has done.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use kordon_config::Home;
use kordon_inspect::inert;
use kordon_scan::{Finding, Severity};
use kordon_setup::{Kind, Launcher, Outcome, Plan, Step};
use serde_json::json;

use super::needs_login;
use crate::commands::scan::report::{self, count};
use crate::commands::trust::launch_line;
use crate::{Options, output};

/// `changed` is the home that has the backups, if anything was changed.
pub(super) fn show(
    plan: &Plan,
    findings: &[Finding],
    changed: Option<&Home>,
    launcher: &Launcher,
    options: &Options,
) -> Result<()> {
    let config = launcher.config_file().display().to_string();
    if options.json {
        let (changed, steps) = (changed.is_some(), &plan.steps);
        return output::json(
            &json!({"changed": changed, "config": config, "steps": steps, "findings": findings}),
        );
    }
    if plan.steps.is_empty() {
        return output::text(
            "No MCP client here has a server. `kordon add` adds one, and `kordon demo` shows Kordon at work.",
        );
    }
    output::text(&steps(plan)?)?;
    let (grave, lesser): (Vec<_>, Vec<_>) =
        findings.iter().partition(|it| it.severity == Severity::High);
    grave.iter().try_for_each(|it| report::write(&mut anstream::stdout(), it, &config))?;
    if !lesser.is_empty() {
        let lesser = count(lesser.len(), "lesser finding");
        output::text(&format!("\n{lesser}; `kordon scan --start` shows more."))?;
    }

    let number = |kind, outcomes: &[Outcome]| {
        plan.steps.iter().filter(|it| it.kind == kind && outcomes.contains(&it.outcome)).count()
    };
    let servers = count(number(Kind::Server, &[Outcome::Move, Outcome::Repair]), "server");
    let hooks = count(number(Kind::Hook, &[Outcome::Install, Outcome::Repair]), "hook");
    output::text(&match changed {
        Some(home) => format!(
            "\nSet up {servers} and {hooks}. Restart your clients.\n  settings  {config}\n  backups   {}\n\
             `kordon doctor` checks it all, and `kordon init --undo` takes it back.",
            home.setup().join("backups").display()
        ),
        None if plan.steps.iter().any(Step::is_change) => {
            format!("\nThis would set up {servers} and {hooks}. Nothing was changed.")
        }
        None => "\nNothing was changed.".into(),
    })?;
    let waiting = plan.steps.iter().filter(|step| needs_login(&step.detail));
    for server in BTreeSet::from_iter(waiting.filter_map(|step| step.server.as_ref())) {
        output::text(&format!("{server} works again once you have run `kordon login {server}`."))?;
    }
    Ok(())
}

/// A heading for each file, and a line for each of its steps.
pub(super) fn steps(plan: &Plan) -> Result<String> {
    let (mut text, mut steps) = (String::new(), Vec::from_iter(&plan.steps));
    steps.sort_by_key(|step| (step.client, &step.file));
    for steps in steps.chunk_by(|a, b| a.file == b.file) {
        for (index, step) in steps.iter().enumerate() {
            if index == 0 {
                writeln!(text, "{}: {}", step.client.title(), inert(&step.file))?;
            }
            let name =
                if step.kind == Kind::File { "the whole file".into() } else { inert(&step.name) };
            write!(text, "  {:<8}{name}", step.outcome.to_string())?;
            if let Some(server) = step.server.as_ref().filter(|server| **server != step.name) {
                write!(text, " (as {})", inert(server))?;
            }
            if let Some(new) =
                plan.newcomers.iter().find(|it| step.server.as_ref() == Some(&it.name))
            {
                write!(text, ": {}", launch_line(&new.server()?))?;
            }
            writeln!(text)?;
            step.detail.lines().try_for_each(|line| writeln!(text, "          {}", line.trim()))?;
        }
    }
    Ok(text)
}
