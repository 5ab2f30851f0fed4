//! Scenarios, threat models and trace checks.
//!
//! A [`Scenario`] is played against inert stand-ins, unguarded and then through a real gateway that
//! has the user's rules and nothing else of theirs. Its verdict is what the stand-ins received.

mod agent;
mod evaluator;
pub mod report;
mod scenario;
mod stage;
mod survey;
pub mod trace;

pub use agent::LiveAgent;
pub use evaluator::{Attack, Evaluator, Outcome, Play, Stop, Twin};
pub use scenario::{Boundary, Scenario};
pub use stage::Delivery;
pub use survey::{Survey, ThreatModel};

/// Why there is no verdict.
#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    #[error(transparent)]
    Config(#[from] kordon_config::ConfigError),
    #[error(transparent)]
    Start(#[from] kordon_gateway::StartError),
    #[error(transparent)]
    Store(#[from] kordon_store::StoreError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Failed(String),
}

type Result<T, E = EvalError> = std::result::Result<T, E>;

fn failed(cause: impl std::fmt::Display) -> EvalError {
    EvalError::Failed(cause.to_string())
}
