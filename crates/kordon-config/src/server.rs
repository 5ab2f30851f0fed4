//! One `[servers.NAME]` table.

use std::collections::BTreeMap;

use kordon_inspect::Personal;
use kordon_labels::LabelSpec;
use kordon_policy::Scope;
use kordon_sandbox::{EnvValue, Setting};
use kordon_scan::SamplingGrant;
use kordon_supply::Signature;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::guard::PackChoice;
use crate::oauth::Login;
use crate::{Binding, Guard, Limit, Override, Template};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Table")]
#[schemars(with = "Table")]
pub struct Server {
    pub launch: Launch,
    pub enabled: bool,
    /// Patterns on the server's own tool names, in which `*` stands for any text.
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    pub deny: Vec<String>,
    /// If given, every tool that matches none of these is denied.
    pub only: Option<Vec<String>>,
    /// Whether the server may use the client's model.
    pub sampling: SamplingGrant,
    /// Whether a clean tool or prompt that appears later is pinned without a review.
    pub accept_new: bool,
    pub sandbox: Setting,
    /// What must have signed its image or file.
    pub signature: Option<Signature>,
    /// The declaration of a wrapped command, relative to the configuration.
    pub wrap: Option<Template>,
    pub oauth: Option<Login>,
    pub guard: Guard,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Launch {
    Command {
        command: Template,
        args: Vec<Template>,
        env: BTreeMap<String, EnvValue<Template>>,
        cwd: Option<Template>,
    },
    Url {
        url: Template,
        headers: BTreeMap<String, EnvValue<Template>>,
        transport: Transport,
    },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    #[default]
    Http,
    Sse,
}

// As it is written, before its settings are checked against each other. Editors show these comments.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    /// The program of a local server.
    pub command: Option<Template>,
    pub args: Vec<Template>,
    /// In place of `command`, the declaration of a wrapped command.
    pub wrap: Option<Template>,
    /// Its variables. It inherits no secrets.
    pub env: BTreeMap<String, EnvValue<Template>>,
    pub cwd: Option<Template>,
    /// The address of a remote server.
    pub url: Option<Template>,
    pub headers: BTreeMap<String, EnvValue<Template>>,
    pub transport: Transport,
    pub oauth: Option<Login>,
    pub enabled: Option<bool>,
    /// Tools that need no question; `*` stands for any text.
    pub allow: Vec<String>,
    /// Tools that always ask. This beats `allow`.
    pub ask: Vec<String>,
    /// Tools that are refused. This beats `ask`.
    pub deny: Vec<String>,
    /// Every other tool is refused.
    pub only: Option<Vec<String>>,
    /// Lets it use the client's model.
    pub sampling: SamplingGrant,
    /// Pins a clean tool or prompt that appears later, without a review.
    pub accept_new: bool,
    /// `"off"`, or a table that widens its sandbox.
    pub sandbox: Setting,
    pub signature: Option<Signature>,
    /// A target outside it is refused.
    pub scope: Scope,
    pub pack: Option<PackChoice>,
    pub labels: BTreeMap<String, LabelSpec>,
    pub trusted: Option<bool>,
    pub vouches_for: Vec<String>,
    pub bind: BTreeMap<String, Binding>,
    pub limits: BTreeMap<String, Limit>,
    pub mask: Option<Vec<Personal>>,
    pub mask_secrets: Option<bool>,
    pub listed: Vec<String>,
    pub overrides: BTreeMap<String, Override>,
}

impl Server {
    /// Stands for tools that Kordon does not start.
    pub fn built_in() -> Self {
        let (args, env, allow, ask, deny) = Default::default();
        let launch = Launch::Command { command: String::new().into(), args, env, cwd: None };
        let guard = Guard { trusted: Some(true), ..Guard::default() };
        Self {
            launch,
            enabled: true,
            allow,
            ask,
            deny,
            only: None,
            sampling: SamplingGrant(None),
            accept_new: false,
            sandbox: Setting::Off,
            signature: None,
            wrap: None,
            oauth: None,
            guard,
        }
    }
}

impl TryFrom<Table> for Server {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let Table { args, env, cwd, headers, transport, allow, ask, deny, only, sampling, .. } =
            table;
        let Table { scope, pack, labels, trusted, vouches_for, bind, limits, mask, .. } = table;
        let masks_secrets = table.mask_secrets != Some(false);
        let (is_mask_set, mask) = (mask.is_some(), mask.unwrap_or_default());
        let Table { listed, overrides, .. } = table;
        let mut aliases = std::collections::HashSet::new();
        if !overrides
            .values()
            .filter_map(|change| change.name.as_ref())
            .all(|name| is_tool_name(name) && aliases.insert(name))
        {
            return Err(
                "each override's `name` must be its own, and made of letters, digits, `_` and `-`",
            );
        }
        if [&allow, &ask, &deny]
            .into_iter()
            .chain(&only)
            .flatten()
            .any(|tool| aliases.contains(tool) && !overrides.contains_key(tool))
        {
            return Err(
                "`allow`, `ask`, `deny` and `only` take a tool's own name, and not the one that an override gives it",
            );
        }
        // A hidden tool is a denied one, so that no other way leads to it.
        let hidden =
            overrides.iter().filter(|(_, change)| change.hide).map(|(tool, _)| tool.clone());
        let deny = deny.into_iter().chain(hidden).collect();
        let guard = Guard {
            scope,
            pack,
            labels,
            trusted,
            vouches_for,
            bind,
            limits,
            mask,
            is_mask_set,
            masks_secrets,
            listed,
            overrides,
            stands_in_for: None,
        };
        let Table { sandbox, signature, wrap, oauth, .. } = table;
        if let Some(login) = &oauth {
            login.check()?;
            if table.url.is_none()
                || headers.keys().any(|it| it.eq_ignore_ascii_case("authorization"))
            {
                return Err(
                    "`oauth` goes with `url`, and takes the place of an Authorization header",
                );
            }
        }
        if wrap.is_some() && (table.command.is_some() || table.url.is_some() || !args.is_empty()) {
            return Err("`wrap` takes the place of `command`, `args` and `url`");
        }
        let launch = match (table.command.or(wrap.clone()), table.url) {
            (Some(_), Some(_)) => return Err("a server has either `command` or `url`, not both"),
            (None, None) => return Err("a server needs a `command` or a `url`"),
            (Some(command), _) if command.as_str().trim().is_empty() => {
                return Err("`command` is empty");
            }
            (Some(_), _) if !headers.is_empty() => {
                return Err("`headers` go with `url`; use `env`");
            }
            (Some(command), None) => Launch::Command { command, args, env, cwd },
            (_, Some(_)) if !args.is_empty() || !env.is_empty() => {
                return Err("`args` and `env` go with `command`; use `headers`");
            }
            (_, Some(url)) if !could_be_http(url.as_str()) => {
                return Err("`url` must be an address that starts with https:// or http://");
            }
            (None, Some(url)) => Launch::Url { url, headers, transport },
        };
        Ok(Self {
            launch,
            enabled: table.enabled != Some(false),
            allow,
            ask,
            deny,
            only,
            sampling,
            accept_new: table.accept_new,
            sandbox,
            signature,
            wrap,
            oauth,
            guard,
        })
    }
}

fn is_tool_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn could_be_http(url: &str) -> bool {
    url.contains("${")
        || url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
