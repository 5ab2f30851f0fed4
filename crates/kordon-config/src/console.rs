//! Who may open the console of `kordon serve`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Config;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Console {
    /// The entry of `providers` that people sign in with, if several have a `client_id`.
    pub provider: Option<String>,
    /// The groups that may look.
    pub viewers: Vec<String>,
    /// The groups that may also answer questions and suspend sessions.
    pub approvers: Vec<String>,
    /// The groups that may also accept changes, readmit, and try calls.
    pub admins: Vec<String>,
}

/// Each can do all that those before it can.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Viewer,
    Approver,
    Admin,
}

impl Config {
    /// Those of `groups` that list `identity`.
    pub fn groups_of(&self, identity: &str) -> Vec<String> {
        let has = |members: &[String]| members.iter().any(|member| member == identity);
        self.groups
            .iter()
            .filter(|(_, members)| has(members))
            .map(|(name, _)| name.clone())
            .collect()
    }
}

impl Console {
    /// The highest role that any of `groups` has.
    pub fn role_of(&self, groups: &[String]) -> Option<Role> {
        let roles = [
            (Role::Admin, &self.admins),
            (Role::Approver, &self.approvers),
            (Role::Viewer, &self.viewers),
        ];
        let is_held = |holders: &[String]| holders.iter().any(|group| groups.contains(group));
        roles.into_iter().find(|(_, holders)| is_held(holders)).map(|(role, _)| role)
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Viewer => "viewer",
            Self::Approver => "approver",
            Self::Admin => "admin",
        })
    }
}
