//! The settings of a server that concern its calls, and not how it is reached.

use std::collections::BTreeMap;
use std::time::Duration;

use kordon_inspect::Personal;
use kordon_labels::{LabelSpec, Pack};
use kordon_policy::Scope;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Launch, Server};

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
    /// Patterns on the tools that stay listed when the rest are loaded lazily.
    pub listed: Vec<String>,
    /// By the server's own name for the tool.
    pub overrides: BTreeMap<String, Override>,
    /// Set for a stand-in: the launch of the server whose place it takes.
    pub stands_in_for: Option<Launch>,
}

impl Guard {
    /// Takes in what a wrapped command declares, beneath what the user has set.
    pub fn adopt(&mut self, labels: BTreeMap<String, LabelSpec>, mask: Vec<Personal>) {
        for (tool, label) in labels {
            self.labels.entry(tool).or_insert(label);
        }
        if !self.is_mask_set {
            self.mask = mask;
        }
    }

    /// `None` is no pack at all.
    pub fn choose_pack(&mut self, pack: Option<Pack>) {
        self.pack = Some(PackChoice(pack));
    }
}

impl Server {
    /// The launch that tells where its calls act, which a stand-in's own does not.
    pub fn judged_launch(&self) -> &Launch {
        self.guard.stands_in_for.as_ref().unwrap_or(&self.launch)
    }

    /// Whether its operator may be given private data, given its `pack`.
    pub fn is_trusted(&self, pack: Option<&Pack>) -> bool {
        // These reach the web, but run here: where their arguments go is a matter of the URL.
        const WEB_CLIENTS: [&str; 2] = ["fetch", "playwright"];
        let by_pack = |pack: &Pack| pack.is_trusted() || WEB_CLIENTS.contains(&pack.name());
        self.guard.trusted.unwrap_or_else(|| pack.is_some_and(by_pack))
    }

    /// The pack that the user chose, or else the one for its launch.
    pub fn pack(&self) -> Option<Pack> {
        match (&self.guard.pack, self.judged_launch()) {
            (Some(choice), _) => choice.0.clone(),
            (None, Launch::Url { url, .. }) => {
                Pack::for_launch(kordon_labels::Launch::Url(&url.resolve().ok()?))
            }
            (None, Launch::Command { command, args, .. }) => {
                let args: Vec<_> =
                    args.iter().map(|arg| arg.resolve().unwrap_or_default()).collect();
                let program = &command.resolve().ok()?;
                Pack::for_launch(kordon_labels::Launch::Command { program, args: &args })
            }
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Override {
    pub name: Option<String>,
    pub description: Option<String>,
    pub hide: bool,
    /// Arguments that always have these values, and are not shown.
    pub fix: serde_json::Map<String, serde_json::Value>,
    pub hide_arguments: Vec<String>,
}

impl Override {
    pub fn conceals(&self, argument: &str) -> bool {
        self.fix.contains_key(argument)
            || self.hide_arguments.iter().any(|hidden| hidden == argument)
    }
}

/// A pack's name, or `"none"`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct PackChoice(pub Option<Pack>);

/// What an argument must be equal to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Binding {
    Identity,
    Client,
    Agent,
}

/// For each identity and each tool.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limit {
    pub calls: Option<u32>,
    /// Of arguments.
    pub bytes: Option<u64>,
    pub per: Period,
    pub concurrent: Option<usize>,
}

/// Written like `30s`, `5m`, `1h` or `7d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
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
