//! Finds tools by keyword, and writes their signatures. Nothing here does I/O.

mod build;
mod fields;
mod index;
mod signature;
mod synonyms;
mod types;
mod words;

pub use index::Index;
pub use signature::{declaration, signature};
