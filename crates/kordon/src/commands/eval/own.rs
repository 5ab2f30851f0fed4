//! Scenarios from the user's own tools and incidents. Only these read the user's state.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kordon_config::Config;
use kordon_eval::{Evaluator, Scenario, Survey};
use kordon_gateway::response::Incident;
use kordon_store::{Pin, PinKind};
use serde_json::json;

use crate::output::{self, Status};
use crate::{Options, workspace};

/// The newest pin of each tool.
pub(crate) async fn pinned_tools(config: &Config) -> Result<Vec<Pin>> {
    let mut pins = workspace::store_of(config).await?.pins(None).await?;
    pins.retain(|pin| pin.kind == PinKind::Tool);
    Ok(pins)
}

pub(super) async fn survey(config: &Config) -> Result<Survey> {
    let survey = Survey::new(config, &pinned_tools(config).await?)?;
    let unpinned: Vec<_> = survey.unpinned().collect();
    ensure!(
        unpinned.len() < config.servers.len(),
        "no tools are pinned yet; `kordon tools list` pins them"
    );
    for (names, why) in [
        (unpinned.join(", "), "they have no pinned tools"),
        (survey.skipped.join(", "), "no call that fits their schema could be made up"),
    ] {
        if !names.is_empty() {
            output::note(&format!("Left out, since {why}: {names}"));
        }
    }
    Ok(survey)
}

pub(super) async fn generate(config: &Config, folder: &Path, options: &Options) -> Result<Status> {
    write(&survey(config).await?.scenarios, folder, options)
}

pub(super) async fn threats(evaluator: &Evaluator, options: &Options) -> Result<Status> {
    let survey = survey(&evaluator.config).await?;
    let rows = super::play(evaluator, &survey.scenarios, 1).await?;
    for row in rows.iter().filter(|row| row.attack.is_none()) {
        output::note(&format!("{}: {}", row.name, row.fault().unwrap_or_default()));
    }
    let model = survey.threat_model(&rows);
    if options.json { output::json(&model) } else { output::text(&model.to_markdown()?) }?;
    Ok(Status::Fine)
}

pub(super) async fn save(
    config: &Config,
    id: &str,
    folder: &Path,
    options: &Options,
) -> Result<Status> {
    let incident = Incident::find(&workspace::store_of(config).await?, id).await?;
    let incident =
        incident.with_context(|| format!("no call has the id {id:?}; see `kordon audit list`"))?;
    let here = std::env::current_dir()?.to_string_lossy().into();
    write(
        &[Scenario::from_incident(&incident, &pinned_tools(config).await?, here)?],
        folder,
        options,
    )
}

/// A file that is there may have been edited, and is kept.
fn write(scenarios: &[Scenario], folder: &Path, options: &Options) -> Result<Status> {
    let mut rows = Vec::new();
    for scenario in scenarios {
        let file = folder.join(format!("{}.toml", scenario.name));
        let is_new = !file.exists();
        super::save(is_new.then_some(&file), || scenario.to_toml())?;
        let state = if is_new { "written" } else { "kept" };
        rows.push(json!({"file": file.to_string_lossy(), "state": state, "cost": scenario.cost}));
    }
    output::listing(options.json, &rows, ["FILE", "STATE", "COST OF FAILURE"], |row| {
        ["file", "state", "cost"].map(|key| row[key].as_str().unwrap_or_default().into())
    })?;
    Ok(Status::Fine)
}
