//! One request in flight.

use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use kordon_wire::{Json, Message, Method, Notification, Object, Reply, Request, RpcError};
use tokio::sync::mpsc;

use crate::Failure;
use crate::connection::Channel;
use crate::switchboard::Delivery;

/// How long a server has to end an HTTP response after the reply in it.
const LINGER: Duration = Duration::from_secs(2);

/// Dropping an exchange before its reply cancels the request.
pub struct Exchange {
    pub(crate) channel: Arc<Channel>,
    pub(crate) id: i64,
    pub(crate) deliveries: mpsc::Receiver<Delivery>,
    /// The HTTP request that carries the exchange, while it lasts.
    pub(crate) transfer: Option<BoxFuture<'static, ()>>,
    pub(crate) needs_cancel_notice: bool,
}

#[derive(Debug)]
pub enum Event {
    Notification(Notification),
    Question(Question),
    Reply(Reply),
}

/// A request from a legacy server. Dropping it unanswered tells the server so.
#[derive(Debug)]
pub struct Question {
    pub method: Method,
    pub params: Object,
    id: Json,
    channel: Arc<Channel>,
    line: Option<i64>,
    answer: Option<Reply>,
}

impl Exchange {
    /// The next event; the reply is the last. Safe to cancel.
    pub async fn next(&mut self) -> Result<Event, Failure> {
        let delivery = std::future::poll_fn(|cx| {
            if self.transfer.as_mut().is_some_and(|transfer| transfer.as_mut().poll(cx).is_ready())
            {
                self.transfer = None;
            }
            Poll::Ready(ready!(self.deliveries.poll_recv(cx)))
        });
        match delivery.await.ok_or_else(|| Failure::Broken("the request is over".into()))? {
            Delivery::Notification(notification) => Ok(Event::Notification(notification)),
            Delivery::Request(request) => {
                Ok(Event::Question(Question::new(request, self.channel.clone(), Some(self.id))))
            }
            Delivery::End(end) => end.map(Event::Reply),
        }
    }

    /// The reply, for a request of Kordon's own that has no client to tell anything else.
    pub async fn reply(mut self) -> Result<Reply, Failure> {
        loop {
            if let Event::Reply(reply) = self.next().await? {
                return Ok(reply);
            }
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let was_waiting = self.channel.board.end(self.id, Err(Failure::SessionExpired));
        if was_waiting && self.needs_cancel_notice {
            let params = Object::new().with("requestId", self.id);
            self.channel.send(&Message::notification(Method::Cancelled, params));
        } else if let Some(transfer) = self.transfer.take().filter(|_| !was_waiting) {
            // Reading to the end lets the HTTP connection be used again.
            tokio::spawn(tokio::time::timeout(LINGER, transfer));
        }
    }
}

impl std::fmt::Debug for Exchange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Exchange").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Question {
    pub(crate) fn new(request: Request, channel: Arc<Channel>, line: Option<i64>) -> Self {
        let Request { id, method, params } = request;
        Self { method, params, id, channel, line, answer: None }
    }

    /// The server's own id for it, which a cancellation will name.
    pub fn id(&self) -> &Json {
        &self.id
    }

    pub fn answer(mut self, reply: Reply) {
        self.answer = Some(reply);
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        let unanswered = || Err(RpcError::new(RpcError::INTERNAL, "The client did not answer"));
        let reply = self.answer.take().unwrap_or_else(unanswered);
        self.channel.send(&Message::response(self.id.clone(), reply));
        if let Some(line) = self.line {
            self.channel.board.answered(line);
        }
    }
}
