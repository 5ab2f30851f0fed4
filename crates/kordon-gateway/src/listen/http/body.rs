//! Responses: plain JSON when the reply is all there is to say, and an event stream otherwise.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Body, Frame};
use kordon_wire::{Json, Message, RpcError};
use parking_lot::Mutex;
use tokio::time::{Instant, Sleep, sleep, timeout};

use crate::session::Inbox;

/// Clients and proxies give up on a response that stays silent for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) type Response = http::Response<Either<Full<Bytes>, axum::body::Body>>;

/// The messages of one response.
pub(super) enum Stream {
    Request {
        work: Option<BoxFuture<'static, ()>>,
        inbox: Inbox,
    },
    /// A legacy session's own stream. It ends when a newer one takes the inbox over.
    Session(Arc<Mutex<Option<Inbox>>>),
}

struct Events {
    first: Option<Bytes>,
    stream: Stream,
    silence: Pin<Box<Sleep>>,
}

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Either::Left(Full::default()));
    *response.status_mut() = status;
    response
}

pub(super) fn json(status: StatusCode, message: &Message) -> Response {
    json_text(status, message.encode("", ""))
}

pub(super) fn json_text(status: StatusCode, text: Vec<u8>) -> Response {
    let mut response = empty(status).map(|_| Either::Left(Full::from(text)));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub(super) fn refusal(status: StatusCode, message: &str) -> Response {
    json(
        status,
        &Message::response(Json::NULL, Err(RpcError::new(RpcError::INVALID_REQUEST, message))),
    )
}

/// Ends a stream early when `cutoff` completes.
pub(super) fn until(
    response: Response,
    cutoff: impl Future<Output = ()> + Send + 'static,
) -> Response {
    response.map(|body| {
        Either::Right(axum::body::Body::from_stream(body.into_data_stream().take_until(cutoff)))
    })
}

impl Stream {
    pub(super) fn driving(work: BoxFuture<'static, ()>, inbox: Inbox) -> Self {
        Self::Request { work: Some(work), inbox }
    }

    pub(super) async fn into_response(
        mut self,
        status_of: fn(&RpcError) -> StatusCode,
    ) -> Response {
        match timeout(KEEP_ALIVE, std::future::poll_fn(|cx| self.poll_next(cx)))
            .await
            .ok()
            .flatten()
        {
            Some(Message::Response(response)) => {
                let status = response.reply.as_ref().err().map_or(StatusCode::OK, status_of);
                json(status, &Message::Response(response))
            }
            first => self.into_events(first.as_ref()),
        }
    }

    pub(super) fn into_events(self, first: Option<&Message>) -> Response {
        let events = Events {
            first: Some(event(first)),
            stream: self,
            silence: Box::pin(sleep(KEEP_ALIVE)),
        };
        let mut response = Response::new(Either::Right(axum::body::Body::new(events)));
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Message>> {
        match self {
            Self::Request { work, inbox } => {
                if work.as_mut().is_some_and(|work| work.as_mut().poll(cx).is_ready()) {
                    *work = None;
                }
                inbox.poll_recv(cx)
            }
            Self::Session(inbox) => {
                inbox.lock().as_mut().map_or(Poll::Ready(None), |inbox| inbox.poll_recv(cx))
            }
        }
    }
}

impl Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let data = match self.first.take() {
            Some(first) => first,
            None => match self.stream.poll_next(cx) {
                Poll::Ready(None) => return Poll::Ready(None),
                Poll::Ready(message) => event(message.as_ref()),
                Poll::Pending => {
                    ready!(self.silence.as_mut().poll(cx));
                    event(None)
                }
            },
        };
        self.silence.as_mut().reset(Instant::now() + KEEP_ALIVE);
        Poll::Ready(Some(Ok(Frame::data(data))))
    }
}

/// A message as an event, or else a comment.
fn event(message: Option<&Message>) -> Bytes {
    message.map_or(Bytes::from_static(b":\n\n"), |message| {
        message.encode("event: message\ndata: ", "\n\n").into()
    })
}
