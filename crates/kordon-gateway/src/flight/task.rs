//! Tasks between a client and a server of different eras. Where the client has no way to follow
//! the task, Kordon does so for it and replies with the result.

use std::time::Duration;

use kordon_upstream::Failure;
use kordon_wire::{Json, Method, Object, Reply, Revision, RpcError, meta};

use super::{Flight, Stop};
use crate::road::Step;
use crate::session::Requester;
use crate::translate::legacy_task;

const DEFAULT_POLL_MILLIS: i64 = 500;

/// The id of a task that only Kordon knows of, and so must cancel if the client gives up.
pub(super) type Followed = Json;

impl Flight {
    /// The first step, where that is not the request as the client made it.
    pub(super) fn task_step(&self, requester: &Requester) -> Option<Step> {
        let call = self.cleared.call();
        if self.server.is_modern() {
            let is_result = call.request.method == Method::TaskResult;
            is_result.then(|| step(Method::GetTask, &(*call.name).into()))
        } else {
            self.stands_in(requester).then_some(Step::CallAsTask)
        }
    }

    pub(super) fn is_stand_in_task(&self, requester: &Requester, reply: &Reply) -> bool {
        self.stands_in(requester) && reply.as_ref().is_ok_and(|result| result.has("task"))
    }

    /// `tasks/result` waits for the end, and carries the task's questions meanwhile.
    pub(super) async fn follow_legacy_task(
        &mut self,
        requester: &Requester,
        reply: Reply,
    ) -> Result<Stop, Failure> {
        let id = reply
            .ok()
            .and_then(|result| result.object("task").remove("taskId"))
            .ok_or_else(nameless)?;
        self.task = Some(id.clone());
        self.send(requester, step(Method::TaskResult, &id)).await
    }

    /// For a legacy client.
    pub(super) async fn follow_modern_task(
        &mut self,
        requester: &Requester,
        reply: Reply,
    ) -> Result<Reply, Failure> {
        let Ok(result) = reply else { return Ok(reply) };
        let call = self.cleared.call();
        let is_task = result.get("resultType").is_some_and(|kind| kind.is("task"));
        match call.request.method {
            Method::CallTool if is_task && call.request.params.has("task") => {
                Ok(Ok(Object::new().with("task", legacy_task(result))))
            }
            Method::CallTool if is_task => {
                self.task = result.get("taskId").cloned();
                let id = self.task.clone().ok_or_else(nameless)?;
                match self.ask_server(requester, step(Method::GetTask, &id)).await? {
                    Ok(task) => self.poll(requester, task).await,
                    refused => Ok(refused),
                }
            }
            Method::TaskResult => {
                let related = Object::new().with("taskId", &*call.name);
                Ok(self.poll(requester, result).await?.map(|mut result| {
                    result.edit(meta::KEY, |meta| meta.set(meta::RELATED_TASK, related));
                    result
                }))
            }
            Method::GetTask => Ok(Ok(legacy_task(result))),
            Method::CancelTask => {
                let get = step(Method::GetTask, &(*call.name).into());
                Ok(self.ask_server(requester, get).await?.map(legacy_task))
            }
            _ => Ok(Ok(result)),
        }
    }

    /// Notes that the followed task has ended, and hides it from the client.
    pub(super) fn finish_task(&mut self, reply: &mut Reply) {
        if let (Some(_), Ok(result)) = (self.task.take(), reply) {
            result.edit(meta::KEY, |meta| meta.remove(meta::RELATED_TASK));
        }
    }

    async fn poll(&mut self, requester: &Requester, mut task: Object) -> Result<Reply, Failure> {
        let id = task.get("taskId").cloned().ok_or_else(nameless)?;
        let mut answered = Object::new();
        loop {
            let ended = || RpcError::new(RpcError::INTERNAL, "The task ended without a result");
            match task.str("status").as_deref() {
                Some("completed") => return Ok(Ok(task.object("result"))),
                Some("working" | "input_required") => {}
                _ => {
                    return Ok(Err(task
                        .get("error")
                        .and_then(RpcError::from_json)
                        .unwrap_or_else(ended)));
                }
            }
            let mut requests = task.object("inputRequests");
            requests.retain(|key| !answered.has(key));
            if requests.is_empty() {
                let millis = task
                    .get("pollIntervalMs")
                    .and_then(Json::as_i64)
                    .unwrap_or(DEFAULT_POLL_MILLIS);
                tokio::time::sleep(Duration::from_millis(millis.clamp(20, 30_000).unsigned_abs()))
                    .await;
            } else {
                requests.iter().for_each(|(key, _)| answered.set(key.to_owned(), true));
                let responses = match self.ask_all(requester, &requests).await {
                    Ok(responses) => Some(responses.into()),
                    Err(stopped) => return Ok(stopped),
                };
                let update = Step::Task { method: Method::UpdateTask, id: id.clone(), responses };
                if let Err(error) = self.ask_server(requester, update).await? {
                    return Ok(Err(error));
                }
            }
            task = match self.ask_server(requester, step(Method::GetTask, &id)).await? {
                Ok(task) => task,
                refused => return Ok(refused),
            };
        }
    }

    /// Whether the tool only runs as a legacy task, which this client knows nothing of.
    fn stands_in(&self, requester: &Requester) -> bool {
        let needs_task = self.cleared.call().pinned.as_ref().is_some_and(|tool| tool.needs_task);
        needs_task && !self.server.is_modern() && requester.revision() != Revision::Nov2025
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        if let Some(id) = self.task.take() {
            let cancellation = self.server.dispatch(&self.cleared, step(Method::CancelTask, &id));
            tokio::spawn(tokio::time::timeout(Duration::from_secs(5), cancellation.reply()));
        }
    }
}

fn step(method: Method, id: &Json) -> Step {
    Step::Task { method, id: id.clone(), responses: None }
}

fn nameless() -> Failure {
    Failure::Broken("it made a task without an id".into())
}
