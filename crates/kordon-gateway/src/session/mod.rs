//! One client: a stdio connection, a legacy HTTP session, or a single modern HTTP request.

mod calls;
mod exposure;
mod greeting;
mod lists;
mod outbox;
mod requester;
mod resolve;
mod subscriptions;
mod travel;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use http::HeaderMap;
use kordon_labels::LocalPath;
use kordon_policy::Principal;
use kordon_upstream::Asker;
use kordon_wire::{
    Json, LogLevel, Message, Method, Notification, Object, Reply, Request, Response, Revision,
    RpcError,
};
use parking_lot::Mutex;
use tokio::sync::oneshot;

pub(crate) use self::greeting::own_info;
pub(crate) use self::outbox::{Inbox, Outbox};
pub(crate) use self::requester::{Requester, is_logged, is_modern_request};
use crate::catalog::Kind;
use crate::disk::Disk;
use crate::fleet::{Audience, Fleet, Link, Listener};
use crate::road::Vetted;
use crate::{Gateway, Task};

const MAX_IN_FLIGHT: usize = 4096;
const ROOTS_WAIT: std::time::Duration = std::time::Duration::from_secs(2);

#[derive(Debug)]
pub struct Session {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) principal: Arc<Principal>,
    /// The one server that it is on, under that server's own names.
    pub(crate) server: Option<Arc<str>>,
    id: Asker,
    is_local: AtomicBool,
    legacy: OnceLock<Legacy>,
    traffic: Mutex<Traffic>,
}

/// What `initialize` sets up.
#[derive(Debug)]
struct Legacy {
    fleet: Arc<Fleet>,
    listener: Arc<Listener>,
    log_level: Mutex<Option<LogLevel>>,
    roots: Mutex<Option<Vec<LocalPath>>>,
}

#[derive(Debug, Default)]
struct Traffic {
    /// The client's requests, by their ids.
    requests: HashMap<Json, Vec<(u64, Task)>>,
    /// Our requests to a legacy client, by their ids.
    questions: HashMap<u64, oneshot::Sender<Reply>>,
}

fn next_number() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(1);
    LAST.fetch_add(1, Ordering::Relaxed)
}

impl Session {
    pub(crate) fn new(
        gateway: Arc<Gateway>,
        principal: Arc<Principal>,
        server: Option<Arc<str>>,
    ) -> Arc<Self> {
        let (is_local, legacy, traffic) = Default::default();
        Arc::new(Self {
            gateway,
            principal,
            server,
            id: Asker(next_number()),
            is_local,
            legacy,
            traffic,
        })
    }

    /// Makes one request as a modern client with no capabilities.
    pub fn request(self: &Arc<Self>, method: Method, params: Object) -> BoxFuture<'_, Reply> {
        Box::pin(async { Requester::local(self)?.answer(0.into(), method, params).await })
    }

    pub async fn input_schema(self: &Arc<Self>, tool: &str) -> Option<Json> {
        let (_, entry) = Requester::local(self).ok()?.resolve(Kind::Tools, tool).await.ok()?;
        entry.definition.get("inputSchema").cloned()
    }

    /// Takes a message from the client. Whatever it causes goes to `outbox`.
    pub(crate) fn accept(self: &Arc<Self>, message: Message, outbox: &Outbox) {
        match message {
            Message::Request(request) => self.begin(request, outbox.clone()),
            Message::Response(Response { id, reply }) => self.settle_question(&id, reply),
            Message::Notification(Notification { method: Method::Cancelled, params }) => {
                params.get("requestId").into_iter().for_each(|id| self.cancel(id));
            }
            Message::Notification(Notification { method: Method::RootsChanged, .. }) => {
                if let Some(legacy) = self.legacy.get() {
                    legacy.roots.lock().take();
                    legacy
                        .fleet
                        .links(self.server.as_deref())
                        .iter()
                        .for_each(|link| link.roots_changed());
                }
            }
            Message::Notification(_) => {}
        }
    }

    pub(crate) fn cancel(&self, id: &Json) {
        self.traffic.lock().requests.remove(id);
    }

    pub(crate) fn settle_question(&self, id: &Json, reply: Reply) {
        let number = id.as_i64().map(i64::unsigned_abs);
        if let Some(asker) = number.and_then(|number| self.traffic.lock().questions.remove(&number))
        {
            let _ = asker.send(reply);
        }
    }

    pub(crate) async fn answer(
        self: &Arc<Self>,
        request: Request,
        outbox: Outbox,
        headers: Option<HeaderMap>,
    ) -> Reply {
        if let Some(replica) = self.gateway.core.addressee(&request.params)
            && is_modern_request(&request.params)
            && let Some(reply) = Box::pin(self.hand_over(&replica, request.clone())).await
        {
            return reply;
        }
        let Request { id, method, params } = request;
        Requester::new(self, &method, &params, outbox, headers)?.answer(id, method, params).await
    }

    /// For generic callers, which would have the whole road compiled again.
    pub(crate) fn answer_boxed(
        self: &Arc<Self>,
        request: Request,
        outbox: Outbox,
    ) -> BoxFuture<'_, Reply> {
        Box::pin(self.answer(request, outbox, None))
    }

    /// Puts a server's request to a legacy client. Dropping the future withdraws it.
    pub(crate) async fn ask(&self, outbox: &Outbox, link: &Link, vetted: Vetted) -> Reply {
        let Vetted { method, mut params, mut receipt } = vetted;
        self.seal_related_task(link, &mut params);
        let reply = self.ask_client(outbox, method, params).await;
        receipt.replied(&reply);
        reply
    }

    /// The folders that a legacy client says it is working in. It is asked once, and again after a change.
    pub(crate) async fn roots(&self, outbox: &Outbox) -> Vec<LocalPath> {
        let Some(legacy) = self.legacy.get() else { return Vec::new() };
        if let Some(roots) = legacy.roots.lock().clone() {
            return roots;
        }
        let asked = self.ask_client(outbox, Method::ListRoots, Object::new());
        let answer = tokio::time::timeout(ROOTS_WAIT, asked)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default();
        let folder = |root: Json| {
            Disk::working_folder(
                &url::Url::parse(&root.get("uri")?.as_str()?).ok()?.to_file_path().ok()?,
            )
        };
        let roots = answer
            .get("roots")
            .into_iter()
            .flat_map(Json::items)
            .take(64)
            .filter_map(folder)
            .collect();
        legacy.roots.lock().insert(roots).clone()
    }

    /// Whether the client is the one that launched this process.
    pub(crate) fn is_local(&self) -> bool {
        self.is_local.load(Ordering::Relaxed)
    }

    pub(crate) fn set_local(&self) {
        self.is_local.store(true, Ordering::Relaxed);
    }

    pub(crate) fn requests_in_flight(&self) -> usize {
        self.traffic.lock().requests.len()
    }

    /// Cancels whatever is in flight.
    pub(crate) fn close(&self) {
        let traffic = std::mem::take(&mut *self.traffic.lock());
        drop(traffic);
    }

    pub(crate) fn has_own_servers(&self) -> bool {
        self.legacy.get().is_some_and(|legacy| legacy.fleet.audience.owner.is_some())
    }

    /// A legacy client that has set no level gets whatever the server sends.
    pub(crate) fn log_level(&self) -> Option<LogLevel> {
        self.legacy.get().map(|legacy| legacy.log_level.lock().unwrap_or(LogLevel::Debug))
    }

    /// The servers that [`Self::request`] uses.
    pub(crate) fn own_fleet(&self) -> Result<Arc<Fleet>, RpcError> {
        self.fleet_for(Revision::NEWEST, Json::EMPTY_OBJECT)
    }

    fn fleet_for(&self, revision: Revision, capabilities: Json) -> Result<Arc<Fleet>, RpcError> {
        let has_roots = !revision.is_modern() && capabilities.get("roots").is_some();
        // A holder's tasks share its servers.
        let without_task =
            |_| Arc::new(Principal { task: None, ..Principal::clone(&self.principal) });
        let principal =
            self.principal.task.as_ref().map_or_else(|| self.principal.clone(), without_task);
        let owner = has_roots.then_some(self.id);
        self.gateway.fleet(Audience { principal, revision, capabilities, owner })
    }

    fn begin(self: &Arc<Self>, request: Request, outbox: Outbox) {
        let (id, number, session) = (request.id.clone(), next_number(), self.clone());
        let mut traffic = self.traffic.lock();
        if traffic.requests.len() >= MAX_IN_FLIGHT {
            let error = RpcError::new(RpcError::UNAVAILABLE, "Too many requests are in flight");
            return outbox.send(Message::response(id, Err(error)));
        }
        traffic.requests.entry(id.clone()).or_default().push((
            number,
            Task::spawn(async move {
                let reply = session.answer(request, outbox.clone(), None).await;
                outbox.send(Message::response(id.clone(), reply));
                let requests = &mut session.traffic.lock().requests;
                if let Some(namesakes) = requests.get_mut(&id) {
                    namesakes.retain(|(other, _)| *other != number);
                    if namesakes.is_empty() {
                        requests.remove(&id);
                    }
                }
            }),
        ));
    }

    pub(crate) async fn ask_client(
        &self,
        outbox: &Outbox,
        method: Method,
        mut params: Object,
    ) -> Reply {
        struct Pending<'a>(&'a Session, &'a Outbox, u64);
        impl Drop for Pending<'_> {
            fn drop(&mut self) {
                if self.0.traffic.lock().questions.remove(&self.2).is_some() {
                    let params = Object::new().with("requestId", self.2.cast_signed());
                    self.1.offer(Message::notification(Method::Cancelled, params));
                }
            }
        }

        let (number, (asker, answer)) = (next_number(), oneshot::channel());
        if params.get("mode").is_some_and(|mode| mode.is("url")) {
            params.set_if_absent("elicitationId", number.to_string());
        }
        self.traffic.lock().questions.insert(number, asker);
        let _pending = Pending(self, outbox, number);
        outbox.send(Message::Request(Request { id: number.cast_signed().into(), method, params }));
        answer
            .await
            .unwrap_or_else(|_| Err(RpcError::new(RpcError::INTERNAL, "The client has gone")))
    }
}
