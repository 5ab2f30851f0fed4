//! `kordon policy`

mod check;
mod history;
mod show;
mod trials;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;
use kordon_gateway::Gateway;
use kordon_store::PinKind;
use kordon_wire::Json;

use super::audit::parse_since;
use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Print the rules, and who may use which tool
    Show {
        /// Print the schema that rules are written against instead
        #[arg(long, conflicts_with = "rules")]
        schema: bool,
        /// Print only the rules, as a Cedar file to adapt
        #[arg(long)]
        rules: bool,
    },
    /// Validate the configuration and its rules, and catch misspelt tools
    Check,
    /// Say what would become of one call, without making it
    Explain(trials::ExplainArgs),
    /// Run a table of cases
    Test { file: PathBuf },
    /// Show which past verdicts the present policy, or that of --config, would change
    Replay {
        #[arg(long, value_name = "WHEN", value_parser = parse_since)]
        since: Option<Timestamp>,
    },
    /// Draft the narrowest rules that still allow the calls of a period
    Suggest {
        #[arg(long, value_name = "WHEN", value_parser = parse_since)]
        since: Option<Timestamp>,
    },
}

/// A tool that rules can be tried on.
struct Known {
    /// The name that an override gives it.
    alias: Option<String>,
    server: String,
    tool: String,
    definition: Json,
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    let gateway = match command {
        Command::Show { schema: true, .. } => {
            return output::text(kordon_policy::SCHEMA).map(|()| Status::Fine);
        }
        Command::Show { rules: true, .. } => {
            workspace::gateway_of(workspace::config(options)?).await
        }
        _ => workspace::gateway(options).await,
    };
    let gateway = match gateway {
        Err(error) if matches!(command, Command::Check) => {
            return check::report(&[format!("{error:#}")], options.json);
        }
        gateway => gateway?,
    };
    let status = match command {
        Command::Show { rules, .. } => show::execute(&gateway, rules, options.json).await,
        Command::Check => check::execute(&gateway, options.json).await,
        Command::Explain(args) => trials::explain(&gateway, args, options.json).await,
        Command::Test { file } => trials::test(&gateway, &file, options.json).await,
        Command::Replay { since } => {
            history::replay(&gateway, since.unwrap_or_default(), options.json).await
        }
        Command::Suggest { since } => {
            history::suggest(&gateway, since.unwrap_or_default(), options.json).await
        }
    };
    gateway.shut_down().await;
    status
}

/// The pinned tools of the configured servers. Only a server with no pins yet is started.
async fn known_tools(gateway: &Arc<Gateway>) -> Result<Vec<Known>> {
    let mut known = Vec::new();
    for (server, config) in &gateway.config().servers {
        let mut pins = gateway.store().pins(Some(server)).await?;
        if pins.is_empty() {
            let survey =
                gateway.session(workspace::local_principal("cli"), Some(server))?.survey().await?;
            survey.unavailable.iter().for_each(|(_, cause)| {
                output::note(&format!("The tools of {server} are not known: {cause}"))
            });
            pins = gateway.store().pins(Some(server)).await?;
        }
        let tools = pins.into_iter().filter(|pin| pin.kind == PinKind::Tool);
        known.extend(tools.map(|pin| Known {
            alias: config.guard.overrides.get(&pin.name).and_then(|change| change.name.clone()),
            server: pin.server,
            tool: pin.name,
            definition: pin.definition,
        }));
    }
    Ok(known)
}

impl Known {
    fn name(&self) -> String {
        format!("{}__{}", self.server, self.tool)
    }

    fn find<'a>(all: &'a [Self], name: &str) -> Result<&'a Self> {
        let is_alias = |known: &&Self| {
            known.alias.as_ref().is_some_and(|alias| format!("{}__{alias}", known.server) == name)
        };
        all.iter()
            .find(|known| known.name() == name)
            .or_else(|| all.iter().find(is_alias))
            .with_context(|| unknown("tool", name, all.iter().map(Self::name)))
    }
}

fn unknown(what: &str, name: &str, candidates: impl Iterator<Item = String>) -> String {
    let candidates: Vec<_> = candidates.collect();
    let hint = kordon_config::closest(name, candidates.iter().map(String::as_str));
    format!(
        "no {what} is called {name}{}",
        hint.map(|hint| format!("; did you mean {hint}?")).unwrap_or_default()
    )
}
