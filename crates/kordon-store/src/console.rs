//! What the console keeps: who is signed in, and counts that let it look through a long audit log.

mod counts;
mod tickets;

#[expect(unused_imports, reason = "the index is about to call it")]
pub(crate) use self::counts::count_block;
pub use self::counts::{Facet, HOUR, Total, Verdicts};
