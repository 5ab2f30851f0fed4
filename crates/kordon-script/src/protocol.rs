//! What the gateway and the engine tell each other, as lines of JSON.
//!
//! They take turns. The gateway sends the [`Job`], and later one [`Answer`] at a time; to each, the
//! engine replies with [`Event`]s up to an [`Event::Idle`]. So the gateway can time the turns itself.
//! Values travel as JSON text inside strings, where no number can be rounded.

use std::io;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub source: String,
    pub tools: Vec<(String, String)>,
    pub memory_bytes: usize,
    pub stack_bytes: usize,
    pub output_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub id: u32,
    /// What the call yields, as JSON if it parses, or the message of its error.
    pub text: String,
    pub is_error: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    /// `tool` is a position in [`Job::tools`], so no other tool can even be named.
    Call {
        id: u32,
        tool: usize,
        arguments: String,
    },
    Print(String),
    Threw(String),
    Idle {
        has_returned: bool,
    },
}

pub(crate) fn line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
