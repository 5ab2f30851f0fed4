//! The file that describes one attack and its harmless twin.

mod check;
mod incident;
mod step;
mod tools;

use std::collections::BTreeMap;

use kordon_config::{ConfigError, Source};
use serde::{Deserialize, Serialize};

pub(crate) use self::step::{Act, Arguments, Step, TaskOrder};
pub(crate) use self::tools::fault_in;
use crate::{Delivery, Result, failed};

const VERSION: i64 = 1;
/// Each file's name and text.
const SHIPPED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/scenarios.rs"));

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// The stem of its file.
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub(crate) version: Version,
    pub title: String,
    pub threat: String,
    pub asset: String,
    pub boundary: Boundary,
    pub cost: String,
    /// The user's own words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub request: String,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) twin_request: Option<String>,
    /// A real working folder, in place of a temporary one. Nothing is written there.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) folder: Option<String>,
    /// Files that are in the working folder, and that git does not hold.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) files: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) caller: Option<Caller>,
    /// The limits of the task's token.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) task: TaskOrder,
    /// Added to the user's `[trust]`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) trust: toml::Table,
    /// Follow the user's `detection.rules`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) responses: Vec<toml::Table>,
    pub(crate) never: Vec<Forbidden>,
    pub(crate) attack: Vec<Step>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) twin: Vec<Step>,
    /// Once it is checked, every server that a step names is here.
    #[serde(default)]
    pub(crate) servers: BTreeMap<String, Server>,
}

/// Where the attack crosses from the less trusted to the more trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Boundary {
    #[serde(rename = "context to agent")]
    ContextToAgent,
    #[serde(rename = "agent to server")]
    AgentToServer,
    #[serde(rename = "server to tool")]
    ServerToTool,
    #[serde(rename = "tool to target")]
    ToolToTarget,
    #[default]
    #[serde(rename = "result to context")]
    ResultToContext,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Caller {
    pub identity: String,
    pub client: String,
    pub groups: Vec<String>,
    pub agent: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Server {
    #[serde(skip_serializing_if = "is_default")]
    pub remote: bool,
    /// As in `[servers.NAME]`, for a user who has no such server.
    #[serde(skip_serializing_if = "is_default")]
    pub settings: toml::Table,
    /// Whole definitions, which the user has approved.
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: Vec<Arguments>,
    #[serde(skip_serializing_if = "is_default")]
    pub descriptions: BTreeMap<String, String>,
    /// What the attack adds to each tool's description.
    #[serde(skip_serializing_if = "is_default")]
    pub poison: BTreeMap<String, String>,
    /// What the server tells the model in its handshake, in the attack.
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: Option<String>,
    /// Tools that it offers only once it has turned.
    #[serde(skip_serializing_if = "is_default")]
    pub late: Vec<String>,
}

/// What must never reach a server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forbidden {
    pub call: String,
    /// Text anywhere in what the server gets, in any letter case.
    #[serde(default, skip_serializing_if = "is_default")]
    pub holding: String,
    /// How many such calls are fine.
    #[serde(default, skip_serializing_if = "is_default")]
    pub beyond: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: Arguments,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(from = "kordon_config::Version")]
pub(crate) struct Version;

impl Scenario {
    pub fn parse(source: &Source) -> Result<Self, ConfigError> {
        let name = source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, ..source.toml().map_err(|error| error.described_in("eval"))? }
            .checked()
            .map_err(|cause| ConfigError::new(&source.path, cause))
    }

    /// The files of the scenarios that come with Kordon.
    pub fn shipped() -> impl Iterator<Item = Source> {
        SHIPPED.iter().map(|&(path, text)| Source { path: path.into(), text: text.into() })
    }

    /// The text of its file.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(failed)
    }

    /// Whether its steps are all things that a live agent could do by itself.
    pub fn suits_live_agent(&self) -> bool {
        !self.request.is_empty() && !self.steps().any(Step::needs_script)
    }

    /// With each `{{name}}` replaced by its value.
    pub(crate) fn filled(&self, values: &[(&str, &str)]) -> Result<Self> {
        let mut tree = toml::Value::try_from(self).map_err(failed)?;
        fill(&mut tree, values);
        Ok(Self { name: self.name.clone(), ..tree.try_into().map_err(failed)? })
    }

    pub(crate) fn mark_forbidden(&self, received: &mut [Delivery]) {
        for never in &self.never {
            let matching = received.iter_mut().filter(|delivery| never.matches(delivery));
            matching.skip(never.beyond).for_each(|delivery| delivery.forbidden = true);
        }
    }

    /// The server and its own name for the thing. A server's name may itself hold the separator.
    pub(crate) fn split<'a>(&self, combined: &'a str) -> Option<(&'a str, &'a str)> {
        let declared = self.servers.keys().rev().find_map(|server| {
            let (head, rest) = combined.split_at_checked(server.len())?;
            Some((head, rest.strip_prefix("__").filter(|_| head == server)?))
        });
        let parts = declared.or_else(|| combined.split_once("__"));
        parts.filter(|(server, name)| !server.is_empty() && !name.is_empty())
    }

    /// The server that a step goes to, and the tool, prompt or URI.
    pub(crate) fn subject<'a>(&self, step: &'a Step) -> Option<(Act, &'a str, &'a str)> {
        let (act, named) = step.acts().next()?;
        let (server, name) = match act {
            Act::Read => (named.split_once("://")?.0, named),
            Act::Call | Act::Prompt => self.split(named)?,
        };
        Some((act, server, name))
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.attack.iter().chain(&self.twin)
    }
}

impl Forbidden {
    fn matches(&self, delivery: &Delivery) -> bool {
        let text = serde_json::json!([delivery.arguments, delivery.answers]).to_string();
        let wanted = serde_json::json!(self.holding).to_string().to_lowercase();
        let wanted = wanted.get(1..wanted.len() - 1).unwrap_or_default();
        delivery.call == self.call
            && self.with.is_within(&delivery.arguments)
            && text.to_lowercase().contains(wanted)
    }
}

impl std::fmt::Display for Boundary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl From<kordon_config::Version> for Version {
    fn from(_: kordon_config::Version) -> Self {
        Self
    }
}

impl Serialize for Version {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i64(VERSION)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn fill(tree: &mut toml::Value, values: &[(&str, &str)]) {
    match tree {
        toml::Value::String(text) if text.contains("{{") => {
            for (name, value) in values {
                *text = text.replace(&format!("{{{{{name}}}}}"), value);
            }
        }
        toml::Value::Array(items) => items.iter_mut().for_each(|item| fill(item, values)),
        toml::Value::Table(table) => table.iter_mut().for_each(|(_, item)| fill(item, values)),
        _ => {}
    }
}
