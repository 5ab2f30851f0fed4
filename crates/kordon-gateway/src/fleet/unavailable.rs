//! Why a server cannot be used.

use std::sync::Arc;

use kordon_inspect::{inert, redact};
use kordon_store::StoreError;
use kordon_supply::SupplyError;
use kordon_upstream::Failure;

/// The cause, in words that are safe to show.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unavailable(Arc<str>);

impl Unavailable {
    pub(crate) fn new(cause: impl AsRef<str>) -> Self {
        Self(inert(&redact(cause.as_ref()).chars().take(2500).collect::<String>()).into())
    }
}

impl From<Failure> for Unavailable {
    fn from(failure: Failure) -> Self {
        Self::new(failure.to_string())
    }
}

impl From<StoreError> for Unavailable {
    fn from(error: StoreError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<SupplyError> for Unavailable {
    fn from(error: SupplyError) -> Self {
        Self::new(error.to_string())
    }
}
