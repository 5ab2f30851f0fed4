//! First-seen values. They are news only in a class where new values have become rare: somebody who
//! reads a new site every day gets no alert for the next one.

use std::collections::HashMap;

use crate::{Anomaly, Signal};

/// A class is settled when at most one of its values first came up within this many calls.
pub const WINDOW: i64 = 2000;
/// A class with more values than this never settles.
const MAX_VALUES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    Server,
    ReadingTool,
    ChangingTool,
    Sequence,
    /// A sequence in terms of servers alone, which settles even where there are many tools.
    Crossing,
    Host,
    Recipient,
    Repository,
    Folder,
    Program,
    Table,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Habit {
    pub class: Class,
    pub name: String,
    /// How many calls the identity had made before it; 0 for what came with a new server.
    pub first_call: i64,
}

#[derive(Debug, Default)]
pub(crate) struct Habits {
    classes: HashMap<Class, Values>,
    unsaved: Vec<Habit>,
}

#[derive(Debug, Default)]
struct Values {
    /// Each with its first call.
    names: HashMap<String, i64>,
    /// When the two newest values first came up, the newest last.
    newest: [Option<i64>; 2],
}

impl Habits {
    /// Returns whether it is new.
    pub(crate) fn insert(&mut self, habit: Habit) -> bool {
        let values = self.classes.entry(habit.class).or_default();
        let is_new = values.names.len() < MAX_VALUES && !values.names.contains_key(&habit.name);
        if is_new {
            values.names.insert(habit.name, habit.first_call);
            values.newest[0] = values.newest[0].max(Some(habit.first_call));
            values.newest.sort_unstable();
        }
        is_new
    }

    pub(crate) fn learn(&mut self, habit: Habit) {
        if self.insert(habit.clone()) {
            self.unsaved.push(habit);
        }
    }

    pub(crate) fn take_unsaved(&mut self) -> Vec<Habit> {
        std::mem::take(&mut self.unsaved)
    }

    /// At most one anomaly for each signal.
    pub(crate) fn inspect(&self, mut novelties: Vec<Habit>) -> Vec<Anomaly> {
        // Every sequence with a new tool is new.
        if novelties.iter().any(|habit| habit.class == Class::ChangingTool) {
            novelties.retain(|habit| habit.class != Class::Sequence);
        }
        novelties
            .retain(|habit| habit.first_call > 0 && self.is_settled(habit.class, habit.first_call));
        let mut anomalies = Vec::<Anomaly>::new();
        for Habit { class, name, .. } in novelties {
            let (signal, noun) = class.signal();
            if anomalies.iter().all(|anomaly| anomaly.signal != signal) {
                let explanation = format!(
                    "the {noun} {name} is new to this identity, which rarely uses a new one"
                );
                anomalies.push(Anomaly { signal, explanation });
            }
        }
        anomalies
    }

    pub(crate) fn first_call(&self, class: Class, name: &str) -> Option<i64> {
        self.classes.get(&class)?.names.get(name).copied()
    }

    fn is_settled(&self, class: Class, calls: i64) -> bool {
        self.classes.get(&class).is_none_or(|values| {
            values.names.len() < MAX_VALUES
                && values.newest[0].is_none_or(|first| calls - first >= WINDOW)
        })
    }
}

impl Class {
    fn signal(self) -> (Signal, &'static str) {
        match self {
            Self::Server => (Signal::NewTool, "server"),
            Self::ReadingTool | Self::ChangingTool => (Signal::NewTool, "tool"),
            Self::Sequence | Self::Crossing => (Signal::NewSequence, "sequence"),
            Self::Host => (Signal::NewHost, "host"),
            Self::Recipient => (Signal::NewTarget, "recipient"),
            Self::Repository => (Signal::NewTarget, "repository"),
            Self::Folder => (Signal::NewTarget, "folder"),
            Self::Program => (Signal::NewTarget, "program"),
            Self::Table => (Signal::NewTarget, "table"),
        }
    }
}
