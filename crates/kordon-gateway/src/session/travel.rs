//! Takes a call down the road, waits for a person where one can be asked, and lets it fly.

use kordon_store::StoreError;
use kordon_wire::{Reply, RpcError};

use super::Requester;
use crate::flight::Flight;
use crate::offer::Entrance;
use crate::road::{Call, Refusal, Stopped};

impl Requester {
    pub(super) async fn travel(&self, mut call: Call) -> Reply {
        let mut continuation = self.continuation(&mut call)?;
        let (core, method, principal) =
            (self.core(), call.request.method.clone(), &self.session.principal);
        let was_asked = continuation.approval.is_some();
        if let Some((id, answer)) = continuation.approval.take() {
            Box::pin(core.take_answer(&id, &principal.identity, &answer)).await;
        }
        let view = match self.attribution.get() {
            Some(view) => core.memory.refreshed(view.clone()).await,
            None => core.memory.view(principal).await,
        };
        let view = view.map_err(|error| self.without_state(&call, &error))?;
        let cleared = match self
            .clear(&view, call, continuation.is_resumed())
            .await
            .map_err(|stopped| *stopped)
        {
            Ok(cleared) => Ok(cleared),
            Err(Stopped { refusal, held: Some((approval, call)) }) if !was_asked => {
                if let Some(form) = self.form_for(&approval).filter(|_| {
                    self.is_modern() && method.may_need_input() && self.entrance != Entrance::Script
                }) {
                    return Ok(self.ask_for_approval(&call, &approval.id, form));
                }
                if Box::pin(self.await_answer(&approval)).await {
                    let view = core
                        .memory
                        .refreshed(view)
                        .await
                        .map_err(|error| self.without_state(&call, &error))?;
                    Box::pin(self.clear(&view, call, false))
                        .await
                        .map_err(|stopped| stopped.refusal)
                } else {
                    Err(refusal)
                }
            }
            Err(Stopped { refusal, .. }) => Err(refusal),
        };
        match cleared {
            Ok(mut cleared) => {
                let server = cleared.call().link.server.name.clone();
                let span = self.span.as_ref().map(|parent| cleared.trace(parent));
                let reply = tokio::select! {
                    biased;
                    reply = Flight::run(self, cleared, continuation) => reply,
                    hold = core.until_held(Some(principal), &server) => Refusal::cut_short(hold).into_reply(&method),
                };
                span.inspect(|span| span.replied(&reply));
                reply
            }
            Err(refusal) => refusal.into_reply(&method),
        }
    }

    pub(super) fn without_state(&self, call: &Call, error: &StoreError) -> RpcError {
        let error = RpcError::new(
            RpcError::STOPPED,
            format_args!("Kordon's state cannot be used ({error})"),
        );
        self.unknown(&call.request.method, "state", &call.name, &call.request.params, error)
    }
}
