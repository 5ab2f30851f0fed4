//! What all of a process's sessions share.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use kordon_config::{Config, ConfigError};
use kordon_policy::{Principal, RuleFile};
use kordon_store::Store;
use kordon_store::audit::Journal;
use kordon_telemetry::{Metrics, Traces};
use kordon_wire::{Object, RpcError};
use parking_lot::Mutex;

use crate::fleet::{Audience, Fleet};
use crate::flight::Parked;
use crate::masking::Masker;
use crate::memory::Memory;
use crate::response::{Histories, Holds, Webhooks, keep_looking_for_holds};
use crate::seal::Sealer;
use crate::settings::{Settings, keep_reloading};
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
    fleets: Mutex<HashMap<Arc<Principal>, Vec<Arc<Fleet>>>>,
    _upkeep: [Task; 3],
}

/// What the road needs.
#[derive(Debug)]
pub(crate) struct Core {
    pub store: Store,
    pub journal: Journal,
    pub sealer: Sealer,
    pub memory: Memory,
    pub holds: Holds,
    pub histories: Histories,
    pub webhooks: Webhooks,
    pub metrics: OnceLock<Metrics>,
    pub traces: OnceLock<Traces>,
    /// Where it listens, if it serves many users.
    pub address: OnceLock<String>,
    /// Tells this process from the others that share its database.
    pub replica: String,
    settings: Mutex<Arc<Settings>>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("no server is called {name:?}{}", hint.as_ref().map(|hint| format!("; did you mean {hint:?}?")).unwrap_or_default())]
    UnknownServer { name: String, hint: Option<String> },
}

impl Gateway {
    pub fn new(config: Config, store: Store) -> Result<Arc<Self>, StartError> {
        let journal = Journal::new(store.clone(), config.audit.rotate_bytes);
        let sealer = Sealer::new(store.keys());
        let settings = Settings::new(config, store.paths())?;
        let (files, settings) = (settings.files.clone(), Mutex::new(settings.into()));
        let (memory, replica) = (Memory::new(store.clone()), crate::errands::replica_name());
        let (holds, histories, webhooks, metrics, traces) = Default::default();
        let core = Arc::new(Core {
            store,
            journal,
            sealer,
            memory,
            holds,
            histories,
            webhooks,
            metrics,
            traces,
            address: OnceLock::new(),
            replica,
            settings,
        });
        Ok(Arc::new_cyclic(|gateway| Self {
            core,
            parked: Parked::default(),
            fleets: Mutex::default(),
            _upkeep: [
                Task::spawn(crate::upkeep::keep_up(gateway.clone())),
                Task::spawn(keep_looking_for_holds(gateway.clone())),
                Task::spawn(keep_reloading(gateway.clone(), files)),
            ],
        }))
    }

    /// Opens a session on all servers, or on one under its own names.
    pub fn session(
        self: &Arc<Self>,
        principal: Arc<Principal>,
        server: Option<&str>,
    ) -> Result<Arc<Session>, StartError> {
        let settings = self.core.settings();
        let find = |name| settings.find(name).map(|guard| guard.server.name.clone());
        Ok(Session::new(self.clone(), principal, server.map(find).transpose()?))
    }

    /// Starts what the configuration asks for.
    pub fn start_telemetry(&self) -> Result<(), String> {
        let telemetry = &self.core.settings().config.telemetry;
        if telemetry.listen.is_some() {
            self.core.metrics.get_or_init(Metrics::default);
        }
        if let Some(collector) = &telemetry.traces {
            let traces = Traces::new(collector).map_err(|error| error.to_string())?;
            self.core.traces.get_or_init(|| traces);
        }
        Ok(())
    }

    /// Ends every server and closes the journal.
    pub async fn shut_down(&self) {
        self.parked.clear();
        let fleets = std::mem::take(&mut *self.fleets.lock());
        join_all(fleets.values().flatten().map(|fleet| fleet.stop())).await;
        // Calls that were in flight record their outcomes first.
        tokio::task::yield_now().await;
        if let Err(error) = self.core.save_histories().await {
            tracing::warn!("cannot save what was learned of callers' habits: {error}");
        }
        self.core.webhooks.finish().await;
        if let Err(error) = self.core.journal.close().await {
            tracing::error!("cannot close the audit journal: {error}");
        }
        self.core.traces.get().inspect(|traces| traces.finish());
    }

    pub fn store(&self) -> &Store {
        &self.core.store
    }

    /// The rules in force, the user's own first.
    pub fn rule_files(&self) -> Vec<RuleFile> {
        self.core.settings().policy.files().to_vec()
    }

    pub fn config(&self) -> Config {
        self.core.settings().config.clone()
    }

    pub(crate) fn apply(&self, settings: Settings) {
        *self.core.settings.lock() = settings.into();
        let fleets: Vec<_> = self.fleets.lock().values().flatten().cloned().collect();
        fleets.iter().for_each(|fleet| fleet.reconcile());
    }

    pub(crate) fn fleet(&self, audience: Audience) -> Result<Arc<Fleet>, RpcError> {
        let mut all = self.fleets.lock();
        let fleets = all.entry(audience.principal.clone()).or_default();
        if let Some(fleet) = fleets.iter().find(|fleet| fleet.audience == audience) {
            return Ok(fleet.clone());
        }
        stop_unneeded(fleets);
        if fleets.len() >= MAX_FLEETS {
            return Err(RpcError::new(RpcError::UNAVAILABLE, "Too many sessions are open"));
        }
        let fleet = Arc::new(Fleet::new(&self.core, audience));
        fleets.push(fleet.clone());
        Ok(fleet)
    }

    /// Stops the servers that nobody needs any more.
    pub(crate) fn sweep(&self) {
        self.fleets.lock().retain(|_, fleets| {
            stop_unneeded(fleets);
            !fleets.is_empty()
        });
    }
}

/// `fleets` are one caller's.
fn stop_unneeded(fleets: &mut Vec<Arc<Fleet>>) {
    fleets.sort_by_cached_key(|fleet| fleet.idle_for());
    let mut spares = 0..SPARE_FLEETS;
    let is_unneeded = |fleet: &mut Arc<Fleet>| {
        let is_reusable = fleet.audience.owner.is_none() && fleet.idle_for() < IDLE_LIMIT;
        Arc::strong_count(fleet) == 1 && !(is_reusable && spares.next().is_some())
    };
    for fleet in fleets.extract_if(.., is_unneeded) {
        tokio::spawn(async move { fleet.stop().await });
    }
}

impl Core {
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.lock().clone()
    }

    /// The address under which its many users reach it.
    pub(crate) fn base_url(&self) -> Option<String> {
        let address = self.address.get()?;
        Some(self.settings().config.serve.base().unwrap_or(address).into())
    }

    /// Masks what a server says outside its reply.
    pub(crate) fn mask(&self, server: &str, message: &mut Object) {
        if let Some(guard) = self.settings().guard(server) {
            Masker { guard, memory: &self.memory }.clean(message, |_| {});
        }
    }
}
