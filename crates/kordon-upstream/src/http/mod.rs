//! The two HTTP transports.

mod client;
mod sse;
mod streamable;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use kordon_wire::Message;
use kordon_wire::framing::{Event, SseDecoder};

use self::client::{Client, Response};
pub(crate) use self::sse::Sse;
pub(crate) use self::streamable::Streamable;
use crate::Failure;

const EVENT_STREAM: &str = "text/event-stream";

fn post_headers(mut headers: HeaderMap) -> HeaderMap {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    headers
}

fn stream_headers(mut headers: HeaderMap) -> HeaderMap {
    headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
    headers
}

fn body_of(message: &Message) -> Bytes {
    message.encode("", "").into()
}

/// The events in a response.
struct Events {
    response: Response,
    unread: Bytes,
    decoder: SseDecoder,
}

impl Events {
    fn new(response: Response, unread: Bytes) -> Self {
        Self { response, unread, decoder: SseDecoder::default() }
    }

    async fn next(&mut self) -> Result<Option<Event>, Failure> {
        tokio::task::coop::consume_budget().await;
        loop {
            if let Some(event) = self.decoder.decode(&mut self.unread) {
                return Ok(Some(event));
            }
            match self.response.chunk().await? {
                Some(chunk) => self.unread = chunk,
                None => return Ok(self.decoder.finish()),
            }
        }
    }
}
