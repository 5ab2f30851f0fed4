//! Metrics and traces. Neither holds arguments or results.

mod metrics;
mod traces;

pub use metrics::Metrics;
pub use traces::{Span, Traces};
