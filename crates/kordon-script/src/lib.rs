//! Runs an agent's JavaScript, whose only way out is to ask Kordon to call a tool.
//!
//! QuickJS is written in C, so each script gets a confined process of its own, which calls
//! [`serve`]. The gateway's side, [`run`], trusts nothing that this process says.

mod calls;
mod engine;
mod interpreter;
mod outcome;
mod process;
mod protocol;
mod run;

pub use engine::{Engine, Limits};
pub use interpreter::serve;
pub use outcome::{Call, CallEnd, Ending, Limit, Outcome, Stop};
pub use run::run;
