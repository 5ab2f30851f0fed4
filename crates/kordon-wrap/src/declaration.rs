//! A declaration as it is written.

use std::num::{NonZeroU32, NonZeroUsize};

use indexmap::IndexMap;
use kordon_config::{ConfigError, Source, Version};
use kordon_inspect::Personal;
use kordon_labels::{Effect, Visibility};
use kordon_sandbox::Grants;
use serde::Deserialize;
use toml::Spanned;

use crate::check::Checker;
use crate::parameter::{Parameters, Pattern};
use crate::template::Template;

pub(crate) type Args = Vec<Spanned<Template>>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Document {
    #[expect(dead_code, reason = "reading it checks it")]
    version: Version,
    pub name: String,
    pub instructions: Option<String>,
    /// The program, and the arguments that every run starts with.
    pub command: Spanned<Vec<String>>,
    pub timeout_seconds: Option<NonZeroU32>,
    pub max_output_bytes: Option<NonZeroUsize>,
    #[serde(default)]
    pub mask: Vec<Personal>,
    #[serde(default)]
    pub sandbox: Grants,
    #[serde(default)]
    pub settings: IndexMap<String, Setting>,
    #[serde(default)]
    pub tools: IndexMap<String, Spanned<Tool>>,
    #[serde(default)]
    pub resources: IndexMap<String, Resource>,
    #[serde(default)]
    pub prompts: IndexMap<String, Prompt>,
}

/// A value that the user sets in the server's `env`, and no caller can change.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Setting {
    pub env: String,
    pub default: Option<String>,
    pub pattern: Option<Pattern>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tool {
    pub description: String,
    pub effect: Effect,
    pub results: Option<Visibility>,
    pub timeout_seconds: Option<NonZeroU32>,
    #[serde(default)]
    pub parameters: Parameters,
    /// One run. A tool has either this or `steps`.
    pub args: Option<Args>,
    #[serde(default)]
    pub steps: Vec<Step>,
}

/// A run for each item that other runs list.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    /// Nested loops, outermost first, by the name of their item.
    #[serde(default)]
    pub for_each: IndexMap<String, Query>,
    /// An item is skipped if this finds anything.
    pub unless: Option<Query>,
    pub args: Args,
}

/// A run that prints a JSON list, and the conditions on the fields of its items.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    pub args: Args,
    #[serde(default, rename = "where")]
    pub equal: IndexMap<String, Spanned<Template>>,
    #[serde(default)]
    pub within_days: IndexMap<String, Spanned<Template>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resource {
    pub uri: String,
    pub description: String,
    pub mime_type: Option<String>,
    pub args: Args,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prompt {
    pub description: String,
    #[serde(default)]
    pub parameters: Parameters,
    pub text: Spanned<Template>,
}

impl Document {
    pub(crate) fn parse(source: &Source) -> Result<Self, ConfigError> {
        let described = |error: ConfigError| error.described_in("wrapped-commands");
        let document = source.toml().map_err(described)?;
        Checker { source, document: &document }.check().map_err(described)?;
        Ok(document)
    }
}

impl Setting {
    pub(crate) fn value(&self) -> Result<String, String> {
        let Self { env, default, pattern } = self;
        let value = std::env::var(env).ok().filter(|it| !it.is_empty()).or(default.clone());
        let value = value.ok_or_else(|| format!("set {env} in this server's `env`"))?;
        match pattern {
            Some(pattern) if !pattern.matches(&value) => Err(format!("{env} must match {pattern}")),
            _ => Ok(value),
        }
    }
}
