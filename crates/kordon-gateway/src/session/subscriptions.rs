//! A client's subscriptions, in either era.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use kordon_wire::{Json, Message, Method, Object, Reply, RpcError, meta};

use super::Requester;
use super::calls::required;
use crate::catalog::Kind;
use crate::fleet::{Interest, Listener, Topic, Watch};
use crate::road::Call;

const MAX_WATCHES: usize = 4096;

impl Requester {
    pub(super) async fn subscribe(&self, params: Object) -> Reply {
        let uri = required(&params, "uri")?;
        let watch = self
            .watch(self.resource_call(Method::Subscribe, params).await?, Topic::Resource)
            .await?;
        if let Some(legacy) = self.session.legacy.get() {
            let mut watches = legacy.listener.watches.lock();
            watches.retain(|(other, _)| *other != uri);
            if watches.len() == MAX_WATCHES {
                return Err(RpcError::invalid_params("Too many subscriptions"));
            }
            watches.push((uri, watch));
        }
        Ok(Object::new())
    }

    pub(super) fn unsubscribe(&self, params: &Object) -> Reply {
        let uri = required(params, "uri")?;
        if let Some(legacy) = self.session.legacy.get() {
            legacy.listener.watches.lock().retain(|(other, _)| *other != uri);
        }
        Ok(Object::new())
    }

    /// Runs until the client cancels it.
    pub(super) async fn listen(&self, id: Json, params: &Object) -> Reply {
        let wanted = params.object("notifications");
        let (mut granted, mut lists) = (Object::new(), Vec::new());
        for kind in [Kind::Tools, Kind::Prompts, Kind::Resources] {
            let key = format!("{}ListChanged", kind.capability());
            if wanted.get(&key).is_some_and(Json::is_true) {
                granted.set(key, true);
                lists.push(kind.change_notice());
            }
        }
        let mut watches = Vec::new();
        for key in ["resourceSubscriptions", "taskIds"] {
            let Some(names) = wanted.get(key) else { continue };
            let started =
                join_all(names.items().take(MAX_WATCHES).map(|name| self.watch_named(key, name)))
                    .await;
            let started: Vec<_> = started.into_iter().flatten().collect();
            granted.set(key, started.iter().map(|(name, _)| name.as_str()).collect::<Json>());
            watches.extend(started);
        }
        // A change just after the acknowledgment must find the servers being listened to.
        let links = self.links();
        let _ = tokio::time::timeout(
            Duration::from_millis(400),
            join_all(links.iter().map(|l| l.ready())),
        )
        .await;

        let tag =
            Object::new().with(meta::KEY, Object::new().with(meta::SUBSCRIPTION_ID, id.clone()));
        self.outbox.send(Message::notification(
            Method::Acknowledged,
            tag.clone().with("notifications", granted),
        ));
        let listener = Listener::new(
            &self.session,
            self.outbox.clone(),
            Interest::Modern { subscription: id, lists },
        );
        *listener.watches.lock() = watches;
        self.fleet.hub.add(&listener);
        self.outbox.closed().await;
        Ok(tag)
    }

    async fn watch_named(&self, key: &str, name: Json) -> Option<(String, Arc<Watch>)> {
        let watch = if key == "taskIds" {
            let call = self.task_call(Method::Listen, Object::new().with("taskId", name.clone()));
            self.watch(call.ok()?, Topic::Task).await
        } else {
            let call =
                self.resource_call(Method::Listen, Object::new().with("uri", name.clone())).await;
            self.watch(call.ok()?, Topic::Resource).await
        };
        Some((name.as_str()?.into(), watch.ok()?))
    }

    async fn watch(&self, call: Call, topic: fn(String) -> Topic) -> Result<Arc<Watch>, RpcError> {
        let (link, topic) = (call.link.clone(), topic(call.name.to_string()));
        let view = self.core().memory.view(&self.session.principal).await;
        let view = view.map_err(|error| self.without_state(&call, &error))?;
        let mut cleared =
            self.clear(&view, call, false).await.map_err(|stopped| stopped.refusal.into_error())?;
        let watch = link.watch(topic, &cleared).await;
        cleared.receipt.replied(&watch.as_ref().map(|_| Object::new()).map_err(Clone::clone));
        watch
    }
}
