//! Streamable HTTP: one POST for each message, with a session and a GET stream in the legacy era.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};
use kordon_wire::framing::{Frame, SseDecoder};
use kordon_wire::{Message, Method, Request, Response as Answer, Revision, RpcError, header};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Client, EVENT_STREAM, Events, body_of, post_headers, stream_headers};
use crate::switchboard::{Switchboard, refused_reply};
use crate::{Failure, Remote};

const PATIENCE: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) struct Streamable {
    client: Arc<Client>,
    board: Arc<Switchboard>,
    session: OnceLock<HeaderValue>,
    legacy_revision: OnceLock<Revision>,
}

impl Streamable {
    pub(crate) fn new(remote: &Remote, board: &Arc<Switchboard>) -> Result<Arc<Self>, Failure> {
        let (session, legacy_revision) = Default::default();
        Ok(Arc::new(Self {
            client: Client::new(remote)?,
            board: board.clone(),
            session,
            legacy_revision,
        }))
    }

    pub(crate) fn settle_on(&self, revision: Revision) {
        let _ = self.legacy_revision.set(revision);
    }

    /// Carries one request to its end, which the switchboard always hears of.
    pub(crate) async fn call(
        self: Arc<Self>,
        id: i64,
        request: Request,
        revision: Revision,
        mirrored: HeaderMap,
    ) {
        let headers = if revision.is_modern() {
            modern_headers(&request, revision, mirrored)
        } else {
            self.headers()
        };
        let outcome = self.transfer(id, request, headers).await;
        if outcome == Err(Failure::SessionExpired) {
            self.board.retire(Failure::SessionExpired);
        }
        if self.board.is_waiting(id) {
            let unanswered = || Failure::Broken("it ended its response without a reply".into());
            self.board.end(id, Err(outcome.err().unwrap_or_else(unanswered)));
        }
    }

    pub(crate) async fn post(&self, message: &Message) -> Result<(), Failure> {
        let headers = post_headers(self.headers());
        self.client.send(http::Method::POST, None, headers, body_of(message)).await?.accept().await
    }

    /// Opens the stream on which a legacy server speaks unasked, and keeps it open.
    pub(crate) async fn listen(self: &Arc<Self>, tasks: &mut JoinSet<()>) {
        let (opened, is_open) = oneshot::channel();
        tasks.spawn(self.clone().keep_listening(opened));
        // What the server sends before the stream is open would be lost.
        let _ = timeout(PATIENCE / 4, is_open).await;
    }

    pub(crate) async fn end_session(&self) {
        if self.session.get().is_some() {
            let request =
                self.client.send(http::Method::DELETE, None, self.headers(), Bytes::new());
            let _ = timeout(PATIENCE, request).await;
        }
    }

    async fn transfer(&self, id: i64, request: Request, headers: HeaderMap) -> Result<(), Failure> {
        let opens_session = request.method == Method::Initialize;
        let body = body_of(&Message::Request(request));
        let mut response =
            self.client.send(http::Method::POST, None, post_headers(headers), body).await?;
        if opens_session && let Some(session) = response.headers.get(header::SESSION_ID) {
            let _ = self.session.set(session.clone());
        }
        if response.status == StatusCode::ACCEPTED && self.session.get().is_some() {
            // The reply is to come on the GET stream.
            response.accept().await?;
            return Err(self.board.closed().await);
        }
        // Some servers label bare JSON as an event stream.
        let first = response.first_text().await?;
        let label = response.headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
        let label = label.and_then(|label| label.get(..EVENT_STREAM.len())).unwrap_or_default();
        let says_stream = label.eq_ignore_ascii_case(EVENT_STREAM.as_bytes());
        if says_stream && response.status.is_success() && !first.starts_with(b"{") {
            return Box::pin(self.follow(id, Events::new(response, first))).await;
        }

        let mut frame = Frame::default();
        frame.push(first);
        while !frame.is_too_large()
            && let Some(chunk) = response.chunk().await?
        {
            frame.push(chunk);
        }
        match (response.status, frame.parse()) {
            (status, message) if !status.is_success() => self.refusal(id, status, message.ok()),
            (_, Err(malformed)) => Err(refused_reply(&malformed)),
            (_, message) => {
                self.board.deliver(message, Some(id));
                Ok(())
            }
        }
    }

    fn refusal(
        &self,
        id: i64,
        status: StatusCode,
        message: Option<Message>,
    ) -> Result<(), Failure> {
        let (is_ours, error) = match message {
            Some(Message::Response(Answer { id: theirs, reply: Err(error) })) => {
                (theirs.as_i64() == Some(id), Some(error))
            }
            _ => (false, None),
        };
        // The protocol says 404, but many servers say 400 about a session that they have forgotten.
        let names_session = |error: &RpcError| error.message().to_lowercase().contains("session");
        let is_expired = status == StatusCode::NOT_FOUND
            || (status == StatusCode::BAD_REQUEST && error.as_ref().is_some_and(names_session));
        match error {
            _ if is_expired && self.session.get().is_some() => Err(Failure::SessionExpired),
            Some(error) if is_ours && status != StatusCode::UNAUTHORIZED => {
                self.board.end(id, Ok(Err(error)));
                Ok(())
            }
            _ => Err(Failure::Status(status)),
        }
    }

    /// Reads a request's event stream. A legacy server may break it off and have us resume it.
    async fn follow(&self, id: i64, mut events: Events) -> Result<(), Failure> {
        loop {
            let outcome = self.relay(&mut events, Some(id)).await;
            let can_resume =
                self.legacy_revision.get().is_some() && events.decoder.last_id().is_some();
            if !can_resume || !self.board.is_waiting(id) {
                return outcome;
            }
            sleep(retry_delay(&events.decoder)).await;
            let resumed = self.open_stream(&events.decoder).await;
            events =
                resumed.map_err(|cause| Failure::Broken(format!("its stream broke: {cause}")))?;
        }
    }

    async fn keep_listening(self: Arc<Self>, opened: oneshot::Sender<()>) {
        let mut previous = SseDecoder::default();
        let mut stream = self.open_stream(&previous).await;
        let _ = opened.send(());
        if matches!(stream, Err(Failure::Status(_))) {
            return;
        }
        let mut delay = PATIENCE;
        loop {
            match stream {
                Ok(mut events) => {
                    let _ = self.relay(&mut events, None).await;
                    previous = events.decoder;
                    delay = retry_delay(&previous);
                }
                Err(Failure::Status(StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST)) => {
                    return self.board.retire(Failure::SessionExpired);
                }
                Err(_) => delay = MAX_RETRY_DELAY.min(delay * 2),
            }
            sleep(delay).await;
            stream = self.open_stream(&previous).await;
        }
    }

    async fn open_stream(&self, previous: &SseDecoder) -> Result<Events, Failure> {
        let mut headers = stream_headers(self.headers());
        if let Some(last_id) = previous.last_id().and_then(|id| id.parse().ok()) {
            headers.insert("last-event-id", last_id);
        }
        let response = self.client.send(http::Method::GET, None, headers, Bytes::new()).await?;
        if response.status != StatusCode::OK {
            return Err(Failure::Status(response.status));
        }
        Ok(Events { decoder: previous.resumed(), ..Events::new(response, Bytes::new()) })
    }

    async fn relay(&self, events: &mut Events, via: Option<i64>) -> Result<(), Failure> {
        while let Some(event) = events.next().await? {
            if event.is_message() {
                self.board.deliver(event.data.parse(), via);
            }
        }
        Ok(())
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(8);
        if let Some(session) = self.session.get() {
            headers.insert(header::SESSION_ID, session.clone());
        }
        if let Some(revision) = self.legacy_revision.get() {
            headers.insert(header::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        }
        headers
    }
}

/// Computed from the body that is sent, so they are right after any renaming.
fn modern_headers(request: &Request, revision: Revision, mut headers: HeaderMap) -> HeaderMap {
    headers.reserve(8);
    headers.insert(header::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
    headers.insert(header::METHOD, header::encode(request.method.name()));
    if let Some(subject) = request.method.subject_key().and_then(|key| request.params.str(key)) {
        headers.insert(header::NAME, header::encode(&subject));
    }
    headers
}

fn retry_delay(decoder: &SseDecoder) -> Duration {
    let asked = decoder.retry_millis().map_or(PATIENCE, Duration::from_millis);
    asked.clamp(Duration::from_millis(50), MAX_RETRY_DELAY)
}
