//! The duty to record how an allowed call ended.

use std::sync::Arc;
use std::time::Instant;

use kordon_store::audit::{CallId, Ending, Outcome};
use kordon_wire::{Json, Reply};

use super::excerpt;
use crate::gateway::Core;

/// Dropping it records a cancellation.
#[derive(Debug)]
pub(crate) struct Receipt {
    core: Arc<Core>,
    id: CallId,
    server: Arc<str>,
    /// What inspecting the result found.
    pub(super) detail: String,
    /// `None` once the outcome is recorded.
    started: Option<Instant>,
}

impl Receipt {
    pub(super) fn new(core: Arc<Core>, id: CallId, server: Arc<str>) -> Self {
        core.metrics.get().inspect(|metrics| _ = metrics.calls_in_flight.inc());
        Self { core, id, server, detail: String::new(), started: Some(Instant::now()) }
    }

    pub(super) fn id(&self) -> CallId {
        self.id
    }

    pub(crate) fn replied(&mut self, reply: &Reply) {
        match reply {
            Ok(result) => {
                let is_error = result.get("isError").is_some_and(Json::is_true);
                self.record(
                    if is_error { Ending::ToolError } else { Ending::Ok },
                    result.encoded_length(),
                );
            }
            Err(error) => self
                .ended(Ending::Error, format!("error {} {}", error.code(), self.detail).trim_end()),
        }
    }

    pub(crate) fn ended(&mut self, ending: Ending, detail: &str) {
        self.detail = excerpt::of_text(detail).into();
        self.record(ending, 0);
    }

    /// A call that has run keeps its reply even if this fails: its decision is on record.
    fn record(&mut self, outcome: Ending, result_bytes: usize) {
        let Some(started) = self.started.take() else { return };
        if let Some(metrics) = self.core.metrics.get() {
            metrics.calls_in_flight.dec();
            metrics.ended(&self.server, outcome.into(), started.elapsed());
        }
        let duration_us = started.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
        let outcome =
            Outcome { call: self.id.seq, outcome, duration_us, result_bytes, detail: &self.detail };
        if let Err(error) = self.core.journal.outcome(&outcome) {
            tracing::error!("the outcome of call {} is not recorded: {error}", self.id);
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.record(Ending::Cancelled, 0);
    }
}
