//! Notices calls that do not fit an identity's history. It does no I/O and reads no clock.

mod habits;
mod pace;
mod streaks;

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use habits::Habits;
pub use habits::{Class, Habit, WINDOW};
use pace::Pace;
use streaks::Streaks;

const MAX_CLIENTS: usize = 64;

/// What can be unusual about a call.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Signal {
    NewTool,
    NewSequence,
    NewTarget,
    NewHost,
    Rate,
    Volume,
    Refusals,
    Loop,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Anomaly {
    pub signal: Signal,
    /// The same for as long as the anomaly lasts, so that it is reported and approved as one.
    pub explanation: String,
}

#[derive(Debug, Clone)]
pub struct Event<'a> {
    /// Seconds since 1970.
    pub time: i64,
    pub client: &'a str,
    pub server: &'a str,
    pub tool: &'a str,
    pub changes_things: bool,
    pub targets: Vec<(Class, String)>,
    pub arguments: &'a [u8],
}

/// The sums of a history.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    /// The time of the first call.
    pub since: i64,
    pub calls: i64,
    /// In the busiest minute.
    pub peak_calls: i64,
    pub peak_bytes: i64,
}

/// What one identity has done. Only calls that went ahead become part of it, so that repeating a
/// stopped call does not make it usual.
#[derive(Debug, Default)]
pub struct History {
    totals: Totals,
    unsaved_calls: i64,
    habits: Habits,
    pace: Pace,
    clients: HashMap<String, Streaks>,
}

impl Signal {
    /// Whether it is about something that is seen for the first time.
    pub fn is_novelty(self) -> bool {
        matches!(self, Self::NewTool | Self::NewSequence | Self::NewTarget | Self::NewHost)
    }
}

impl History {
    /// Takes up what all processes have saved.
    pub fn merge(&mut self, totals: Totals, habits: Vec<Habit>) {
        self.totals = Totals {
            since: if totals.calls > 0 { totals.since } else { self.totals.since },
            calls: totals.calls + self.unsaved_calls,
            peak_calls: totals.peak_calls.max(self.totals.peak_calls),
            peak_bytes: totals.peak_bytes.max(self.totals.peak_bytes),
        };
        habits.into_iter().for_each(|habit| _ = self.habits.insert(habit));
    }

    /// What was learned since this was last asked. `calls` counts only the new ones.
    pub fn take_unsaved(&mut self) -> Option<(Totals, Vec<Habit>)> {
        let calls = std::mem::take(&mut self.unsaved_calls);
        let Totals { peak_calls, peak_bytes, .. } = self.pace.added_to(self.totals);
        let totals = Totals { calls, peak_calls, peak_bytes, ..self.totals };
        (calls > 0).then(|| (totals, self.habits.take_unsaved()))
    }

    /// Nothing is compared with a history that is younger than `learning` seconds.
    pub fn inspect(&mut self, event: &Event<'_>, learning: i64) -> Vec<Anomaly> {
        self.pace.advance(event.time, &mut self.totals);
        let streaks = self.clients.get(event.client);
        let mut anomalies = streaks.map(|streaks| streaks.inspect(event)).unwrap_or_default();
        if self.is_mature(event.time, learning) {
            anomalies.extend(self.habits.inspect(self.novelties(event)));
            anomalies.extend(self.pace.inspect(event.arguments.len(), self.totals));
        }
        anomalies
    }

    pub fn note_allowed(&mut self, event: &Event<'_>) {
        if self.totals.calls == 0 {
            self.totals.since = event.time;
        }
        self.novelties(event).into_iter().for_each(|habit| self.habits.learn(habit));
        (self.totals.calls, self.unsaved_calls) = (self.totals.calls + 1, self.unsaved_calls + 1);
        self.pace.add(1, event.arguments.len());
        self.streaks(event.client).note_allowed(event);
    }

    pub fn note_result(&mut self, bytes: usize) {
        self.pace.add(0, bytes);
    }

    /// A new user gets many questions, so those count only once the history is mature.
    pub fn note_stopped(
        &mut self,
        event: &Event<'_>,
        is_question: bool,
        learning: i64,
    ) -> Option<Anomaly> {
        if is_question && !self.is_mature(event.time, learning) {
            return None;
        }
        self.streaks(event.client).note_stopped(event)
    }

    /// A person has looked at what the client does, and let it go on.
    pub fn forgive(&mut self, client: &str) {
        self.streaks(client).forgive();
    }

    fn is_mature(&self, now: i64, learning: i64) -> bool {
        self.totals.calls >= WINDOW && now - self.totals.since >= learning
    }

    /// What the identity has not done before.
    fn novelties(&self, event: &Event<'_>) -> Vec<Habit> {
        let (calls, mut novelties) = (self.totals.calls, Vec::new());
        // A new server is news once. Its tools and sequences are then learned for a while.
        let is_new = |server: &&str| {
            let first = self.habits.first_call(Class::Server, server).unwrap_or(calls);
            first >= WINDOW && calls - first < WINDOW
        };
        let mut sight = |class, name: &str, servers: &[&str]| {
            if self.habits.first_call(class, name).is_none() {
                let first_call = if servers.iter().any(is_new) { 0 } else { calls };
                novelties.push(Habit { class, name: name.into(), first_call });
            }
        };
        let (server, tool) = (event.server, [event.server, "__", event.tool].concat());
        event.targets.iter().for_each(|(class, name)| sight(*class, name, &[]));
        sight(Class::Server, server, &[]);
        let class = if event.changes_things { Class::ChangingTool } else { Class::ReadingTool };
        sight(class, &tool, &[server]);
        // A hijack shows as text from one server that leads to a change on another.
        let before =
            self.clients.get(event.client).and_then(|streaks| streaks.server_before(event));
        if let Some(before) = before.filter(|before| event.changes_things && *before != server) {
            sight(Class::Sequence, &format!("{tool} right after {before}"), &[server, before]);
            sight(
                Class::Crossing,
                &format!("{server} changed right after {before}"),
                &[server, before],
            );
        }
        novelties
    }

    fn streaks(&mut self, client: &str) -> &mut Streaks {
        if self.clients.len() > MAX_CLIENTS {
            self.clients.clear();
        }
        self.clients.entry(client.into()).or_default()
    }
}
