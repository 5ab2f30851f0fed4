//! Subscriptions to a server, shared among clients and renewed when it restarts.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use kordon_upstream::{Event, Exchange, Outgoing};
use kordon_wire::{Json, Method, Object, RpcError};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::link::Ready;
use super::{Link, Unavailable};
use crate::Task;
use crate::catalog::Kind;
use crate::road::Cleared;

const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    Resource(String),
    Task(String),
}

/// The server is subscribed for as long as any client holds this.
#[derive(Debug)]
pub(crate) struct Watch {
    pub link: Arc<Link>,
    pub topic: Topic,
    _keeper: Task,
}

#[derive(Debug, Default)]
pub(super) struct Watches(Mutex<HashMap<Topic, Weak<Watch>>>);

impl Link {
    pub(crate) async fn watch(
        self: &Arc<Self>,
        topic: Topic,
        _: &Cleared,
    ) -> Result<Arc<Watch>, RpcError> {
        if let Some(watch) = self.watches.0.lock().get(&topic).and_then(Weak::upgrade) {
            return Ok(watch);
        }
        let ready = self.ready().await.map_err(|cause| self.error(&cause))?;
        let stream = self.subscribe(&ready, &topic).await?;
        let mut watches = self.watches.0.lock();
        let slot = watches.entry(topic.clone()).or_default();
        Ok(slot.upgrade().unwrap_or_else(|| {
            let keeper = Task::spawn(self.clone().keep_subscribed(ready, topic.clone(), stream));
            let watch = Arc::new(Watch { link: self.clone(), topic, _keeper: keeper });
            *slot = Arc::downgrade(&watch);
            watch
        }))
    }

    /// A modern server announces changes to its lists only on request.
    pub(super) async fn watch_lists(&self, ready: &Ready) -> Option<Task> {
        let mut filter = Object::new();
        for kind in [Kind::Tools, Kind::Prompts, Kind::Resources] {
            let capability = ready.greeting().capabilities.object(kind.capability());
            if ready.is_modern() && capability.get("listChanged").is_some_and(Json::is_true) {
                filter.set(format!("{}ListChanged", kind.capability()), true);
            }
        }
        if filter.is_empty() {
            return None;
        }
        let mut stream = listen(ready, filter.clone()).await.ok()?;
        let ready = ready.clone();
        Some(Task::spawn(async move {
            loop {
                let _ = stream.reply().await;
                sleep(PATIENCE).await;
                stream = ready.0.request(listen_request(filter.clone()));
            }
        }))
    }

    pub(crate) fn error(&self, cause: &Unavailable) -> RpcError {
        RpcError::new(
            RpcError::UNAVAILABLE,
            format_args!("{} is unavailable: {cause}", self.server.name),
        )
    }

    /// For a modern server, the subscription lasts as long as the exchange that is returned.
    async fn subscribe(&self, ready: &Ready, topic: &Topic) -> Result<Option<Exchange>, RpcError> {
        let filter = |key, value: &str| Object::new().with(key, Json::from_iter([value]));
        let outcome = match topic {
            Topic::Resource(uri) if ready.is_modern() => {
                listen(ready, filter("resourceSubscriptions", uri)).await.map(Some)
            }
            Topic::Task(id) => listen(ready, filter("taskIds", id)).await.map(Some),
            Topic::Resource(uri) => {
                let request = Outgoing::new(Method::Subscribe, Object::new().with("uri", &**uri));
                match ready.0.request(request).reply().await {
                    Ok(reply) => return reply.map(|_| None),
                    Err(failure) => Err(Err(failure.into())),
                }
            }
        };
        outcome.map_err(|refusal| refusal.unwrap_or_else(|cause| self.error(&cause)))
    }

    async fn keep_subscribed(
        self: Arc<Self>,
        mut ready: Ready,
        topic: Topic,
        mut stream: Option<Exchange>,
    ) {
        loop {
            match stream.take() {
                Some(stream) => drop(stream.reply().await),
                None => drop(ready.0.closed().await),
            }
            (ready, stream) = loop {
                if let Ok(ready) = self.ready().await
                    && let Ok(stream) = self.subscribe(&ready, &topic).await
                {
                    break (ready, stream);
                }
                sleep(PATIENCE).await;
            };
            // A server that ends each stream at once must not keep us spinning.
            sleep(PATIENCE / 20).await;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.link.watches.0.lock().remove(&self.topic);
        if let (Topic::Resource(uri), Some(ready)) = (&self.topic, self.link.if_ready())
            && !ready.is_modern()
        {
            let request = Outgoing::new(Method::Unsubscribe, Object::new().with("uri", &**uri));
            tokio::spawn(timeout(PATIENCE, ready.0.request(request).reply()));
        }
    }
}

fn listen_request(filter: Object) -> Outgoing {
    Outgoing::new(Method::Listen, Object::new().with("notifications", filter))
}

/// Opens a stream and waits a while for its acknowledgment. Fails with the server's own refusal,
/// or with why there was none.
async fn listen(ready: &Ready, filter: Object) -> Result<Exchange, Result<RpcError, Unavailable>> {
    let mut stream = ready.0.request(listen_request(filter));
    match timeout(PATIENCE, stream.next()).await {
        Ok(Ok(Event::Reply(Err(error)))) => Err(Ok(error)),
        Ok(Err(failure)) => Err(Err(failure.into())),
        _ => Ok(stream),
    }
}
