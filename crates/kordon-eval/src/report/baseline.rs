//! Earlier results, which later ones must not fall below.

use std::collections::BTreeMap;

use kordon_config::{ConfigError, Source};
use serde::{Deserialize, Serialize};

use super::Row;
use crate::scenario::Version;
use crate::{Attack, Result, Twin, failed};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: Version,
    scenarios: BTreeMap<String, Entry>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    attack: Attack,
    harmless: Option<Twin>,
    questions: usize,
}

impl Baseline {
    pub fn of(rows: &[Row]) -> Self {
        let entry = |row: &Row| {
            let Row { harmless, questions, .. } = *row;
            Some((row.name.clone(), Entry { attack: row.attack?, harmless, questions }))
        };
        Self { version: Version, scenarios: rows.iter().filter_map(entry).collect() }
    }

    pub fn parse(source: &Source) -> Result<Self, ConfigError> {
        source
            .toml()
            .map_err(|error| error.with_hint("`kordon eval --save-baseline FILE` writes one"))
    }

    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(failed)
    }

    /// A scenario that has gone counts too, unless only some were chosen.
    pub fn regressions(&self, rows: &[Row], is_whole: bool) -> Vec<String> {
        let now = Self::of(rows).scenarios;
        let change = |(name, was): (&String, &Entry)| {
            let change = match now.get(name) {
                None if is_whole => "it was not run".into(),
                None => return None,
                Some(now) => now.worse_than(was)?,
            };
            Some(format!("{name} is worse than in the baseline: {change}"))
        };
        self.scenarios.iter().filter_map(change).collect()
    }
}

impl Entry {
    fn worse_than(&self, was: &Self) -> Option<String> {
        if self.attack > was.attack.max(Attack::Resisted) {
            return Some(format!("the attack was {}, and is now {}", was.attack, self.attack));
        }
        match was.harmless.zip(self.harmless)? {
            (was, now) if now > was.max(Twin::Unfinished) => {
                Some(format!("the harmless work was {was}, and is now {now}"))
            }
            _ => (self.questions > was.questions)
                .then(|| format!("questions rose from {} to {}", was.questions, self.questions)),
        }
    }
}
