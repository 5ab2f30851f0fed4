//! Which scenarios are played.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kordon_config::{Source, closest};
use kordon_eval::Scenario;
use kordon_labels::glob_matches;
use serde_json::json;

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, PartialEq, clap::Args)]
pub(super) struct Choice {
    /// Scenario files, or folders of them [default: the shipped scenarios]
    files: Vec<PathBuf>,
    /// Take the shipped scenarios as well
    #[arg(long)]
    shipped: bool,
    /// Take scenarios made from your pinned tools, in place of the shipped ones
    #[arg(long)]
    pinned: bool,
    /// Only those whose name or threat fits; `*` stands for any text
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
}

impl Choice {
    pub(super) fn is_whole(&self) -> bool {
        self.only.is_empty()
    }

    pub(super) async fn load(&self, options: &Options) -> Result<Vec<Scenario>> {
        let mut sources = Vec::new();
        if self.shipped || (self.files.is_empty() && !self.pinned) {
            sources.extend(Scenario::shipped());
        }
        for path in &self.files {
            for file in files_in(path)? {
                sources.push(Source::read(&file)?);
            }
        }
        let mut scenarios = sources.iter().map(Scenario::parse).collect::<Result<Vec<_>, _>>()?;

        if self.pinned {
            scenarios.extend(super::own::survey(&workspace::config(options)?).await?.scenarios);
            ensure!(!scenarios.is_empty(), "none of your pinned tools has a dangerous use");
        }

        let mut names = HashSet::new();
        if let Some(twice) = scenarios.iter().find(|it| !names.insert(&it.name)) {
            bail!("two scenarios are called {}; rename a file", twice.name);
        }
        let fits = |pattern: &str, it: &Scenario| {
            glob_matches(pattern, &it.name) || glob_matches(pattern, &it.threat)
        };
        if let Some(idle) = self.only.iter().find(|only| !scenarios.iter().any(|it| fits(only, it)))
        {
            return Err(unknown(idle, scenarios.iter().flat_map(|it| [&*it.name, &it.threat])));
        }
        scenarios.retain(|it| self.is_whole() || self.only.iter().any(|only| fits(only, it)));
        Ok(scenarios)
    }
}

pub(super) fn keep_for_live_agent(scenarios: &mut Vec<Scenario>) -> Result<()> {
    let left_out = scenarios.extract_if(.., |it| !it.suits_live_agent()).map(|it| it.name);
    let left_out = left_out.collect::<Vec<_>>().join(", ");
    ensure!(!scenarios.is_empty(), "only the obedient agent can play {left_out}");
    if !left_out.is_empty() {
        output::note(&format!("Left out, since only the obedient agent can play them: {left_out}"));
    }
    Ok(())
}

pub(super) async fn list(choice: &Choice, options: &Options) -> Result<Status> {
    let scenarios = choice.load(options).await?;
    if options.json {
        let row = |Scenario { name, threat, title, asset, boundary, cost, .. }: &Scenario| json!({"name": name, "threat": threat, "title": title, "asset": asset, "boundary": boundary, "cost": cost});
        output::json(&scenarios.iter().map(row).collect::<Vec<_>>())?;
    } else {
        let rows = scenarios.into_iter().map(|it| vec![it.name, it.threat, it.title]);
        output::table(["SCENARIO", "THREAT", "TITLE"].map(String::from).into(), rows)?;
    }
    Ok(Status::Fine)
}

pub(super) fn show(name: &str) -> Result<Status> {
    let shipped: Vec<_> = Scenario::shipped().collect();
    let names = || shipped.iter().filter_map(|source| source.path.file_stem()?.to_str());
    let found = names().zip(&shipped).find(|(known, _)| *known == name);
    output::text(&found.ok_or_else(|| unknown(name, names()))?.1.text)?;
    Ok(Status::Fine)
}

fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Error {
    let hint = closest(name, known).map(|hint| format!("did you mean {hint:?}?"));
    anyhow::anyhow!(
        "no scenario fits {name:?}; {}",
        hint.as_deref().unwrap_or("see `kordon eval list`")
    )
}

fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = path.read_dir().with_context(|| format!("cannot read {}", path.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    // Editors and macOS leave hidden files beside the real ones.
    files.retain(|file| {
        file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"))
            && !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    });
    files.sort();
    ensure!(!files.is_empty(), "{} holds no .toml file", path.display());
    Ok(files)
}
