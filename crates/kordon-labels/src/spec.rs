//! A label as users and packs write it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{ArgumentPath, Effect, Role};

/// What is stated about one tool. Anything left out comes from the next source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LabelSpec {
    pub effect: Option<Effect>,
    /// For each argument that chooses an operation, the effect of each value. Any other value gets
    /// the worst of these and of `effect`.
    pub operations: BTreeMap<String, BTreeMap<String, Effect>>,
    pub roles: BTreeMap<ArgumentPath, Role>,
    pub results: Option<Visibility>,
    /// Fields of the structured result that outsiders cannot set, with the role that they vouch for.
    pub vouches: BTreeMap<ArgumentPath, Role>,
}

/// Who may know what a tool returns.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    Public,
    #[default]
    Private,
}
