//! Lets any replica take any modern request. A call that waits on a legacy server, and a task on a
//! server with state, live in one replica; the others hand it their requests through the database.

use std::sync::Arc;
use std::time::Duration;

use kordon_policy::Principal;
use kordon_store::{Errand, Result};
use kordon_wire::{Json, Message, Object, Reply, Request, RpcError};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::gateway::Core;
use crate::session::Outbox;
use crate::{Gateway, Session};

const POLL: Duration = Duration::from_millis(50);
const BEAT: Duration = Duration::from_secs(1);
/// A replica that gives no sign for this long has gone.
const SILENCE: Duration = Duration::from_secs(4);
/// Ends the name of a replica at the start of a sealed value. No seal has it in its tag.
const MARK: char = '~';
const NAME_CHARS: usize = 12;

pub(crate) fn replica_name() -> String {
    hex::encode(kordon_store::random::<{ NAME_CHARS / 2 }>())
}

/// A sealed value, and the replica that it is tied to.
pub(crate) fn split_address(value: &str) -> (Option<&str>, &str) {
    match value.split_once(MARK) {
        Some((replica, sealed)) if replica.len() == NAME_CHARS => (Some(replica), sealed),
        _ => (None, value),
    }
}

impl Core {
    /// Ties a sealed value to this replica.
    pub(crate) fn addressed(&self, sealed: String) -> String {
        if self.store.is_shared() { format!("{}{MARK}{sealed}", self.replica) } else { sealed }
    }

    /// The other replica that a request is tied to.
    pub(crate) fn addressee(&self, params: &Object) -> Option<String> {
        self.store.is_shared().then_some(())?;
        let value = params.str("requestState").or_else(|| params.str("taskId"))?;
        split_address(&value).0.filter(|replica| *replica != self.replica).map(Into::into)
    }
}

impl Session {
    /// Returns `None` if that replica has gone without seeing the request.
    pub(crate) async fn hand_over(&self, replica: &str, request: Request) -> Option<Reply> {
        let errand = Object::new()
            .with("principal", serde_json::json!(self.principal))
            .with("server", self.server.as_deref().map_or(Json::NULL, Json::from))
            .with("message", Json::parse(Message::Request(request).encode("", "")).ok()?);
        let lost = |cause: &dyn std::fmt::Display| {
            let message = format!(
                "The replica that has this call gave no answer: {cause}. The call may have run."
            );
            Some(Err(RpcError::new(RpcError::UNAVAILABLE, message)))
        };
        match self.gateway.run_errand(replica, errand.to_json().as_bytes()).await {
            Ok(Ok(reply)) => match Message::parse(reply.into()) {
                Ok(Message::Response(response)) => Some(response.reply),
                _ => lost(&"its reply cannot be read"),
            },
            Ok(Err(was_taken)) => lost(&"it has gone").filter(|_| was_taken),
            Err(error) => lost(&error),
        }
    }
}

impl Gateway {
    /// Answers what other replicas hand over. It never completes.
    pub(crate) async fn keep_taking_errands(self: Arc<Self>) {
        let mut running = JoinSet::new();
        while self.store().is_shared() {
            sleep(POLL).await;
            for (id, errand) in
                self.store().take_errands(&self.core.replica).await.unwrap_or_default()
            {
                running.spawn(self.clone().work_on(id, errand));
            }
            while running.try_join_next().is_some() {}
        }
        std::future::pending().await
    }

    /// Fails with whether the other replica took it before it fell silent.
    async fn run_errand(&self, replica: &str, errand: &[u8]) -> Result<Result<Vec<u8>, bool>> {
        let id = self.store().send_errand(replica, errand).await?;
        let (mut last, mut heard) = (0, Instant::now());
        while heard.elapsed() < SILENCE {
            sleep(POLL).await;
            match self.store().errand(&id).await? {
                Errand::Done(reply) => {
                    let _ = self.store().end_errand(&id).await;
                    return Ok(Ok(reply));
                }
                Errand::Open { beats } if beats > last => (last, heard) = (beats, Instant::now()),
                Errand::Open { .. } => {}
            }
        }
        self.store().end_errand(&id).await.map(Err)
    }

    async fn work_on(self: Arc<Self>, id: String, errand: Vec<u8>) {
        let beating = async {
            loop {
                sleep(BEAT).await;
                let _ = self.store().report_errand(&id, None).await;
            }
        };
        let reply = tokio::select! { reply = self.answer_errand(errand) => reply, never = beating => never };
        let reply = reply
            .unwrap_or_else(|| Err(RpcError::invalid_params("The request cannot be handed over")));
        let _ = self
            .store()
            .report_errand(&id, Some(&Message::response(0.into(), reply).encode("", "")))
            .await;
    }

    async fn answer_errand(self: &Arc<Self>, errand: Vec<u8>) -> Option<Reply> {
        let errand = Json::parse(errand).ok()?.to_object()?;
        let principal: Principal = errand.get("principal")?.decode().ok()?;
        let session = self.session(principal.into(), errand.str("server").as_deref()).ok()?;
        let Message::Request(request) =
            Message::parse(errand.get("message")?.as_bytes().to_vec().into()).ok()?
        else {
            return None;
        };
        let (outbox, _unread) = Outbox::new();
        Some(session.answer(request, outbox, None).await)
    }
}
