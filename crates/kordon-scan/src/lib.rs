//! Finds poisoned definitions and risky set-ups, tells harmless changes from rug pulls, and guards
//! what servers ask of clients. Nothing here does I/O.
//!
//! A rewording gets past any scanner, so a finding only ever takes something away: a clean scan
//! grants nothing.

mod across;
mod catalog;
mod change;
mod diff;
mod finding;
mod leaves;
mod requests;
mod rule;
mod setup;
mod text;

pub use across::scan_together;
pub use catalog::{Catalog, scan_part, scan_tool};
pub use change::Change;
pub use diff::{Difference, Piece, differences};
pub use finding::{Excerpt, Finding, Severity};
pub use requests::{Refused, SamplingCaps, SamplingGrant, guard_elicitation, narrow_roots};
pub use rule::Rule;
pub use setup::Setup;
