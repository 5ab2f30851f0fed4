//! `kordon tools cost`

use anyhow::Result;
use serde::Serialize;

use super::{From, Tool};
use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    tool: Tool,
    tokens: usize,
    /// How often the audit log shows it allowed; `None` for a saved catalog.
    calls: Option<i64>,
}

pub(super) async fn execute(from: From, window: usize, options: &Options) -> Result<Status> {
    let tools = from.usable_tools(options).await?;
    let counts = if from.catalog.is_empty() {
        Some(workspace::store(options).await?.call_counts().await?)
    } else {
        None
    };
    let tokenizer = tiktoken_rs::o200k_base()?;
    let row = |tool: Tool| {
        let calls = counts.as_ref().map(|counts| {
            counts.get(&(tool.server.clone(), tool.tool.clone())).copied().unwrap_or(0)
        });
        Row { tokens: tokenizer.encode_ordinary(&tool.definition.to_string()).len(), tool, calls }
    };
    let rows: Vec<_> = tools.into_iter().map(row).collect();
    output::listing(options.json, &rows, ["SERVER", "TOOL", "TOKENS", "CALLS"], |row| {
        let calls =
            row.calls.map(|calls| if calls == 0 { "never used".into() } else { calls.to_string() });
        [
            row.tool.server.clone(),
            row.tool.tool.clone(),
            row.tokens.to_string(),
            calls.unwrap_or_default(),
        ]
    })?;
    if options.json || rows.is_empty() {
        return Ok(Status::Fine);
    }

    let servers: Vec<_> = rows
        .chunk_by(|a, b| a.tool.server == b.tool.server)
        .filter_map(|rows| Some((&*rows.first()?.tool.server, rows)))
        .collect();
    let sum = |rows: &[Row]| rows.iter().map(|row| row.tokens).sum::<usize>();
    let line = |name: &str, rows: &[Row]| {
        let unused =
            rows.iter().filter(|row| row.calls == Some(0)).map(|row| row.tokens).sum::<usize>();
        let share = format!("{:.1}%", 100.0 * sum(rows) as f64 / window as f64);
        vec![
            name.into(),
            rows.len().to_string(),
            sum(rows).to_string(),
            share,
            counts.as_ref().map(|_| unused.to_string()).unwrap_or_default(),
        ]
    };
    output::text("\n")?;
    let headings =
        ["SERVER", "TOOLS", "TOKENS", "OF THE WINDOW", "IN UNUSED TOOLS"].map(String::from).into();
    output::table(
        headings,
        servers.iter().map(|(name, rows)| line(name, rows)).chain([line("all", &rows)]),
    )?;
    let names: Vec<_> = servers.iter().map(|(name, _)| *name).collect();
    let lazy = |has_scripts| {
        tokenizer.encode_ordinary(kordon_gateway::lazy_tools(&names, has_scripts).text()).len()
    };
    output::text(&format!(
        "\nWith tools = \"lazy\": {} tokens, saving {}; with scripts too: {}. Counted with o200k_base over compact JSON.",
        lazy(false),
        sum(&rows).saturating_sub(lazy(false)),
        lazy(true),
    ))?;
    Ok(Status::Fine)
}
