//! The audit log: a hash-chained journal for each process, and an index over all of them.

mod export;
mod files;
mod history;
mod index;
mod journal;
mod query;
mod record;
mod retention;
mod verify;

pub use history::CallHistory;
pub use journal::Journal;
pub use query::Filter;
pub use record::{CallId, Decision, Ending, JournalId, Outcome};
pub use retention::Pruned;
pub use verify::{Condition, Report};
