//! Text inspection: no I/O, no JSON, and time linear in the text.
//!
//! Every result passes through here, so clean text must cost next to nothing. Each detector looks
//! for a few rare literals with vector instructions and confirms a hit by reading the bytes around
//! it. There is no regular expression to compile.

mod anchors;
mod ascii;
mod decode;
mod entropy;
mod inert;
mod inspector;
mod invisible;
mod order;
mod personal;
mod reveal;
mod secret;
mod sieve;
mod splice;
mod unseen;

pub use entropy::is_high_entropy;
pub use inert::inert;
pub use inspector::{Finding, Findings, Inspector, Kind};
pub use personal::Personal;
pub use reveal::{Revealed, revealed};
pub use secret::{Secret, is_secret_name, redact, secrets};
