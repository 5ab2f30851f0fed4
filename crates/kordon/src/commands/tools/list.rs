//! `kordon tools`

use std::path::{Path, PathBuf};

use anyhow::Result;
use kordon_config::Source;
use kordon_gateway::{Label, ToolRow};
use kordon_labels::{Labeller, Pack, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Start the servers and list their tools, each with its verdict, its labels and their sources
    List {
        /// Only this server's
        #[arg(long, value_name = "NAME", conflicts_with = "catalog")]
        server: Option<String>,
        /// Label the tools in saved catalogs instead; each file's stem names its server
        #[arg(long, value_name = "FILE", num_args = 1..)]
        catalog: Vec<PathBuf>,
        /// Label the catalogs by inference alone
        #[arg(long, requires = "catalog")]
        no_packs: bool,
    },
}

#[derive(Serialize)]
struct CatalogRow {
    server: String,
    tool: String,
    #[serde(flatten)]
    label: Label,
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    let Command::List { server, catalog, no_packs } = command;
    if !catalog.is_empty() {
        let rows =
            catalog.iter().map(|path| label_catalog(path, no_packs)).collect::<Result<Vec<_>>>()?;
        let rows: Vec<_> = rows.into_iter().flatten().collect();
        output::listing(
            options.json,
            &rows,
            ["SERVER", "TOOL", "EFFECT", "SOURCE", "TARGETS"],
            |row| {
                let [effect, source, roles] = columns(&row.label);
                [row.server.clone(), row.tool.clone(), effect, source, roles]
            },
        )?;
        return Ok(Status::Fine);
    }
    let survey = workspace::in_session(options, server.as_deref(), async |session| {
        Ok(session.survey().await?)
    })
    .await?;
    output::listing(
        options.json,
        &survey.tools,
        ["NAME", "VERDICT", "EFFECT", "SOURCE", "TARGETS"],
        row,
    )?;
    for (server, cause) in &survey.unavailable {
        output::note(&format!("{server} is unavailable: {cause}"));
    }
    Ok(Status::fine_if(survey.unavailable.is_empty()))
}

fn row(tool: &ToolRow) -> [String; 5] {
    let [effect, source, roles] = tool.label.as_ref().map(columns).unwrap_or_default();
    let note = if tool.note.is_empty() { String::new() } else { format!(" ({})", tool.note) };
    [
        tool.name.clone(),
        tool.verdict.to_string(),
        effect,
        source,
        format!("{roles}{note}").trim().into(),
    ]
}

fn columns(label: &Label) -> [String; 3] {
    let targets =
        label.roles.iter().filter(|row| !matches!(row.role, Role::Content | Role::Plain)).map(
            |row| {
                let source = if row.source == label.effect_source {
                    String::new()
                } else {
                    format!(" [{}]", row.source)
                };
                format!("{}: {}{source}", row.argument, row.role)
            },
        );
    let effect =
        format!("{}{}", label.effect, if label.judged_per_call { " at worst" } else { "" });
    [
        effect,
        label.effect_source.clone(),
        output::clipped(&targets.collect::<Vec<_>>().join(", "), 100),
    ]
}

fn label_catalog(path: &Path, no_packs: bool) -> Result<Vec<CatalogRow>> {
    #[derive(Deserialize)]
    struct Catalog {
        #[serde(default)]
        source: Value,
        tools: Vec<Value>,
    }
    let Catalog { source, tools } = Source::read(path)?.json()?;
    let server = path.file_stem().unwrap_or_default().to_string_lossy();
    let pack = source
        .get("package")
        .and_then(Value::as_str)
        .map_or_else(|| Pack::named(&server).ok(), Pack::for_package);
    let labeller = Labeller::new(pack.filter(|_| !no_packs), Default::default());
    let row = |tool: &Value| CatalogRow {
        server: server.to_string(),
        tool: tool.get("name").and_then(Value::as_str).unwrap_or_default().into(),
        label: (&labeller.label(tool)).into(),
    };
    Ok(tools.iter().map(row).collect())
}
