//! A call before and after its decision.

use std::sync::Arc;
use std::time::Instant;

use kordon_policy::{Principal, Subject};
use kordon_store::audit::{CallId, Ending, Outcome};
use kordon_upstream::Outgoing;
use kordon_wire::{Json, LogLevel, Method, Object, Reply, Revision, meta};

use super::{Entry, Refusal, excerpt};
use crate::catalog;
use crate::fleet::Link;
use crate::gateway::Core;

/// A client's request, resolved to one server and already in that server's names.
#[derive(Debug)]
pub(crate) struct Call {
    pub link: Arc<Link>,
    pub subject: Subject,
    /// The tool, prompt, URI or task.
    pub name: Arc<str>,
    pub pinned: Option<Arc<catalog::Entry>>,
    pub request: Outgoing,
    pub log_level: Option<LogLevel>,
}

/// A call that the policy allowed and the journal holds. It cannot be changed any more.
#[derive(Debug)]
pub(crate) struct Cleared {
    call: Call,
    pub receipt: Receipt,
}

/// What may be sent on the strength of one decision.
#[derive(Debug)]
pub(crate) enum Step {
    /// The call, with the answers and state that a modern server needs to go on with it.
    Call { responses: Option<Json>, state: Option<Json> },
    /// The call, as a legacy task.
    CallAsTask,
    /// A request about the task that the call became.
    Task { method: Method, id: Json, responses: Option<Json> },
}

/// The duty to record how an allowed call ended. Dropping it records a cancellation.
#[derive(Debug)]
pub(crate) struct Receipt {
    core: Arc<Core>,
    id: CallId,
    /// `None` once the outcome is recorded.
    started: Option<Instant>,
}

impl Core {
    pub(crate) fn clear(
        self: &Arc<Self>,
        principal: &Arc<Principal>,
        call: Call,
    ) -> Result<Cleared, Refusal> {
        let (method, name, subject) =
            (call.request.method.clone(), call.name.clone(), call.subject.clone());
        let (pinned, arguments) = (call.pinned.clone(), call.arguments());
        let entry = Entry {
            principal,
            method: &method,
            server: &subject.server,
            name: &name,
            definition: pinned.as_ref().and_then(|pinned| pinned.digest.as_deref()),
            arguments: &arguments,
        };
        self.admit(entry, &subject, call).map(|(call, receipt)| Cleared { call, receipt })
    }
}

impl Call {
    pub(crate) fn arguments(&self) -> Json {
        let key = if self.request.method == Method::Complete { "argument" } else { "arguments" };
        self.request
            .params
            .get(key)
            .filter(|value| !value.is_null())
            .cloned()
            .unwrap_or(Json::EMPTY_OBJECT)
    }
}

impl Cleared {
    pub(crate) fn call(&self) -> &Call {
        &self.call
    }

    pub(crate) fn outgoing(&self, step: Step, revision: Revision) -> Outgoing {
        let mut request = self.call.request.clone();
        let (responses, state) = match step {
            Step::Call { responses, state } => (responses, state),
            Step::CallAsTask => {
                request.params.set("task", Object::new());
                (None, None)
            }
            Step::Task { method, id, responses } => {
                let params = Object::new().with("taskId", id);
                request = Outgoing { asker: request.asker, ..Outgoing::new(method, params) };
                (responses, None)
            }
        };
        if revision.is_modern() {
            let params = &mut request.params;
            params.remove("task");
            responses.into_iter().for_each(|responses| params.set("inputResponses", responses));
            state.into_iter().for_each(|state| params.set("requestState", state));
            if let Some(level) = self.call.log_level {
                params.edit(meta::KEY, |meta| meta.set(meta::LOG_LEVEL, level));
            }
        }
        request
    }
}

impl Receipt {
    pub(super) fn new(core: Arc<Core>, id: CallId) -> Self {
        Self { core, id, started: Some(Instant::now()) }
    }

    pub(crate) fn replied(&mut self, reply: &Reply) {
        match reply {
            Ok(result) => {
                let is_error = result.get("isError").is_some_and(Json::is_true);
                self.record(
                    if is_error { Ending::ToolError } else { Ending::Ok },
                    result.encoded_length(),
                    "",
                );
            }
            Err(error) => self.ended(Ending::Error, &format!("error {}", error.code())),
        }
    }

    pub(crate) fn ended(&mut self, ending: Ending, detail: &str) {
        self.record(ending, 0, &excerpt::of_text(detail));
    }

    /// A call that has run keeps its reply even if this fails: its decision is on record.
    fn record(&mut self, outcome: Ending, result_bytes: usize, detail: &str) {
        let Some(started) = self.started.take() else { return };
        let duration_us = started.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
        let outcome = Outcome { call: self.id.seq, outcome, duration_us, result_bytes, detail };
        if let Err(error) = self.core.journal.outcome(&outcome) {
            tracing::error!("the outcome of call {} is not recorded: {error}", self.id);
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.record(Ending::Cancelled, 0, "");
    }
}
