//! A cleared call on its way: relays what the server says until there is something to reply.
//!
//! A legacy server asks the client questions in mid-call; a modern one ends the call with
//! `input_required` and is called again. Either may meet a client of the other era.

mod input;
mod parked;
mod task;

use std::time::Duration;

use futures_util::StreamExt;

use futures_util::stream::FuturesUnordered;
use kordon_store::audit::Ending;
use kordon_upstream::{Event, Exchange, Failure};
use kordon_wire::{Json, Message, Method, Notification, Object, Reply, Revision, RpcError, meta};

use self::input::Open;
pub(crate) use self::parked::{Continuation, Parked};
use crate::fleet::{Ready, Unavailable};
use crate::road::{Cleared, Step};
use crate::session::{Requester, is_logged};
use crate::translate::{Revisions, error_result};

/// Questions that a server asks together go to a modern client together.
const GATHERING: Duration = Duration::from_millis(15);

#[derive(Debug)]
pub(crate) struct Flight {
    cleared: Cleared,
    server: Ready,
    /// `None` while questions that came before the call are being answered.
    exchange: Option<Exchange>,
    /// A legacy server's questions that a modern client has yet to answer.
    open: Vec<Open>,
    /// A modern client's answers, by the keys of their questions.
    answers: Object,
    /// The capability that the server wanted and the client lacks.
    lacking: Option<RpcError>,
    task: Option<task::Followed>,
    /// How often the server has asked for the model, over all of the call's rounds.
    sampled: u32,
}

/// Where an exchange stopped.
enum Stop {
    Replied(Reply),
    NeedsAnswers,
}

impl Flight {
    pub(crate) async fn run(
        requester: &Requester,
        mut cleared: Cleared,
        continuation: Continuation,
    ) -> Reply {
        let link = cleared.call().link.clone();
        let server = match link.ready().await {
            Ok(server) => server,
            Err(cause) => return fail(&mut cleared, &cause, false),
        };
        if let Some(level) = requester.asked_log_level() {
            link.want_logs(level).await;
        }
        let Continuation { responses, state, parked, .. } = continuation;
        let responses = responses.map(|responses| input::narrowed(&link, &responses));
        let (state, mut sampled) = input::unwrap_state(state);
        let answers = responses.as_ref().and_then(Json::to_object).unwrap_or_default();
        if matches!(cleared.call().request.method, Method::GetTask | Method::UpdateTask) {
            sampled = link.task_samples.add(&cleared.call().name, &answers);
        }
        let flight = match parked {
            Some(mut parked) => {
                (parked.cleared, parked.answers) = (cleared, answers);
                *parked
            }
            None => Self {
                cleared,
                server,
                exchange: None,
                open: Vec::new(),
                answers,
                lacking: None,
                task: None,
                sampled,
            },
        };
        flight.fly(requester, responses, state).await
    }

    async fn fly(
        mut self,
        requester: &Requester,
        responses: Option<Json>,
        state: Option<Json>,
    ) -> Reply {
        let outcome = match self.launch(requester, responses, state).await {
            Ok(Stop::Replied(reply)) if self.needs_follow_up(requester, &reply) => {
                Box::pin(self.follow_up(requester, reply)).await
            }
            outcome => outcome,
        };
        match outcome {
            Ok(Stop::Replied(reply)) => self.land(requester, reply).await,
            Ok(Stop::NeedsAnswers) => {
                self.cleared.publish(requester.core()).await;
                Ok(self.park(requester))
            }
            Err(failure) => {
                let may_have_run = failure.may_have_run();
                fail(&mut self.cleared, &failure.into(), may_have_run)
            }
        }
    }

    async fn launch(
        &mut self,
        requester: &Requester,
        responses: Option<Json>,
        state: Option<Json>,
    ) -> Result<Stop, Failure> {
        if !self.settle_open_questions(requester).await {
            return Ok(Stop::NeedsAnswers);
        }
        if self.exchange.is_some() {
            return self.relay(requester).await;
        }
        let step = |flight: &Self| {
            let call = || Step::Call { responses: responses.clone(), state: state.clone() };
            flight.task_step(requester).unwrap_or_else(call)
        };
        match self.send(requester, step(self)).await {
            // The server never saw the call, so its next incarnation may have it.
            Err(failure) if !failure.may_have_run() && self.server.is_closed() => {
                self.server = self.cleared.call().link.ready().await.map_err(|_| failure)?;
                self.send(requester, step(self)).await
            }
            outcome => outcome,
        }
    }

    async fn send(&mut self, requester: &Requester, step: Step) -> Result<Stop, Failure> {
        self.exchange = Some(self.server.dispatch(&self.cleared, step));
        self.relay(requester).await
    }

    async fn relay(&mut self, requester: &Requester) -> Result<Stop, Failure> {
        let mut asking = FuturesUnordered::new();
        let mut withdrawals = Vec::new();
        loop {
            let Some(exchange) = &mut self.exchange else { return Ok(Stop::NeedsAnswers) };
            let event = tokio::select! {
                biased;
                event = exchange.next() => event?,
                Some(_) = asking.next() => continue,
                () = async { tokio::time::sleep(GATHERING).await }, if !self.open.is_empty() => {
                    return Ok(Stop::NeedsAnswers);
                }
            };
            match event {
                Event::Reply(reply) => {
                    self.exchange = None;
                    return Ok(Stop::Replied(reply));
                }
                Event::Question(question) => {
                    let id = question.id().clone();
                    if let Some(asked) = self.take_question(requester, question) {
                        let (asked, withdrawal) = futures_util::future::abortable(asked);
                        withdrawals.push((id, withdrawal));
                        asking.push(asked);
                    }
                }
                Event::Notification(Notification { method: Method::Cancelled, params }) => {
                    let is_named = |(id, _): &&(Json, _)| params.get("requestId") == Some(id);
                    withdrawals
                        .iter()
                        .filter(is_named)
                        .for_each(|(_, withdrawal)| withdrawal.abort());
                }
                Event::Notification(notification) => self.pass_on(requester, notification),
            }
        }
    }

    fn pass_on(&self, requester: &Requester, Notification { method, mut params }: Notification) {
        match (&method, &requester.progress_token) {
            (Method::Progress, Some(token)) => params.set(meta::PROGRESS_TOKEN, token.clone()),
            (Method::Log, _) if is_logged(&params, requester.log_level()) => {}
            _ => return,
        }
        requester.core().mask(&self.cleared.call().link.server.name, &mut params);
        requester.session.seal_related_task(&self.cleared.call().link, &mut params);
        requester.outbox.offer(Message::notification(method, params));
    }

    /// Whether the reply is one that this client cannot be given.
    fn needs_follow_up(&self, requester: &Requester, reply: &Reply) -> bool {
        self.server.is_modern() && !requester.is_modern() || self.is_stand_in_task(requester, reply)
    }

    async fn follow_up(&mut self, requester: &Requester, reply: Reply) -> Result<Stop, Failure> {
        if self.server.is_modern() {
            let reply = self.answer_rounds(requester, reply).await?;
            self.follow_modern_task(requester, reply).await.map(Stop::Replied)
        } else {
            self.follow_legacy_task(requester, reply).await
        }
    }

    async fn land(&mut self, requester: &Requester, mut reply: Reply) -> Reply {
        self.cleared.inspect(requester.core(), &mut reply).await;
        let mut reply = self.explain_lack(requester, reply);
        self.finish_task(&mut reply);
        if requester.is_modern() {
            match self.pass_on_input_request(requester, reply) {
                Ok(same) => reply = same,
                Err(interim) => {
                    Box::pin(self.cleared.return_approval(requester.core())).await;
                    return interim;
                }
            }
        } else {
            reply = self.vet_pages(requester, reply);
        }
        self.cleared.receipt.replied(&reply);
        let call = self.cleared.call();
        if let Ok(result) = &mut reply {
            requester.expose_result(call, result);
        }
        let server: Revision = self.server.greeting().revision;
        Revisions { server, client: requester.revision() }.reply(&call.request.method, reply)
    }
}

fn fail(cleared: &mut Cleared, cause: &Unavailable, may_have_run: bool) -> Reply {
    let ending = if may_have_run { Ending::Unknown } else { Ending::NotSent };
    cleared.receipt.ended(ending, &cause.to_string());
    let call = cleared.call();
    unanswered(&call.request.method, &call.link.server.name, cause, may_have_run)
}

/// Tells the client that a server gave no answer, and whether it is safe to try again.
pub(crate) fn unanswered(
    method: &Method,
    server: &str,
    cause: &Unavailable,
    may_have_run: bool,
) -> Reply {
    let text = if may_have_run {
        format!(
            "The server {server} gave no answer: {cause}. The call may have run; check before repeating it."
        )
    } else {
        format!("The server {server} is unavailable: {cause}. The call did not run.")
    };
    match method {
        Method::CallTool => Ok(error_result(&text)),
        _ => Err(RpcError::new(RpcError::UNAVAILABLE, text)),
    }
}
