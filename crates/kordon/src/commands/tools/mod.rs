//! `kordon tools`

mod cost;
mod export;
mod list;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kordon_policy::Outcome;
use kordon_search::{Index, signature};
use serde::Serialize;
use serde_json::Value;

use super::scan::input::read_catalog;
use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the tools, each with its verdict, its labels and their sources
    List {
        #[command(flatten)]
        from: From,
        /// Label the catalogs by inference alone
        #[arg(long, requires = "catalog")]
        no_packs: bool,
    },
    /// Find tools by what they do
    Search {
        #[arg(required_unless_present = "catalog")]
        query: Vec<String>,
        #[command(flatten)]
        from: From,
        #[arg(long, short = 'n', default_value_t = 5)]
        limit: usize,
    },
    /// Count the tokens that the tools take up, and find those that are never used
    Cost {
        #[command(flatten)]
        from: From,
        /// The size of the model's context, in tokens
        #[arg(long, value_name = "TOKENS", default_value = "200000")]
        window: std::num::NonZeroUsize,
    },
    /// Print a server's catalog, or a skill file that teaches an agent to use it through `kordon call`
    Export(export::Args),
}

/// Where the tools come from.
#[derive(Debug, clap::Args)]
pub(crate) struct From {
    /// Only this server's
    #[arg(long, value_name = "NAME", conflicts_with = "catalog")]
    server: Option<String>,
    /// Saved catalogs instead of the configured servers; each file's stem names its server
    #[arg(long, value_name = "FILE", num_args = 1..)]
    catalog: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Tool {
    server: String,
    tool: String,
    /// The name to call it by.
    name: String,
    #[serde(skip)]
    definition: Value,
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    match command {
        Command::List { from, no_packs } => list::execute(from, no_packs, options).await,
        Command::Search { mut query, mut from, limit } => {
            query.extend(from.take_words());
            ensure!(!query.is_empty(), "say what the tool should do, such as `open an issue`");
            search(&query.join(" "), &from.usable_tools(options).await?, limit, options.json)
        }
        Command::Cost { from, window } => cost::execute(from, window.get(), options).await,
        Command::Export(args) => export::execute(args, options).await,
    }
}

fn search(query: &str, tools: &[Tool], limit: usize, as_json: bool) -> Result<Status> {
    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        tool: &'a Tool,
        signature: String,
    }
    let index = Index::new(tools.iter().map(|tool| (&*tool.server, &tool.definition)));
    let found =
        index.search(query, limit, |_| true).into_iter().filter_map(|index| tools.get(index));
    let rows: Vec<_> = found
        .map(|tool| Row { tool, signature: signature(&tool.name, &tool.definition) })
        .collect();
    output::listing(as_json, &rows, ["TOOL"], |row| [row.signature.clone()]).map(|()| Status::Fine)
}

impl From {
    /// `--catalog` takes all that follows it, so a query there starts at the first word that
    /// does not look like a catalog's file.
    fn take_words(&mut self) -> Vec<String> {
        let is_word = |it: &PathBuf| it.extension().is_none_or(|it| it != "json") && !it.is_file();
        let start = self.catalog.iter().skip(1).position(is_word);
        let words = start.map(|start| self.catalog.split_off(start + 1)).unwrap_or_default();
        words.iter().map(|word| word.display().to_string()).collect()
    }

    /// The tools that the user's agent would be offered.
    async fn usable_tools(&self, options: &Options) -> Result<Vec<Tool>> {
        let mut tools = Vec::new();
        for catalog in self.catalog.iter().map(|path| read_catalog(path)) {
            let catalog = catalog?;
            tools.extend(catalog.tools.into_iter().map(|definition| {
                let tool =
                    definition.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
                Tool {
                    name: format!("{}__{tool}", catalog.server),
                    server: catalog.server.clone(),
                    tool,
                    definition,
                }
            }));
        }
        if self.catalog.is_empty() {
            let usable = self
                .survey(options)
                .await?
                .tools
                .into_iter()
                .filter(|row| row.verdict != Outcome::Deny);
            tools.extend(usable.filter_map(|row| {
                Some(Tool {
                    definition: row.offered?.to_value(),
                    server: row.server,
                    tool: row.tool,
                    name: row.name,
                })
            }));
        }
        Ok(tools)
    }

    async fn survey(&self, options: &Options) -> Result<kordon_gateway::Survey> {
        let survey = workspace::in_session(options, self.server.as_deref(), async |session| {
            Ok(session.survey().await?)
        })
        .await?;
        survey
            .unavailable
            .iter()
            .for_each(|(server, cause)| output::note(&format!("{server} is unavailable: {cause}")));
        survey.misfits.iter().for_each(|misfit| output::note(misfit));
        Ok(survey)
    }
}
