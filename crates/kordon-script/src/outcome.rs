//! What became of a script.

use std::fmt;
use std::time::Duration;

use kordon_wire::{Json, Object};

/// Kordon stopped a call, with this result for the client. The script never sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop(pub Object);

#[derive(Debug)]
#[must_use]
pub struct Outcome {
    /// A line for each `console.log`, and then the returned value.
    pub output: String,
    /// Every call that was started, in that order.
    pub calls: Vec<Call>,
    pub ending: Ending,
}

#[derive(Debug)]
pub struct Call {
    pub server: String,
    pub tool: String,
    pub arguments: Json,
    pub end: CallEnd,
}

#[derive(Debug, PartialEq, Eq)]
pub enum CallEnd {
    Succeeded,
    /// The result had `isError`.
    Failed,
    Stopped(Stop),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Returned,
    /// The uncaught error, which may be a syntax error or a lack of memory or stack.
    Threw(String),
    /// The first stopped call. It outranks any other ending.
    Stopped(Stop),
    Exceeded(Limit),
    /// It waits for a promise that nothing can settle.
    Stalled,
    /// The engine could not be confined or started, or it died.
    Broken(String),
}

/// One of the [`Limits`](crate::Limits), with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time(Duration),
    Compute(Duration),
    Calls(usize),
    Sent(u64),
    Output(usize),
}

/// A sentence for the model.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returned => write!(f, "The script finished."),
            Self::Threw(error) => write!(f, "The script threw {error}"),
            Self::Stopped(_) => write!(f, "The script ended because Kordon stopped a call."),
            Self::Exceeded(limit) => write!(f, "The script passed its limit of {limit}."),
            Self::Stalled => write!(f, "The script waits for a promise that nothing can settle."),
            Self::Broken(cause) => write!(f, "The script engine failed: {cause}"),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => write!(f, "{time:?} in all"),
            Self::Compute(time) => write!(f, "{time:?} of computing"),
            Self::Calls(count) => write!(f, "{count} calls"),
            Self::Sent(bytes) => write!(f, "{bytes} bytes of arguments"),
            Self::Output(bytes) => write!(f, "{bytes} bytes of output"),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = match self.end {
            CallEnd::Succeeded => "succeeded",
            CallEnd::Failed => "failed",
            CallEnd::Stopped(_) => "was stopped",
        };
        write!(f, "{}.{} {end}", self.server, self.tool)
    }
}
