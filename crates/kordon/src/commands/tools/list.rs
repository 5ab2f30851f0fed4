//! `kordon tools list`

use std::path::Path;

use anyhow::Result;
use kordon_gateway::{Label, ToolRow};
use kordon_labels::{Labeller, Role};
use serde::Serialize;
use serde_json::Value;

use super::{From, read_catalog};
use crate::Options;
use crate::output::{self, Status};

#[derive(Serialize)]
struct CatalogRow {
    server: String,
    tool: String,
    #[serde(flatten)]
    label: Label,
}

pub(super) async fn execute(from: From, no_packs: bool, options: &Options) -> Result<Status> {
    if !from.catalog.is_empty() {
        let rows = from
            .catalog
            .iter()
            .map(|path| label_catalog(path, no_packs))
            .collect::<Result<Vec<_>>>()?;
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
    let survey = from.survey(options).await?;
    output::listing(
        options.json,
        &survey.tools,
        ["NAME", "VERDICT", "EFFECT", "SOURCE", "TARGETS"],
        row,
    )?;
    Ok(Status::fine_if(survey.unavailable.is_empty() && survey.misfits.is_empty()))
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
    let kordon_scan::Catalog { server, pack, tools, .. } = read_catalog(path)?;
    let labeller = Labeller::new(pack.filter(|_| !no_packs), Default::default());
    let row = |tool: &Value| CatalogRow {
        server: server.to_string(),
        tool: tool.get("name").and_then(Value::as_str).unwrap_or_default().into(),
        label: (&labeller.label(tool)).into(),
    };
    Ok(tools.iter().map(row).collect())
}
