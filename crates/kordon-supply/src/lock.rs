//! Pins as a file that a team commits and CI checks.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::code::changed_digests;
use crate::{Code, Result, SupplyError};

const VERSION: i64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lock {
    pub servers: BTreeMap<String, ServerPins>,
}

/// Definitions are kept as digests, one a line, so that a review shows which of them changed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerPins {
    pub instructions: Option<String>,
    /// `None` for a remote server.
    pub code: Option<Code>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub prompts: BTreeMap<String, String>,
}

impl Lock {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |error: toml::de::Error| SupplyError::Lock(error.message().into());
        let mut table: toml::Table = text.parse().map_err(invalid)?;
        match table.remove("version").and_then(|version| version.as_integer()) {
            Some(VERSION) => table.try_into().map_err(invalid),
            Some(other) => Err(SupplyError::Lock(format!(
                "this Kordon reads version {VERSION}, not {other}; upgrade Kordon"
            ))),
            None => Err(SupplyError::Lock("it has no `version`".into())),
        }
    }

    /// The same pins always give the same text.
    pub fn to_text(&self) -> Result<String> {
        let pins = toml::to_string(self).map_err(|error| SupplyError::Lock(error.to_string()))?;
        Ok(format!(
            "# Written by Kordon: what each server is held to.\nversion = {VERSION}\n\n{pins}"
        ))
    }

    /// Each way in which `now` departs from this lock, as a server's name and a sentence.
    pub fn differences(&self, now: &Self) -> Vec<(String, String)> {
        let names: BTreeSet<_> = self.servers.keys().chain(now.servers.keys()).collect();
        let of_server = |name: &String| {
            let changes = match (self.servers.get(name), now.servers.get(name)) {
                (Some(locked), Some(now)) => locked.changes(now),
                (Some(_), None) => vec!["the server is gone".into()],
                (None, _) => vec!["the server is new".into()],
            };
            std::iter::repeat(name.clone()).zip(changes)
        };
        names.into_iter().flat_map(of_server).collect()
    }
}

impl ServerPins {
    fn changes(&self, now: &Self) -> Vec<String> {
        let [old, new] = [self, now].map(|pins| pins.code.clone().unwrap_or_default());
        let mut changes = old.changes(&new);
        changes
            .extend((self.instructions != now.instructions).then(|| "instructions changed".into()));
        changes.extend(changed_digests("tool", &self.tools, &now.tools));
        changes.extend(changed_digests("prompt", &self.prompts, &now.prompts));
        changes
    }
}
