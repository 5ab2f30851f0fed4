//! A server's need for input, in the form that the client's era has for it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, try_join_all};
use kordon_store::audit::Ending;
use kordon_upstream::{Failure, Question};
use kordon_wire::{Json, Method, Object, Reply, RpcError};

use super::{Flight, Stop};
use crate::fleet::Link;
use crate::road::{Refusal, Step, Vetted};
use crate::session::Requester;

const MAX_ROUNDS: usize = 32;
const MAX_OPEN_QUESTIONS: usize = 64;
/// Time for a server to take in its new roots before the call that depends on them.
const SETTLING: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Open {
    key: String,
    question: Question,
    vetted: Vetted,
    _waiting: Arc<()>,
}

impl Flight {
    /// Takes a legacy server's question. For a legacy client, returns the work of asking it.
    pub(super) fn take_question<'a>(
        &mut self,
        requester: &'a Requester,
        question: Question,
    ) -> Option<BoxFuture<'a, ()>> {
        let link = self.cleared.call().link.clone();
        let (hub, sampled) = (&requester.fleet.hub, Some(&mut self.sampled));
        match hub.vet_question(&link, &question.method, &question.params, sampled) {
            Err(refusal) => {
                let mut error = refusal.into_error();
                if error.code() == RpcError::MISSING_CAPABILITY {
                    self.lacking = Some(error);
                    error = RpcError::method_not_found(&question.method);
                }
                question.answer(Err(error));
            }
            Ok(vetted) if !requester.is_modern() => {
                let asked = async move {
                    question.answer(link.put(&requester.session, &requester.outbox, vetted).await);
                };
                return Some(Box::pin(asked));
            }
            Ok(vetted) if self.open.len() < MAX_OPEN_QUESTIONS => {
                let id = question.id();
                let key = id.as_str().unwrap_or(id.text().into()).into_owned();
                self.open.push(Open {
                    key,
                    question,
                    vetted,
                    _waiting: link.open_questions.clone(),
                });
                self.hand_over_answers();
            }
            Ok(_) => {}
        }
        None
    }

    /// Returns whether the server now has every answer that it is waiting for.
    pub(super) async fn settle_open_questions(&mut self, requester: &Requester) -> bool {
        let call = self.cleared.call();
        if requester.is_modern() && call.request.method.may_need_input() && self.exchange.is_none()
        {
            for question in call.link.take_held_questions() {
                self.take_question(requester, question);
            }
        }
        let had_questions = !self.open.is_empty();
        self.hand_over_answers();
        if had_questions && self.open.is_empty() && self.exchange.is_none() {
            tokio::time::sleep(SETTLING).await;
        }
        self.open.is_empty()
    }

    /// The open questions as `inputRequests`.
    pub(super) fn open_requests(&self) -> Object {
        self.open.iter().fold(Object::new(), |requests, open| {
            requests.with(
                open.key.clone(),
                input_request(&open.vetted.method, open.vetted.params.clone()),
            )
        })
    }

    /// Puts a modern server's questions to a legacy client until the server has no more.
    pub(super) async fn answer_rounds(
        &mut self,
        requester: &Requester,
        mut reply: Reply,
    ) -> Result<Reply, Failure> {
        for _ in 0..MAX_ROUNDS {
            let result = match reply {
                Ok(result) if needs_input(&result) => result,
                done => return Ok(done),
            };
            let responses = match self.ask_all(requester, &result.object("inputRequests")).await {
                Ok(responses) => responses,
                Err(stopped) => return Ok(stopped),
            };
            if responses.is_empty() {
                tokio::time::sleep(SETTLING).await;
            }
            let responses = (!responses.is_empty()).then(|| responses.into());
            let step = Step::Call { responses, state: result.get("requestState").cloned() };
            reply = self.ask_server(requester, step).await?;
        }
        if reply.as_ref().is_ok_and(needs_input) {
            return Err(Failure::Broken(format!(
                "it still wanted input after {MAX_ROUNDS} rounds"
            )));
        }
        Ok(reply)
    }

    /// Asks a legacy client a modern server's `inputRequests`. Fails with the reply to give up with.
    pub(super) async fn ask_all(
        &mut self,
        requester: &Requester,
        requests: &Object,
    ) -> Result<Object, Reply> {
        let vetted = self.vet_all(requester, requests);
        let call = self.cleared.call();
        let vetted = vetted.map_err(|refusal| refusal.into_reply(&call.request.method))?;
        let ask = async |(key, vetted): (String, Vetted)| {
            Ok((key, call.link.put(&requester.session, &requester.outbox, vetted).await?))
        };
        let answers = try_join_all(vetted.into_iter().map(ask)).await.map_err(Err)?;
        Ok(answers.into_iter().fold(Object::new(), |all, (key, answer)| all.with(key, answer)))
    }

    /// A modern server asks nothing in mid-call, so its exchange always ends in a reply.
    pub(super) async fn ask_server(
        &mut self,
        requester: &Requester,
        step: Step,
    ) -> Result<Reply, Failure> {
        match self.send(requester, step).await? {
            Stop::Replied(reply) => Ok(reply),
            Stop::NeedsAnswers => Err(Failure::Broken("it asked a question out of turn".into())),
        }
    }

    /// For a modern client: hands back any other reply, and fails with the one that asks for input.
    pub(super) fn pass_on_input_request(
        &mut self,
        requester: &Requester,
        reply: Reply,
    ) -> Result<Reply, Reply> {
        let mut result = match reply {
            Ok(result) if result.has("inputRequests") || needs_input(&result) => result,
            Err(error) if error.code() == RpcError::URL_ELICITATION_REQUIRED => {
                url_requests(&error)
            }
            other => return Ok(other),
        };
        self.cleared.receipt.ended(Ending::InputRequired, "");
        let vetted = self.vet_all(requester, &result.object("inputRequests"));
        let call = self.cleared.call();
        let vetted = vetted.map_err(|refusal| refusal.into_reply(&call.request.method))?;
        result.edit("inputRequests", |requests| {
            for (key, mut vetted) in vetted {
                vetted.receipt.ended(Ending::InputRequired, "");
                let request = requests.object(&key).with("params", vetted.params);
                requests.set(key, request);
            }
        });
        // The count rides along in the sealed state, so any process can take the next round.
        let state = result.remove("requestState");
        if state.is_some() || (self.sampled > 0 && call.request.method.may_need_input()) {
            let mut wrapped = Object::new().with("sampled", i64::from(self.sampled));
            state.into_iter().for_each(|state| wrapped.set("state", state));
            result.set("requestState", requester.seal_server_state(call, wrapped.into()));
        }
        requester.expose_result(call, &mut result);
        Err(Ok(result))
    }

    /// A legacy client shows the pages that an error demands as it would the server's questions.
    pub(super) fn vet_pages(&mut self, requester: &Requester, reply: Reply) -> Reply {
        let mut error = match reply {
            Err(error) if error.code() == RpcError::URL_ELICITATION_REQUIRED => error,
            other => return other,
        };
        let vetted = match self.vet_all(requester, &url_requests(&error).object("inputRequests")) {
            Ok(vetted) => vetted,
            Err(refusal) => return refusal.into_reply(&self.cleared.call().request.method),
        };
        let pages = vetted.into_iter().map(|(_, mut vetted)| {
            vetted.receipt.ended(Ending::InputRequired, "");
            vetted.params
        });
        error.as_object_mut().edit("data", |data| data.set("elicitations", Json::from_iter(pages)));
        Err(error)
    }

    /// A modern client is told which capability a failed call was missing.
    pub(super) fn explain_lack(&mut self, requester: &Requester, reply: Reply) -> Reply {
        let has_failed =
            || reply.as_ref().map_or(true, |r| r.get("isError").is_some_and(Json::is_true));
        self.lacking.take().filter(|_| requester.is_modern() && has_failed()).map_or(reply, Err)
    }

    fn hand_over_answers(&mut self) {
        for mut open in std::mem::take(&mut self.open) {
            match self.answers.remove(&open.key).and_then(|answer| answer.to_object()) {
                Some(answer) => {
                    let answer = Ok(answer);
                    open.vetted.receipt.replied(&answer);
                    open.question.answer(answer);
                }
                None => self.open.push(open),
            }
        }
    }

    fn vet_all(
        &mut self,
        requester: &Requester,
        requests: &Object,
    ) -> Result<Vec<(String, Vetted)>, Refusal> {
        let vet = |(key, request): (&str, &Json)| {
            let request = request.to_object().unwrap_or_default();
            let method = Method::from(&*request.str("method").unwrap_or_default());
            let link = &self.cleared.call().link;
            Ok((
                key.to_owned(),
                requester.fleet.hub.vet_question(
                    link,
                    &method,
                    &request.object("params"),
                    Some(&mut self.sampled),
                )?,
            ))
        };
        requests.iter().map(vet).collect()
    }
}

/// A modern client's `inputResponses`, as the server is to get them.
pub(super) fn narrowed(link: &Link, responses: &Json) -> Json {
    let mut responses = responses.to_object().unwrap_or_default();
    responses.edit_each(|_, answer| Some(link.narrowed(answer.to_object()?).into()));
    responses.into()
}

/// The server's own state, and how often it has asked for the model in earlier rounds.
pub(super) fn unwrap_state(wrapped: Option<Json>) -> (Option<Json>, u32) {
    let member = |key| wrapped.as_ref()?.get(key);
    (member("state"), member("sampled").and_then(|count| count.decode().ok()).unwrap_or(0))
}

fn needs_input(result: &Object) -> bool {
    result.get("resultType").is_some_and(|kind| kind.is("input_required"))
}

fn input_request(method: &Method, params: Object) -> Object {
    Object::new().with("method", method.name()).with("params", params)
}

/// A 2025-11-25 server's demand that the user visit a page first, in modern terms.
fn url_requests(error: &RpcError) -> Object {
    let pages = error.data().and_then(|data| data.get("elicitations")).unwrap_or(Json::NULL);
    let requests = (1..).zip(pages.items()).fold(Object::new(), |requests, (number, page)| {
        requests.with(
            format!("page{number}"),
            input_request(&Method::Elicit, page.to_object().unwrap_or_default()),
        )
    });
    Object::new().with("resultType", "input_required").with("inputRequests", requests)
}
