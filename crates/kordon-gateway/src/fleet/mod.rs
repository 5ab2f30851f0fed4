//! The running servers of one audience.

mod code;
mod confinement;
mod hub;
mod link;
mod listing;
mod offers;
mod pages;
mod tallies;
mod unavailable;
mod watch;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use kordon_policy::Principal;
use kordon_upstream::{Asker, Profile};
use kordon_wire::{Json, Object, Revision, meta};
use parking_lot::Mutex;

pub(crate) use self::hub::{Hub, Interest, Listener};
pub(crate) use self::link::{Link, Ready};
pub(crate) use self::unavailable::Unavailable;
pub(crate) use self::watch::{Topic, Watch};
use crate::gateway::Core;
use crate::settings::Server;

/// Clients that a server could not tell apart, and which may therefore share it. A legacy server
/// hears the client's revision and capabilities once, and shapes what it offers by them.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Audience {
    pub principal: Arc<Principal>,
    pub revision: Revision,
    pub capabilities: Json,
    /// Set for a session that has roots, since a server keeps those as its own state.
    pub owner: Option<Asker>,
}

#[derive(Debug)]
pub(crate) struct Fleet {
    pub audience: Audience,
    pub hub: Arc<Hub>,
    pub showcase: Mutex<Option<Arc<crate::offer::Showcase>>>,
    links: Mutex<Vec<Arc<Link>>>,
    last_used: Mutex<Instant>,
}

impl Fleet {
    /// Starts nothing: each server starts when a session first needs it.
    pub(crate) fn new(core: &Arc<Core>, audience: Audience) -> Self {
        let hub = Arc::new(Hub::new(core.clone(), audience.clone()));
        let link = |server: &Arc<Server>| Link::new(server.clone(), hub.clone());
        let links = Mutex::new(core.settings().servers().map(link).collect());
        Self { audience, hub, showcase: Mutex::default(), links, last_used: Instant::now().into() }
    }

    /// The servers of a session that is on `only` one, or on all.
    pub(crate) fn links(&self, only: Option<&str>) -> Vec<Arc<Link>> {
        let is_wanted = |link: &&Arc<Link>| only.is_none_or(|name| *link.server.name == *name);
        self.links.lock().iter().filter(is_wanted).cloned().collect()
    }

    pub(crate) fn find(&self, is_wanted: impl Fn(&Server) -> bool) -> Option<Arc<Link>> {
        self.links.lock().iter().find(|link| is_wanted(&link.server)).cloned()
    }

    pub(crate) fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub(crate) fn idle_for(&self) -> Duration {
        self.last_used.lock().elapsed()
    }

    pub(crate) async fn stop(&self) {
        join_all(self.links(None).iter().map(|link| link.stop())).await;
    }

    /// Follows a reload. A server keeps running unless the way to reach it has changed.
    pub(crate) fn reconcile(&self) {
        let mut old = self.links(None);
        let link = |server: &Arc<Server>| match old
            .iter()
            .position(|link| link.server.is_reached_like(server))
        {
            Some(index) => old.remove(index),
            None => Link::new(server.clone(), self.hub.clone()),
        };
        *self.links.lock() = self.hub.core.settings().servers().map(link).collect();
        self.hub.announce_lists();
        tokio::spawn(async move { join_all(old.iter().map(|link| link.stop())).await });
    }
}

impl Audience {
    pub(crate) fn offers(&self, capability: &str) -> bool {
        self.capabilities.get(capability).is_some_and(|value| value.is_object())
    }

    pub(crate) fn has_task_extension(&self) -> bool {
        self.capabilities.at(&["extensions", meta::TASKS_EXTENSION]).is_some()
    }

    /// The client as `server` is to see it: with only the capabilities that Kordon can police.
    fn profile(&self, server: &Server, info: Json) -> Profile {
        let mut shared = self.capabilities.to_object().unwrap_or_default();
        shared.retain(|name| {
            name != "tasks" && (name != "sampling" || server.config.sampling.is_granted())
        });
        shared.edit("extensions", |all| all.retain(|name| name == meta::UI_EXTENSION));

        let mut modern = shared.clone();
        // Kordon follows a modern server's tasks on behalf of a legacy client.
        if self.has_task_extension() || !self.revision.is_modern() {
            modern.edit("extensions", |all| all.set(meta::TASKS_EXTENSION, Object::new()));
        }
        let (legacy_capabilities, modern_capabilities) = (shared.into(), modern.into());
        Profile { revision: self.revision, info, legacy_capabilities, modern_capabilities }
    }
}
