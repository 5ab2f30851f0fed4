//! The hook protocols of agent hosts, and what their built-in tools do.
//!
//! [`Host::parse`] turns a hook's input into an [`Event`], and [`Host::answer`] turns a verdict
//! into what the host expects back. Nothing here does I/O or decides anything.

mod act;
mod answer;
mod error;
mod event;
mod fields;
mod prompt;
mod settings;
mod shell;
mod tools;

pub use act::{Act, Destination};
pub use answer::{Answer, Output};
pub use error::Error;
pub use event::{Event, Kind};

/// A program that runs an agent and calls hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Host {
    ClaudeCode,
    Cursor,
    Codex,
    Gemini,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Cursor, Self::Codex, Self::Gemini];
}
