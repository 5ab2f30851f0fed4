//! What an argument means, and where it lies among the arguments.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Source;
use crate::error::{Unparsed, pattern_from_text, refuse_if};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A local file or folder that is read.
    Path,
    /// A local file or folder that is written, moved or deleted.
    OutputPath,
    /// A local folder from which the call's relative paths may start.
    WorkingFolder,
    /// A path in a remote repository or store.
    RemotePath,
    Url,
    Host,
    Recipient,
    Command,
    Sql,
    Repository,
    /// The first half of a repository that is named in two arguments.
    Owner,
    Branch,
    Amount,
    ObjectId,
    /// Free text: never a target, whatever it looks like.
    Content,
    /// Neither a target nor free text.
    Plain,
}

impl Role {
    pub(crate) fn is_target(self) -> bool {
        !matches!(self, Self::Content | Self::Plain)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An argument at any depth: `to`, `message.to[]`, `files[].path`.
///
/// The `[]` is for the reader. A role always covers every item of a list, so a value cannot shed
/// its role by being wrapped in one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct ArgumentPath(pub(crate) Vec<String>);

impl ArgumentPath {
    fn parse(text: &str) -> Result<Self, Unparsed> {
        let keys: Vec<_> =
            text.split('.').map(|key| key.trim_end_matches("[]").to_owned()).collect();
        refuse_if(
            keys.iter().any(|key| key.is_empty() || key.contains(['[', ']', '*'])),
            "it names no argument",
        )?;
        Ok(Self(keys))
    }
}

pattern_from_text!(ArgumentPath, "`to`, `message.to` or `files[].path`");

impl fmt::Display for ArgumentPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

/// The roles of an argument and of everything inside it.
#[derive(Clone, Debug, Default)]
pub(crate) struct RoleTree {
    pub(crate) label: Option<(Role, Source)>,
    pub(crate) fields: BTreeMap<String, RoleTree>,
}

impl RoleTree {
    pub(crate) fn role(&self) -> Option<Role> {
        self.label.map(|(role, _)| role)
    }

    pub(crate) fn set(&mut self, path: &ArgumentPath, role: Role, source: Source) {
        let node =
            path.0.iter().fold(self, |node, key| node.fields.entry(key.clone()).or_default());
        node.label = Some((role, source));
        // Saying that an argument is only text also withdraws the guesses about its parts.
        if !role.is_target() {
            node.fields.clear();
        }
    }

    pub(crate) fn has(&self, role: Role) -> bool {
        self.role() == Some(role) || self.fields.values().any(|field| field.has(role))
    }

    pub(crate) fn list(&self, at: &[String]) -> Vec<(ArgumentPath, Role, Source)> {
        let own = self.label.map(|(role, source)| (ArgumentPath(at.to_vec()), role, source));
        let inner = self
            .fields
            .iter()
            .flat_map(|(key, field)| field.list(&[at, std::slice::from_ref(key)].concat()));
        own.into_iter().chain(inner).collect()
    }
}
