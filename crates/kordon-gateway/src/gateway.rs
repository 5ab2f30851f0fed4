//! What all of a process's sessions share.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use kordon_config::{Config, closest};
use kordon_policy::{PolicyError, Principal};
use kordon_store::Store;
use kordon_store::audit::Journal;
use kordon_wire::RpcError;
use parking_lot::Mutex;

use crate::fleet::{Audience, Fleet};
use crate::flight::Parked;
use crate::seal::Sealer;
use crate::settings::Settings;
use crate::{Session, Task};

/// Servers that no client has used for this long are stopped.
pub(crate) const IDLE_LIMIT: Duration = Duration::from_secs(30 * 60);
/// How many sets of servers are kept for one identity without being in use, and how many in all.
pub(crate) const SPARE_FLEETS: usize = 16;
const MAX_FLEETS: usize = 128;

#[derive(Debug)]
pub struct Gateway {
    pub(crate) core: Arc<Core>,
    pub(crate) parked: Parked,
    fleets: Mutex<HashMap<Audience, Arc<Fleet>>>,
    _sweeper: Task,
}

/// What the road needs.
#[derive(Debug)]
pub(crate) struct Core {
    pub store: Store,
    pub journal: Journal,
    pub sealer: Sealer,
    settings: Arc<Settings>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error("no server is called {name:?}{}", hint.as_ref().map(|hint| format!("; did you mean {hint:?}?")).unwrap_or_default())]
    UnknownServer { name: String, hint: Option<String> },
}

impl Gateway {
    pub fn new(config: Config, store: Store) -> Result<Arc<Self>, StartError> {
        let journal = Journal::new(store.clone(), config.audit.rotate_bytes);
        let sealer = Sealer::new(store.keys());
        let core =
            Arc::new(Core { store, journal, sealer, settings: Settings::new(config)?.into() });
        Ok(Arc::new_cyclic(|gateway| Self {
            core,
            parked: Parked::default(),
            fleets: Mutex::default(),
            _sweeper: Task::spawn(keep_sweeping(gateway.clone())),
        }))
    }

    /// Opens a session on all servers, or on one under its own names.
    pub fn session(
        self: &Arc<Self>,
        principal: Arc<Principal>,
        server: Option<&str>,
    ) -> Result<Arc<Session>, StartError> {
        let settings = self.core.settings();
        let find = |name: &str| {
            settings.server(name).map(|server| server.name.clone()).ok_or_else(|| {
                let hint = closest(name, settings.servers.iter().map(|server| &*server.name));
                StartError::UnknownServer { name: name.into(), hint: hint.map(Into::into) }
            })
        };
        Ok(Session::new(self.clone(), principal, server.map(find).transpose()?))
    }

    /// Ends every server and closes the journal.
    pub async fn shut_down(&self) {
        self.parked.clear();
        let fleets = std::mem::take(&mut *self.fleets.lock());
        join_all(fleets.values().map(|fleet| fleet.stop())).await;
        // Calls that were in flight record their outcomes first.
        tokio::task::yield_now().await;
        if let Err(error) = self.core.journal.close().await {
            tracing::error!("cannot close the audit journal: {error}");
        }
    }

    pub(crate) fn fleet(&self, audience: Audience) -> Result<Arc<Fleet>, RpcError> {
        if let Some(fleet) = self.fleets.lock().get(&audience) {
            return Ok(fleet.clone());
        }
        self.sweep();
        let mut fleets = self.fleets.lock();
        let is_same_caller = |other: &&Audience| other.principal == audience.principal;
        if fleets.keys().filter(is_same_caller).count() >= MAX_FLEETS {
            return Err(RpcError::new(RpcError::UNAVAILABLE, "Too many sessions are open"));
        }
        let fleet = Arc::new(Fleet::new(&self.core, audience.clone()));
        Ok(fleets.entry(audience).or_insert(fleet).clone())
    }

    /// Stops the servers that nobody needs any more.
    pub(crate) fn sweep(&self) {
        let mut fleets = self.fleets.lock();
        let mut unused: Vec<_> =
            fleets.values().filter(|f| Arc::strong_count(f) == 1).cloned().collect();
        unused.sort_by_key(|fleet| fleet.idle_for());
        let mut spares = HashMap::<_, usize>::new();
        for fleet in unused {
            let spare = spares.entry(fleet.audience.principal.clone()).or_default();
            if fleet.audience.owner.is_none()
                && fleet.idle_for() < IDLE_LIMIT
                && *spare < SPARE_FLEETS
            {
                *spare += 1;
            } else {
                fleets.remove(&fleet.audience);
                tokio::spawn(async move { fleet.stop().await });
            }
        }
    }
}

impl Core {
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.clone()
    }
}

async fn keep_sweeping(gateway: Weak<Gateway>) {
    loop {
        tokio::time::sleep(Duration::from_secs(10)).await;
        let Some(gateway) = gateway.upgrade() else { return };
        gateway.parked.expire();
        gateway.sweep();
    }
}
