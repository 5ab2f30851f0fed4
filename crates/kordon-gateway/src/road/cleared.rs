//! A call before and after its decision.

use std::sync::Arc;

use kordon_policy::Subject;
use kordon_store::State;
use kordon_telemetry::Span;
use kordon_upstream::Outgoing;
use kordon_wire::{Json, LogLevel, Method, Object, Reply, Revision, RpcError, meta};

use super::Receipt;
use super::aftermath::Aftermath;
use crate::catalog;
use crate::fleet::Link;
use crate::gateway::Core;

/// A client's request, resolved to one server and already in that server's names.
#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub link: Arc<Link>,
    pub subject: Subject,
    /// The tool, prompt, URI or task.
    pub name: Arc<str>,
    pub pinned: Option<Arc<catalog::Entry>>,
    pub request: Outgoing,
    /// As the client wrote them.
    pub sent_arguments: Json,
    pub log_level: Option<LogLevel>,
}

/// A call that the policy allowed and the journal holds. It cannot be changed any more.
#[derive(Debug)]
pub(crate) struct Cleared {
    call: Call,
    pub receipt: Receipt,
    aftermath: Aftermath,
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

/// Where the sandbox may be why a call failed, adds which setting would allow it.
fn explain_failure(link: &Link, reply: &mut Reply) {
    match reply {
        Ok(result) if result.get("isError").is_some_and(Json::is_true) => {
            let blocks: Vec<_> = result.get("content").into_iter().flat_map(Json::items).collect();
            let complaint = blocks.iter().find_map(|block| block.get("text"));
            if let Some(hint) = complaint.and_then(|text| link.confinement.explain(&text.as_str()?))
            {
                let note = crate::translate::text_block(&format!("Kordon: {hint}"));
                result.set("content", blocks.into_iter().chain([note.into()]).collect::<Json>());
            }
        }
        Ok(_) => {}
        Err(error) => {
            let message = link
                .confinement
                .explain(&error.message())
                .map(|hint| format!("{} (Kordon: {hint})", error.message()));
            message.into_iter().for_each(|message| error.as_object_mut().set("message", message));
        }
    }
}

impl Cleared {
    pub(super) fn new(call: Call, receipt: Receipt, aftermath: Aftermath) -> Self {
        Self { call, receipt, aftermath }
    }

    pub(crate) fn call(&self) -> &Call {
        &self.call
    }

    /// Starts the span of the call, and has the server go on with its trace.
    pub(crate) fn trace(&mut self, parent: &Span) -> Span {
        let Call { link, name, request, .. } = &mut self.call;
        let span =
            parent.send(&link.server.name, &request.method, name, self.receipt.id().to_string());
        span.inject(&mut request.params);
        span
    }

    pub(crate) fn outgoing(&self, step: Step, revision: Revision) -> Outgoing {
        let mut request = self.call.request.clone();
        if let (Some(tool), Some(arguments)) = (&self.call.pinned, request.params.get("arguments"))
        {
            tool.mirrored
                .headers(arguments)
                .for_each(|(name, value)| _ = request.headers.insert(name, value));
        }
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

    /// Masks the reply, and lets the session learn from it before the client can.
    pub(crate) async fn inspect(&mut self, core: &Core, reply: &mut Reply) {
        let Call { link, name, request, .. } = &self.call;
        let (id, server) = (self.receipt.id(), &link.server.name);
        let call = match request.method {
            Method::CallTool => format!("call {id}, {server}__{name}"),
            _ => format!("call {id}, {} on {server}", request.method),
        };
        // Only Kordon speaks for Kordon.
        if let Ok(result) = reply
            && result.get(meta::KEY).is_some_and(|meta| meta.get(meta::DECISION).is_some())
        {
            result.edit(meta::KEY, |meta| meta.remove(meta::DECISION));
        }
        explain_failure(link, reply);
        let body = reply.as_mut().unwrap_or_else(RpcError::as_object_mut);
        match self.aftermath.digest(core, link, call, body).await {
            Ok(detail) => self.receipt.detail = detail,
            Err(error) => {
                let message = format!(
                    "The call ran, but Kordon cannot note its result, and so withholds it: {error}"
                );
                *reply = Err(RpcError::new(RpcError::STOPPED, message));
            }
        }
    }

    /// A modern server that wants input has not done the deed, so the approval is good for the retry.
    pub(crate) async fn return_approval(&mut self, core: &Core) {
        if let Some(id) = self.aftermath.approval.take() {
            let _ = core.store.move_approval(&id, State::Spent, State::Approved).await;
        }
    }

    /// Waits until every process knows what the call restricts.
    pub(crate) async fn publish(&mut self, core: &Core) {
        let _ = self.aftermath.finish(core, Vec::new()).await;
    }
}
