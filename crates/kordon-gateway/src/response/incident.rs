//! Tells a recorded call as a chain, from the result that named its target to its verdict.

use std::sync::Arc;

use jiff::Timestamp;
use kordon_labels::Effect;
use kordon_policy::{Concern, Outcome, Principal};
use kordon_store::audit::CallId;
use kordon_store::{Alert, Result, Store};
use kordon_wire::{Json, Object};
use serde::{Deserialize, Serialize};

use crate::Recall;

/// How many calls before the last a chain shows, besides the sources.
const LEAD_UP: usize = 12;

/// A call as the audit log has it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recorded {
    pub id: String,
    pub time: Timestamp,
    pub identity: String,
    pub client: String,
    pub groups: Vec<String>,
    pub scopes: Vec<String>,
    pub agent: String,
    pub method: String,
    pub server: String,
    pub tool: String,
    #[serde(skip_deserializing)]
    pub arguments: Option<Json>,
    pub effect: Option<Effect>,
    pub targets: Vec<String>,
    pub verdict: Option<Outcome>,
    pub rule: String,
    pub reason: String,
    pub vouched: Vec<String>,
    pub concerns: Vec<Concern>,
    pub origins: Vec<Origin>,
    /// What inspecting its result found.
    pub detail: String,
    #[serde(skip_serializing)]
    after: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    pub value: String,
    /// Such as `call 3f9a2c1b7d04-41, mail__read_message`.
    pub first_seen: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Incident {
    /// The calls that led up to it, oldest first. The chain starts at a source, if one was traced.
    pub before: Vec<Recorded>,
    pub call: Recorded,
    pub alerts: Vec<Alert>,
}

impl Recorded {
    pub fn of(record: &Object) -> Self {
        let call: Self = serde_json::from_str(record.to_json().text()).unwrap_or_default();
        Self { arguments: record.get("arguments").cloned(), ..call }
    }

    pub async fn find(store: &Store, id: &str) -> Result<Option<Self>> {
        let Ok(id) = id.parse::<CallId>() else { return Ok(None) };
        Ok(store.call(id).await?.as_ref().map(Self::of))
    }

    pub fn caller(&self) -> Arc<Principal> {
        let Self { identity, client, groups, scopes, agent, .. } = self.clone();
        Arc::new(Principal { identity, client, groups, scopes, agent, task: None })
    }

    /// What its session remembered at the time.
    pub fn recall(&self) -> Recall {
        let concerns = self.concerns.iter().copied().collect();
        Recall::Recorded { effect: self.effect, vouched: self.vouched.clone(), concerns }
    }

    pub fn arguments(&self) -> Json {
        self.arguments.clone().unwrap_or(Json::EMPTY_OBJECT)
    }
}

impl Origin {
    /// The id of the call. A host's own tool leaves none.
    pub fn call(&self) -> Option<&str> {
        Some(self.first_seen.strip_prefix("call ")?.split_once(',')?.0)
    }
}

impl Incident {
    pub async fn find(store: &Store, id: &str) -> Result<Option<Self>> {
        store.index_audit().await?;
        let Some(call) = Recorded::find(store, id).await? else { return Ok(None) };
        let mut before = Vec::<Recorded>::new();
        for source in call.origins.iter().filter_map(Origin::call) {
            if before.iter().all(|known| known.id != source) {
                before.extend(Recorded::find(store, source).await?);
            }
        }
        let start = before.iter().map(|source| source.time).min().unwrap_or_default();
        let mut previous = call.after.clone();
        for _ in 0..LEAD_UP {
            let Some(step) =
                Recorded::find(store, &previous).await?.filter(|step| step.time > start)
            else {
                break;
            };
            previous = step.after.clone();
            before.push(step);
        }
        before.sort_by_key(|step| step.time);
        before.dedup_by(|a, b| a.id == b.id);
        let alerts = store.alerts_of(&call.id).await?;
        Ok(Some(Self { before, call, alerts }))
    }

    /// Whether the call was stopped, or raised an alert.
    pub fn is_notable(&self) -> bool {
        self.call.verdict != Some(Outcome::Allow) || !self.alerts.is_empty()
    }

    /// The targets of the call that first appeared in the result of `step`.
    pub fn named_by(&self, step: &Recorded) -> Vec<&str> {
        let origins = self.call.origins.iter().filter(|origin| origin.call() == Some(&step.id));
        origins.map(|origin| &*origin.value).collect()
    }
}
