//! The sessions of legacy clients.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use http::{HeaderMap, HeaderValue, StatusCode};
use kordon_wire::{Message, Request, header};
use parking_lot::Mutex;

use super::Door;
use super::body::{Response, Stream, empty, json, refusal};
use crate::Session;
use crate::gateway::{IDLE_LIMIT, SPARE_FLEETS};
use crate::session::{Inbox, Outbox};

/// Most clients never end their sessions, so each identity keeps only its latest idle ones.
const SPARE_SESSIONS: usize = 4096;

#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<HeaderValue, Arc<Held>>>);

pub(super) struct Held {
    pub session: Arc<Session>,
    /// What belongs to no request waits here for a GET stream.
    unsolicited: Mutex<Arc<Mutex<Option<Inbox>>>>,
    last_used: Mutex<Instant>,
}

impl Sessions {
    pub(super) async fn open(
        &self,
        session: Arc<Session>,
        request: Request,
    ) -> Result<Response, Box<Response>> {
        self.evict_spares(&session);
        let (outbox, inbox) = Outbox::new();
        let id = request.id.clone();
        let reply = session.answer(request, outbox, None).await;
        let is_open = reply.is_ok();
        let mut response = json(StatusCode::OK, &Message::response(id, reply));
        if let (true, Ok(key)) =
            (is_open, HeaderValue::try_from(hex::encode(kordon_store::random::<16>())))
        {
            let unsolicited = Mutex::new(Arc::new(Mutex::new(Some(inbox))));
            let held = Held { session, unsolicited, last_used: Instant::now().into() };
            self.0.lock().insert(key.clone(), held.into());
            response.headers_mut().insert(header::SESSION_ID, key);
        }
        Ok(response)
    }

    /// A session id is no credential: it works only with the identity and the path that opened it.
    pub(super) fn find(
        &self,
        door: &Door,
        headers: &HeaderMap,
    ) -> Result<Arc<Held>, Box<Response>> {
        let missing = || {
            refusal(StatusCode::BAD_REQUEST, "Send `initialize` first, and then its Mcp-Session-Id")
        };
        let held = self.0.lock().get(headers.get(header::SESSION_ID).ok_or_else(missing)?).cloned();
        let is_theirs = |held: &Arc<Held>| {
            held.session.principal == door.principal
                && held.session.server.as_deref() == door.server.as_deref()
        };
        let held = held
            .filter(is_theirs)
            .ok_or_else(|| refusal(StatusCode::NOT_FOUND, "The session has ended"))?;
        *held.last_used.lock() = Instant::now();
        Ok(held)
    }

    pub(super) fn end(&self, door: &Door, headers: &HeaderMap) -> Result<(), Box<Response>> {
        self.find(door, headers)?;
        headers.get(header::SESSION_ID).and_then(|key| self.0.lock().remove(key));
        Ok(())
    }

    pub(super) fn expire(&self) {
        self.0
            .lock()
            .retain(|_, held| held.is_busy() || held.last_used.lock().elapsed() < IDLE_LIMIT);
    }

    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }

    fn evict_spares(&self, newcomer: &Session) {
        let mut sessions = self.0.lock();
        let is_spare =
            |held: &Held| held.session.principal == newcomer.principal && !held.is_busy();
        for (limit, has_own_servers) in [(SPARE_SESSIONS, false), (SPARE_FLEETS, true)] {
            let spares = || {
                sessions.iter().filter(|(_, held)| {
                    held.session.has_own_servers() == has_own_servers && is_spare(held)
                })
            };
            if spares().count() >= limit
                && let Some(oldest) = spares()
                    .min_by_key(|(_, held)| *held.last_used.lock())
                    .map(|(key, _)| key.clone())
            {
                sessions.remove(&oldest);
            }
        }
    }
}

impl Held {
    /// A legacy request goes on if its connection breaks; only a cancellation ends it.
    pub(super) async fn post(&self, message: Message) -> Response {
        let is_request = matches!(message, Message::Request(_));
        let (outbox, inbox) = Outbox::new();
        self.session.accept(message, &outbox);
        drop(outbox);
        if !is_request {
            return empty(StatusCode::ACCEPTED);
        }
        Stream::Request { work: None, inbox }.into_response(|_| StatusCode::OK).await
    }

    pub(super) fn stream(&self) -> Response {
        let mut current = self.unsolicited.lock();
        let inbox = current.lock().take();
        *current = Arc::new(Mutex::new(inbox));
        Stream::Session(current.clone()).into_events(None)
    }

    fn is_busy(&self) -> bool {
        Arc::strong_count(&self.unsolicited.lock()) > 1 || self.session.requests_in_flight() > 0
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.session.close();
    }
}
