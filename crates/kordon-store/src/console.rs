//! What the console keeps: who is signed in, and counts that let it look through a long audit log.

mod counts;
mod search;
mod tickets;

pub(crate) use self::counts::count_block;
pub use self::counts::{Facet, HOUR, Total, Verdicts};
pub use self::search::{Cursor, Found, Search};
