//! Carries what servers say outside any call to the clients that should hear it.

use std::sync::{Arc, OnceLock, Weak};

use kordon_upstream::Unsolicited;
use kordon_wire::{Json, Message, Method, Notification, Object, RpcError, meta};
use parking_lot::Mutex;

use super::link::Ready;
use super::{Audience, Link, Topic, Watch};
use crate::Session;
use crate::catalog::uris::Owners;
use crate::gateway::Core;
use crate::session::Outbox;

const MAX_HELD_QUESTIONS: usize = 8;

#[derive(Debug)]
pub(crate) struct Hub {
    pub core: Arc<Core>,
    pub audience: Audience,
    pub owners: Mutex<Owners>,
    client_info: OnceLock<Json>,
    listeners: Mutex<Vec<Weak<Listener>>>,
}

/// A legacy session, or one `subscriptions/listen` request. It listens until it is dropped.
#[derive(Debug)]
pub(crate) struct Listener {
    pub session: Weak<Session>,
    pub outbox: Outbox,
    pub interest: Interest,
    /// Each with the name by which the client knows its topic.
    pub watches: Mutex<Vec<(String, Arc<Watch>)>>,
}

#[derive(Debug)]
pub(crate) enum Interest {
    Legacy,
    Modern { subscription: Json, lists: Vec<Method> },
}

impl Hub {
    pub(super) fn new(core: Arc<Core>, audience: Audience) -> Self {
        let (owners, client_info, listeners) = Default::default();
        Self { core, audience, owners, client_info, listeners }
    }

    /// Servers are told the name of the first client, as some adapt to it.
    pub(crate) fn introduce(&self, info: Option<&Json>) {
        if let Some(info) = info.filter(|info| self.client_info.get().is_none() && info.is_object())
        {
            let _ = self.client_info.set(info.clone());
        }
    }

    pub(super) fn client_info(&self) -> Json {
        self.client_info.get().cloned().unwrap_or_else(crate::session::own_info)
    }

    /// The roots of the one client, if it launched this process. A client over HTTP has no say in
    /// what a server may touch here.
    pub(super) async fn local_roots(&self) -> Vec<kordon_labels::LocalPath> {
        let listener = self
            .listeners
            .lock()
            .iter()
            .find_map(Weak::upgrade)
            .filter(|_| self.audience.owner.is_some());
        match listener
            .and_then(|listener| Some((listener.session.upgrade()?, listener.outbox.clone())))
        {
            Some((session, outbox)) if session.is_local() => session.roots(&outbox).await,
            _ => Vec::new(),
        }
    }

    pub(crate) fn add(&self, listener: &Arc<Listener>) {
        let mut listeners = self.listeners.lock();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Arc::downgrade(listener));
    }

    pub(super) fn receive(self: &Arc<Self>, link: &Arc<Link>, ready: &Ready, message: Unsolicited) {
        match message {
            Unsolicited::Notification(Notification { method: Method::Cancelled, params }) => {
                let mut held = link.held.lock();
                let withdrawn = held.extract_if(.., |q| Some(q.id()) == params.get("requestId"));
                // A server that tired of waiting for its roots would do without them for good.
                if withdrawn.count() > 0 {
                    ready.0.notify(Method::RootsChanged, Object::new());
                }
            }
            Unsolicited::Notification(Notification { method, params }) => {
                link.shelves.invalidate(|kind| kind.change_notice() == method);
                self.announce(link, method, params);
            }
            Unsolicited::Request(request) if request.method == Method::Ping => {
                ready.0.question(request).answer(Ok(Object::new()));
            }
            Unsolicited::Request(request) => self.ask(link, ready.0.question(request)),
            Unsolicited::Ambiguous(request) => ready.0.question(request).answer(Err(ambiguous())),
            Unsolicited::Malformed(request) => ready.0.refuse(request),
        }
    }

    /// Tells every listener that any list may have changed.
    pub(super) fn announce_lists(&self) {
        let listeners: Vec<_> = self.listeners.lock().iter().filter_map(Weak::upgrade).collect();
        for method in [Method::ToolsChanged, Method::PromptsChanged, Method::ResourcesChanged] {
            listeners
                .iter()
                .filter(|listener| listener.wants(&method))
                .for_each(|l| l.tell(method.clone(), Object::new()));
        }
    }

    pub(super) fn announce(&self, link: &Link, method: Method, mut params: Object) {
        self.core.mask(&link.server.name, &mut params);
        for (listener, session) in self.listeners_of(link) {
            if let Some(params) = self.addressed(&listener, &session, link, &method, params.clone())
            {
                listener.tell(method.clone(), params);
            }
        }
    }

    /// The notification as this listener is to get it, if at all.
    fn addressed(
        &self,
        listener: &Listener,
        session: &Session,
        link: &Link,
        method: &Method,
        mut params: Object,
    ) -> Option<Object> {
        params.edit(meta::KEY, |meta| meta.remove(meta::SUBSCRIPTION_ID));
        match (method, &listener.interest) {
            (Method::ResourceUpdated, _) => {
                let uri = params.str("uri")?.into_owned();
                // An update may be about a part of what was subscribed to.
                let is_part = |topic: &Topic| matches!(topic, Topic::Resource(whole) if uri.starts_with(whole));
                listener.name_of(link, is_part)?;
                let exact = listener.name_of(link, |topic| *topic == Topic::Resource(uri.clone()));
                params.set("uri", exact.unwrap_or_else(|| session.expose_uri(self, link, &uri)));
            }
            (Method::TaskChanged, _) => {
                let topic = Topic::Task(params.str("taskId")?.into());
                listener.name_of(link, |watched| *watched == topic)?;
                // The notice may hold a result or questions, and those take the road: by `tasks/get`.
                params.retain(|key| !matches!(key, "result" | "inputRequests"));
                session.seal_tasks(link, &mut params);
            }
            (_, Interest::Modern { .. }) => listener.wants(method).then_some(())?,
            (Method::ToolsChanged | Method::PromptsChanged | Method::ResourcesChanged, _) => {}
            (Method::ElicitationComplete, _) => {}
            (Method::Log, _) => {
                crate::session::is_logged(&params, session.log_level()).then_some(())?
            }
            (Method::TaskStatus, _) => session.seal_tasks(link, &mut params),
            (Method::Progress, _) => {
                let token = session.own_progress_token(&params)?;
                params.set(meta::PROGRESS_TOKEN, token);
                session.seal_related_task(link, &mut params);
            }
            _ => return None,
        }
        Some(params)
    }

    fn ask(self: &Arc<Self>, link: &Arc<Link>, question: kordon_upstream::Question) {
        if self.audience.revision.is_modern() {
            let mut held = link.held.lock();
            let can_wait = question.method == Method::ListRoots && self.audience.offers("roots");
            if can_wait && held.len() < MAX_HELD_QUESTIONS {
                return held.push(question);
            }
            let error = RpcError::method_not_found(&question.method);
            return question.answer(Err(error));
        }
        let Ok([(listener, session)]) = <[_; 1]>::try_from(self.listeners_of(link)) else {
            return question.answer(Err(ambiguous()));
        };
        let (hub, link, outbox) = (self.clone(), link.clone(), listener.outbox.clone());
        tokio::spawn(async move {
            let answer = match hub.vet_question(&link, &question.method, &question.params, None) {
                Ok(vetted) => link.put(&session, &outbox, vetted).await,
                Err(refusal) => Err(refusal.into_error()),
            };
            question.answer(answer);
        });
    }

    fn listeners_of(&self, link: &Link) -> Vec<(Arc<Listener>, Arc<Session>)> {
        let listeners: Vec<_> = self.listeners.lock().iter().filter_map(Weak::upgrade).collect();
        let with_session = |listener: Arc<Listener>| {
            let session = listener.session.upgrade()?;
            session
                .server
                .as_ref()
                .is_none_or(|name| *name == link.server.name)
                .then_some((listener, session))
        };
        listeners.into_iter().filter_map(with_session).collect()
    }
}

impl Listener {
    pub(crate) fn new(session: &Arc<Session>, outbox: Outbox, interest: Interest) -> Arc<Self> {
        Arc::new(Self {
            session: Arc::downgrade(session),
            outbox,
            interest,
            watches: Mutex::default(),
        })
    }

    fn wants(&self, list_change: &Method) -> bool {
        match &self.interest {
            Interest::Legacy => true,
            Interest::Modern { lists, .. } => lists.contains(list_change),
        }
    }

    fn tell(&self, method: Method, mut params: Object) {
        if let Interest::Modern { subscription, .. } = &self.interest {
            params.edit(meta::KEY, |meta| meta.set(meta::SUBSCRIPTION_ID, subscription.clone()));
        }
        self.outbox.offer(Message::notification(method, params));
    }

    fn name_of(&self, link: &Link, matches: impl Fn(&Topic) -> bool) -> Option<String> {
        let is_it = |watch: &Watch| std::ptr::eq(&*watch.link, link) && matches(&watch.topic);
        self.watches.lock().iter().find(|(_, watch)| is_it(watch)).map(|(name, _)| name.clone())
    }
}

fn ambiguous() -> RpcError {
    RpcError::new(RpcError::STOPPED, "Kordon cannot tell which client this request is for")
}
