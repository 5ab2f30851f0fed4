//! What follows when something unusual is noticed.

use std::time::Duration;

use kordon_detect::Signal;
use kordon_policy::Globs;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Period;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Detection {
    /// How old an identity's history must be before calls are compared with it.
    pub learn: Period,
    /// The first that fits chooses the response. If none does, it is an alert.
    pub rules: Vec<Rule>,
}

/// A condition that is left out fits everything.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub on: Option<Vec<Signal>>,
    pub identities: Option<Globs>,
    pub servers: Option<Globs>,
    pub respond: Response,
}

/// From the mildest to the hardest. All but `ignore` raise an alert.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Response {
    Ignore,
    Alert,
    Ask,
    Refuse,
    /// Suspends the session.
    Suspend,
    /// Suspends the session, and revokes its tokens.
    Revoke,
    /// Stops the server, for everybody.
    Quarantine,
}

impl Detection {
    pub fn response(&self, signal: Signal, identity: &str, server: &str) -> Response {
        let fits = |rule: &&Rule| {
            rule.on.as_ref().is_none_or(|signals| signals.contains(&signal))
                && rule.identities.as_ref().is_none_or(|globs| globs.matches(identity))
                && rule.servers.as_ref().is_none_or(|globs| globs.matches(server))
        };
        self.rules.iter().find(fits).map_or(Response::Alert, |rule| rule.respond)
    }
}

impl Default for Detection {
    fn default() -> Self {
        Self { learn: Period(Duration::from_secs(3 * 24 * 3600)), rules: Vec::new() }
    }
}
