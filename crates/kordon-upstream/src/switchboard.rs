//! Decides which waiting request each message from a server belongs to.

use std::collections::BTreeMap;

use kordon_wire::{
    Json, Malformed, Message, Method, Notification, Object, Reply, Request, Response, meta,
};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use crate::Failure;

/// How many messages may wait for a request, or for the connection's owner, before more are dropped.
const BACKLOG: usize = 1024;

/// The client on whose behalf a request is made, where the server may ask something back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Asker(pub u64);

/// What a server sent outside any one request.
#[derive(Debug)]
pub enum Unsolicited {
    Notification(Notification),
    Request(Request),
    /// Calls of several clients are in flight, and the server did not say which one this is for.
    Ambiguous(Request),
    /// A request that cannot be read, whose sender is waiting for an answer all the same.
    Malformed(Malformed),
}

#[derive(Debug)]
pub(crate) enum Delivery {
    Notification(Notification),
    Request(Request),
    End(Result<Reply, Failure>),
}

#[derive(Debug)]
pub(crate) struct Switchboard {
    lines: Mutex<Lines>,
    unsolicited: mpsc::Sender<Unsolicited>,
    closed: watch::Sender<Option<Failure>>,
}

#[derive(Debug, Default)]
struct Lines {
    last_id: i64,
    waiting: BTreeMap<i64, Line>,
}

#[derive(Debug)]
struct Line {
    deliveries: mpsc::Sender<Delivery>,
    asker: Option<Asker>,
    progress_token: Option<Json>,
    open_questions: usize,
}

impl Switchboard {
    pub(crate) fn new() -> (Self, mpsc::Receiver<Unsolicited>) {
        let (unsolicited, inbox) = mpsc::channel(BACKLOG);
        (Self { lines: Mutex::default(), unsolicited, closed: watch::Sender::new(None) }, inbox)
    }

    /// Mints an id that no other request on this connection has.
    pub(crate) fn open_line(
        &self,
        asker: Option<Asker>,
        progress_token: Option<Json>,
    ) -> (i64, mpsc::Receiver<Delivery>) {
        let (deliveries, inbox) = mpsc::channel(BACKLOG);
        let lines = &mut *self.lines.lock();
        lines.last_id += 1;
        let line = Line { deliveries, asker, progress_token, open_questions: 0 };
        lines.waiting.insert(lines.last_id, line);
        (lines.last_id, inbox)
    }

    /// Returns whether the request was still waiting.
    pub(crate) fn end(&self, id: i64, end: Result<Reply, Failure>) -> bool {
        let line = self.lines.lock().waiting.remove(&id);
        line.map(|line| line.deliveries.try_send(Delivery::End(end))).is_some()
    }

    pub(crate) fn is_waiting(&self, id: i64) -> bool {
        self.lines.lock().waiting.contains_key(&id)
    }

    pub(crate) fn answered(&self, id: i64) {
        if let Some(line) = self.lines.lock().waiting.get_mut(&id) {
            line.open_questions = line.open_questions.saturating_sub(1);
        }
    }

    /// `via` is the request on whose own HTTP response the message arrived.
    pub(crate) fn deliver(&self, message: Result<Message, Malformed>, via: Option<i64>) {
        match message {
            Ok(Message::Response(Response { id, reply })) => {
                let id = if id.is_null() { via } else { our_id(&id) };
                if let Some(id) = id.filter(|&id| via.is_none_or(|via| via == id)) {
                    self.end(id, Ok(reply));
                }
            }
            Ok(Message::Notification(notification)) => self.notify(notification, via),
            Ok(Message::Request(request)) => self.ask(request, via),
            Err(malformed) if malformed.is_request => {
                let _ = self.unsolicited.try_send(Unsolicited::Malformed(malformed));
            }
            Err(malformed) => {
                let id = via.or(malformed.id.as_ref().and_then(our_id));
                if let Some(id) = id.filter(|_| malformed.is_response) {
                    self.end(id, Err(refused_reply(&malformed)));
                }
            }
        }
    }

    /// Fails every waiting request. Only the first cause is kept.
    pub(crate) fn close(&self, cause: Failure) {
        self.retire(cause.clone());
        let waiting: Vec<_> = self.lines.lock().waiting.keys().copied().collect();
        for id in waiting {
            self.end(id, Err(Failure::Broken(cause.to_string())));
        }
    }

    /// Takes no new requests, and leaves those in flight to finish.
    pub(crate) fn retire(&self, cause: Failure) {
        self.closed.send_if_modified(|closed| closed.is_none() && closed.replace(cause).is_none());
    }

    pub(crate) fn cause(&self) -> Option<Failure> {
        self.closed.borrow().clone()
    }

    pub(crate) async fn closed(&self) -> Failure {
        let _ = self.closed.subscribe().wait_for(Option::is_some).await;
        self.cause().unwrap_or(Failure::SessionExpired)
    }

    fn notify(&self, notification: Notification, via: Option<i64>) {
        let lines = self.lines.lock();
        let params = &notification.params;
        let id = match notification.method {
            Method::Progress => lines.with_progress_token(params),
            Method::Log | Method::Cancelled => via.or_else(|| lines.sole_asker().ok()?),
            Method::Acknowledged => {
                our_id(params.object(meta::KEY).get(meta::SUBSCRIPTION_ID).unwrap_or(&Json::NULL))
            }
            _ => None,
        };
        match id.and_then(|id| lines.waiting.get(&id)) {
            Some(line) => line.offer(Delivery::Notification(notification)),
            None => drop(self.unsolicited.try_send(Unsolicited::Notification(notification))),
        }
    }

    fn ask(&self, request: Request, via: Option<i64>) {
        let mut lines = self.lines.lock();
        let via = via.filter(|id| lines.waiting.get(id).is_some_and(|line| line.asker.is_some()));
        let id = match request.method {
            Method::Ping => Ok(None),
            _ if via.is_some() => Ok(via),
            _ => lines.sole_asker(),
        };
        let stray = match id.map(|id| lines.waiting.get_mut(&id?)) {
            Ok(Some(line)) => {
                line.open_questions += 1;
                return line.offer(Delivery::Request(request));
            }
            Ok(None) => Unsolicited::Request(request),
            Err(SeveralAskers) => Unsolicited::Ambiguous(request),
        };
        let _ = self.unsolicited.try_send(stray);
    }
}

struct SeveralAskers;

impl Lines {
    fn with_progress_token(&self, params: &Object) -> Option<i64> {
        let token = params.str(meta::PROGRESS_TOKEN)?;
        let has_token = |line: &Line| line.progress_token.as_ref().is_some_and(|t| t.is(&token));
        self.waiting.iter().find(|(_, line)| has_token(line)).map(|(&id, _)| id)
    }

    /// The newest call that the server can be working on, provided that all such calls are one
    /// client's. A call that is waiting for an answer counts only if every call is.
    fn sole_asker(&self) -> Result<Option<i64>, SeveralAskers> {
        let calls = || self.waiting.iter().rev().filter(|(_, line)| line.asker.is_some());
        let all_blocked = calls().all(|(_, line)| line.open_questions > 0);
        let mut candidates = calls().filter(|(_, line)| all_blocked || line.open_questions == 0);
        let Some((&id, newest)) = candidates.next() else { return Ok(None) };
        let is_sole = candidates.all(|(_, line)| line.asker == newest.asker);
        if is_sole { Ok(Some(id)) } else { Err(SeveralAskers) }
    }
}

impl Line {
    /// The last slot is kept for the reply.
    fn offer(&self, delivery: Delivery) {
        if self.deliveries.capacity() > 1 {
            let _ = self.deliveries.try_send(delivery);
        }
    }
}

pub(crate) fn refused_reply(malformed: &Malformed) -> Failure {
    Failure::Broken(format!("its reply was refused: {malformed}"))
}

/// Some servers send a numeric id back as a string, which the official clients put up with.
fn our_id(id: &Json) -> Option<i64> {
    id.as_i64().or_else(|| id.as_str()?.parse().ok())
}
