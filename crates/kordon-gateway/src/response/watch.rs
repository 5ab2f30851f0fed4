//! Compares each call with its identity's history, and carries out the response that a rule chose.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kordon_config::detection::Response;
use kordon_detect::{Anomaly, Class, Event, History};
use kordon_inspect::{inert, redact};
use kordon_labels::{Normal, Role, Target};
use kordon_policy::Principal;
use kordon_store::{Alert, Hold, HoldKind, Result};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::gateway::Core;
use crate::road::Entry;

/// The same alert is not raised again for this long.
const QUIET: Duration = Duration::from_secs(3600);
const MAX_RAISED: usize = 256;
const MAX_TARGETS: usize = 20;
const MAX_NAME: usize = 300;
/// Beyond this many, the histories that are not in use are dropped once they are saved.
const MAX_IDENTITIES: usize = 16_384;

#[derive(Debug, Default)]
pub(crate) struct Histories(Mutex<HashMap<String, Arc<Mutex<Watched>>>>);

#[derive(Debug, Default)]
pub(crate) struct Watched {
    pub history: History,
    raised: HashMap<String, Instant>,
}

/// One call under watch.
#[derive(Debug)]
pub(crate) struct Watch<'a> {
    entry: Entry<'a>,
    event: Event<'a>,
    watched: Arc<Mutex<Watched>>,
    learning: i64,
    findings: Vec<(Anomaly, Response)>,
}

impl Core {
    pub(crate) async fn watch<'a>(
        &self,
        entry: Entry<'a>,
        tool: &'a str,
        is_read: bool,
        targets: &[Target<'_>],
    ) -> Result<Watch<'a>> {
        let who = &entry.view.principal;
        let event = Event {
            time: Timestamp::now().as_second(),
            client: &who.client,
            server: entry.server,
            tool,
            changes_things: !is_read,
            targets: targets.iter().flat_map(sightings).take(MAX_TARGETS).collect(),
            arguments: entry.arguments.as_bytes(),
        };
        let known = self.histories.0.lock().get(&who.identity).cloned();
        let watched = match known {
            Some(watched) => watched,
            None => Box::pin(self.load_history(&who.identity)).await?,
        };
        let learning = self.settings().config.detection.learn.0.as_secs().cast_signed();
        let mut anomalies = watched.lock().history.inspect(&event, learning);
        if anomalies.iter().any(|anomaly| anomaly.signal.is_novelty()) {
            // Another process may know the value.
            Box::pin(self.load_history(&who.identity)).await?;
            anomalies = watched.lock().history.inspect(&event, learning);
        }
        let mut watch = Watch { entry, event, watched, learning, findings: Vec::new() };
        watch.add(self, anomalies);
        Ok(watch)
    }

    pub(crate) async fn save_histories(&self) -> Result<()> {
        let all: Vec<_> = self
            .histories
            .0
            .lock()
            .iter()
            .map(|(who, watched)| (who.clone(), watched.clone()))
            .collect();
        for (identity, watched) in all {
            let unsaved = watched.lock().history.take_unsaved();
            if let Some((totals, mut habits)) = unsaved {
                habits.retain(|habit| redact(&habit.name) == habit.name);
                self.store.extend_history(&identity, totals, &habits).await?;
            }
        }
        let mut all = self.histories.0.lock();
        if all.len() > MAX_IDENTITIES {
            all.retain(|_, watched| Arc::strong_count(watched) > 1);
        }
        Ok(())
    }

    async fn load_history(&self, identity: &str) -> Result<Arc<Mutex<Watched>>> {
        let (totals, habits) = self.store.history(identity).await?;
        let watched = self.histories.0.lock().entry(identity.into()).or_default().clone();
        watched.lock().history.merge(totals, habits);
        Ok(watched)
    }
}

impl Watch<'_> {
    /// The explanations of the anomalies whose response is `wanted`.
    pub(crate) fn explanations(
        &self,
        wanted: impl Fn(Response) -> bool,
    ) -> impl Iterator<Item = &str> {
        self.findings
            .iter()
            .filter(move |(_, response)| wanted(*response))
            .map(|(anomaly, _)| &*anomaly.explanation)
    }

    /// Returns the history, which is to hear of the result.
    pub(crate) fn note_allowed(&self, was_approved: bool) -> Arc<Mutex<Watched>> {
        let history = &mut self.watched.lock().history;
        if was_approved {
            history.forgive(self.event.client);
        }
        history.note_allowed(&self.event);
        self.watched.clone()
    }

    pub(crate) fn note_stopped(&mut self, core: &Core, is_question: bool) {
        let anomaly =
            self.watched.lock().history.note_stopped(&self.event, is_question, self.learning);
        self.add(core, anomaly);
    }

    pub(crate) fn is_quiet(&self) -> bool {
        self.findings.is_empty()
    }

    /// `call` is the id of the call's record.
    pub(crate) async fn respond(&self, core: &Core, call: &str) {
        for (anomaly, response) in &self.findings {
            if let Err(error) = self.respond_to(core, call, anomaly, *response).await {
                tracing::error!("cannot carry out the response `{response}`: {error}");
            }
        }
    }

    fn add(&mut self, core: &Core, anomalies: impl IntoIterator<Item = Anomaly>) {
        for anomaly in anomalies {
            let identity = &self.entry.view.principal.identity;
            let response = core.settings().config.detection.response(
                anomaly.signal,
                identity,
                self.entry.server,
            );
            let anomaly =
                Anomaly { explanation: inert(&redact(&anomaly.explanation)).into(), ..anomaly };
            if response != Response::Ignore
                && self.findings.iter().all(|(known, _)| *known != anomaly)
            {
                self.findings.push((anomaly, response));
            }
        }
    }

    async fn respond_to(
        &self,
        core: &Core,
        call: &str,
        anomaly: &Anomaly,
        response: Response,
    ) -> Result<()> {
        let Principal { identity, client, .. } = &*self.entry.view.principal;
        let session = format!("{identity}/{client}");
        let hold = |kind, name: &str| Hold {
            kind,
            name: name.into(),
            since: Timestamp::now(),
            by: "detection".into(),
            reason: anomaly.explanation.clone(),
            call: call.into(),
        };
        let is_newly_held = match response {
            Response::Suspend | Response::Revoke => {
                core.place(&hold(HoldKind::Session, &session)).await?
            }
            Response::Quarantine => core.place(&hold(HoldKind::Server, self.entry.server)).await?,
            _ => false,
        };
        if response >= Response::Suspend {
            // The hold takes over, and a readmitted session starts afresh.
            self.watched.lock().history.forgive(client);
        }
        if response == Response::Revoke {
            core.revoke_tokens(&session).await?;
        }
        if self.is_news(format!("{client} {}", anomaly.explanation)) || is_newly_held {
            let alert = Alert {
                call: call.into(),
                signal: anomaly.signal.to_string(),
                time: Timestamp::now(),
                session,
                server: self.entry.server.into(),
                explanation: anomaly.explanation.clone(),
                response: response.to_string(),
            };
            tracing::warn!(
                "alert for {}: {}; see `kordon audit show {call}`",
                inert(&alert.session),
                alert.explanation
            );
            core.store.raise(&alert).await?;
            core.tell("alert", &alert);
            core.metrics.get().inspect(|metrics| metrics.alerted(&alert.signal, &alert.response));
        }
        Ok(())
    }

    fn is_news(&self, key: String) -> bool {
        let raised = &mut self.watched.lock().raised;
        if raised.get(&key).is_some_and(|time| time.elapsed() < QUIET) {
            return false;
        }
        raised.retain(|_, time| time.elapsed() < QUIET);
        raised.len() < MAX_RAISED && raised.insert(key, Instant::now()).is_none()
    }
}

/// The habits that a target belongs to. Which file or record is read says little about a caller.
fn sightings(target: &Target<'_>) -> Vec<(Class, String)> {
    let all = match &target.value {
        Normal::Url(url) => vec![(Class::Host, url.endpoint().host.to_string())],
        Normal::Host(endpoint) => vec![(Class::Host, endpoint.host.to_string())],
        Normal::Recipient(to) => vec![(Class::Recipient, to.to_string())],
        Normal::Repository(name) => vec![(Class::Repository, name.path().into())],
        Normal::Path(path) if target.role == Role::OutputPath => Vec::from_iter(
            path.as_path().parent().map(|folder| (Class::Folder, folder.display().to_string())),
        ),
        Normal::Command(command) => command
            .invocations()
            .iter()
            .map(|run| (Class::Program, run.program.to_string()))
            .collect(),
        Normal::Sql(sql) => sql.tables().map(|table| (Class::Table, table.into())).collect(),
        _ => Vec::new(),
    };
    all.into_iter()
        .map(|(class, name)| (class, inert(&name).chars().take(MAX_NAME).collect()))
        .collect()
}
