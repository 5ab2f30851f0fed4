//! Noticing what is unusual, stopping it, and letting it back in.

mod holds;
mod incident;
mod readmission;
mod watch;
mod webhook;

pub use self::holds::{HOLD_DELAY, describe_hold};
pub(crate) use self::holds::{Holds, keep_looking_for_holds};
pub use self::incident::{Incident, Origin, Recorded};
pub use self::readmission::{Check, Plea, Readmission};
pub(crate) use self::watch::{Histories, Watched};
pub(crate) use self::webhook::Webhooks;

#[derive(Debug, thiserror::Error)]
pub enum ResponseError {
    #[error(transparent)]
    Store(#[from] kordon_store::StoreError),
    #[error("{0}")]
    Refused(String),
}
