//! The settings that say where calls may go, without Cedar.

use kordon_labels::{CommandPattern, HostPattern, Normal, RecipientPattern, Target, glob_matches};
use serde::{Deserialize, Serialize};

/// A server's `scope`. A target of a kind that is listed must be inside, and is then vouched for.
#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    pub paths: Option<Vec<String>>,
    pub hosts: Option<Vec<HostPattern>>,
    pub commands: Option<Vec<CommandPattern>>,
    pub recipients: Option<Vec<RecipientPattern>>,
    pub repositories: Option<Globs>,
    /// The branches that may be changed.
    pub branches: Option<Globs>,
    pub tables: Option<Globs>,
    pub max_amount: Option<f64>,
}

/// `[trust]`: targets that are vouched for on every server.
#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trust {
    pub recipients: Vec<RecipientPattern>,
    pub hosts: Vec<HostPattern>,
    /// These are also taken to be private: outsiders cannot read them.
    pub repositories: Globs,
}

/// Patterns in which `*` stands for any text. One that starts with `!` takes names out again.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
pub struct Globs(pub Vec<String>);

/// All that a task token allows. Each delegation adds one, and a call must fit them all.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TaskScope {
    /// On `SERVER__NAME`.
    pub tools: Option<Globs>,
    pub targets: Option<Globs>,
}

impl Globs {
    pub fn matches(&self, name: &str) -> bool {
        self.select(|pattern| glob_matches(pattern, name))
    }

    /// For names that are normalised to lower case.
    pub fn matches_any_case(&self, name: &str) -> bool {
        self.select(|pattern| glob_matches(&pattern.to_lowercase(), &name.to_lowercase()))
    }

    fn select(&self, matches: impl Fn(&str) -> bool) -> bool {
        let mut included = self.0.iter().filter(|pattern| !pattern.starts_with('!')).peekable();
        let is_included = if included.peek().is_some() {
            included.any(|p| matches(p))
        } else {
            !self.0.is_empty()
        };
        is_included && !self.0.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(&matches)
    }
}

impl TaskScope {
    pub fn allows_tool(&self, server: &str, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.matches(&format!("{server}__{tool}")))
    }

    /// A pattern may name a URL's host, or a folder above a path.
    pub fn allows_target(&self, target: &Target<'_>) -> bool {
        let Some(targets) = &self.targets else { return true };
        match &target.value {
            Normal::Unparsed(_) => false,
            Normal::Path(path) => targets.select(|pattern| {
                path.as_path().ancestors().any(|p| glob_matches(pattern, &p.to_string_lossy()))
            }),
            // A `*` in a host must not reach into the path.
            Normal::Url(url) => targets.select(|pattern| match pattern.contains("://") {
                true => {
                    pattern.split('/').nth(2).is_some_and(|host| !host.contains('*'))
                        && glob_matches(pattern, url.as_str())
                }
                false => {
                    pattern.parse::<HostPattern>().is_ok_and(|host| host.matches(url.endpoint()))
                }
            }),
            Normal::Command(command) => {
                let patterns: Vec<_> =
                    targets.0.iter().filter_map(|pattern| pattern.parse().ok()).collect();
                command.is_covered_by(&patterns)
            }
            Normal::Sql(sql) => sql.tables().all(|table| targets.matches_any_case(table)),
            Normal::Repository(repository) => targets.matches_any_case(repository.path()),
            Normal::Recipient(recipient) => targets.matches_any_case(&recipient.to_string()),
            other => targets.matches(&other.to_string()),
        }
    }
}
