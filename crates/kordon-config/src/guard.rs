//! The settings of a server that concern its calls, and not how it is reached.

use std::collections::BTreeMap;
use std::time::Duration;

use kordon_inspect::Personal;
use kordon_labels::{LabelSpec, Pack};
use kordon_policy::Scope;
use serde::Deserialize;

#[derive(Debug, Clone, Default)]
pub struct Guard {
    pub scope: Scope,
    /// `None` leaves the choice to the launch.
    pub pack: Option<PackChoice>,
    pub labels: BTreeMap<String, LabelSpec>,
    /// Whether its operator may be given private data. `None` leaves that to the pack.
    pub trusted: Option<bool>,
    /// Other servers for whose calls its results vouch.
    pub vouches_for: Vec<String>,
    /// By the argument's name, with dots for nesting.
    pub bind: BTreeMap<String, Binding>,
    /// By a pattern on tool names.
    pub limits: BTreeMap<String, Limit>,
    pub mask: Vec<Personal>,
    /// Whether the user set `mask`, which then stands over a wrapped command's declaration.
    pub is_mask_set: bool,
    pub masks_secrets: bool,
}

/// A pack's name, or `"none"`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct PackChoice(pub Option<Pack>);

/// What an argument must be equal to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Binding {
    Identity,
    Client,
    Agent,
}

/// For each identity and each tool.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limit {
    pub calls: Option<u32>,
    /// Of arguments.
    pub bytes: Option<u64>,
    pub per: Period,
    pub concurrent: Option<usize>,
}

/// Written like `30s`, `5m`, `1h` or `7d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(pub Duration);

impl Default for Limit {
    fn default() -> Self {
        Self { calls: None, bytes: None, per: Period(Duration::from_secs(60)), concurrent: None }
    }
}

impl TryFrom<String> for PackChoice {
    type Error = kordon_labels::UnknownPack;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Ok(Self(if name == "none" { None } else { Some(Pack::named(&name)?) }))
    }
}

impl std::str::FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let span = text.parse::<jiff::Span>().ok();
        let length =
            span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
        let length =
            length.filter(|length| length.is_positive()).map(|length| Self(length.unsigned_abs()));
        length.ok_or("expected a length of time such as 30s, 5m, 1h or 7d")
    }
}

impl TryFrom<String> for Period {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
