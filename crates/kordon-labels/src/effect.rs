//! What a call does to the world.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Ordered by how much trust a call needs, so that `max` picks the worse of two.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read,
    /// Reads from a URL or host of the caller's choice, which tells that host something.
    Fetch,
    /// Creates, appends or edits, reversibly.
    Write,
    /// Acts on a browser page.
    Browse,
    /// Sends, shares, publishes, comments or invites.
    Send,
    /// Deletes or overwrites.
    Destructive,
    Pay,
    /// Changes who has access.
    Grant,
    /// Creates or changes passwords, keys or tokens.
    Credentials,
    Execute,
    Unknown,
}

impl Effect {
    /// Whether the call changes nothing: a read or a fetch.
    pub fn is_read(self) -> bool {
        self <= Self::Fetch
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
