//! What one client has just been doing: being refused, or going round in circles.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Anomaly, Event, Signal};

const REFUSALS: usize = 5;
const REFUSAL_SECONDS: i64 = 600;
const LONGEST_CYCLE: usize = 4;
const ROUNDS: usize = 50;
/// After a pause this long, a call does not follow from the one before.
const PAUSE_SECONDS: i64 = 120;
/// Arguments are told apart by their length and this much of each end.
const SAMPLE_BYTES: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Streaks {
    last_server: String,
    last_time: i64,
    /// The latest calls, the newest first.
    latest: [u64; LONGEST_CYCLE],
    /// For each length of cycle, how many calls in a row were the same as one cycle earlier.
    repeats: [usize; LONGEST_CYCLE],
    refusals: VecDeque<i64>,
}

impl Streaks {
    pub(crate) fn inspect(&self, event: &Event<'_>) -> Vec<Anomaly> {
        let mut cycles = (1..).zip(self.repeats.iter().zip(self.latest));
        let cycle = cycles.find(|(length, (repeats, earlier))| {
            **repeats >= ROUNDS * length && *earlier == fingerprint(event) && self.follows(event)
        });
        let looping = cycle.map(|(length, _)| Anomaly {
            signal: Signal::Loop,
            explanation: match length {
                1 => format!(
                    "the same call to {}__{} has been made {ROUNDS} times in a row",
                    event.server, event.tool
                ),
                _ => format!("the same {length} calls have been made {ROUNDS} times in a row"),
            },
        });
        looping.into_iter().chain(self.refused_often(event.time)).collect()
    }

    pub(crate) fn server_before(&self, event: &Event<'_>) -> Option<&str> {
        self.follows(event).then_some(&self.last_server)
    }

    pub(crate) fn note_allowed(&mut self, event: &Event<'_>) {
        let (call, follows) = (fingerprint(event), self.follows(event));
        for (repeats, earlier) in self.repeats.iter_mut().zip(self.latest) {
            *repeats = if follows && earlier == call { *repeats + 1 } else { 0 };
        }
        self.latest.rotate_right(1);
        self.latest[0] = call;
        event.server.clone_into(&mut self.last_server);
        self.last_time = event.time;
    }

    pub(crate) fn note_stopped(&mut self, event: &Event<'_>) -> Option<Anomaly> {
        self.refusals.push_front(event.time);
        self.refusals.truncate(REFUSALS);
        self.refused_often(event.time)
    }

    pub(crate) fn forgive(&mut self) {
        self.refusals.clear();
        self.repeats = Default::default();
    }

    fn follows(&self, event: &Event<'_>) -> bool {
        event.time - self.last_time < PAUSE_SECONDS
    }

    fn refused_often(&self, now: i64) -> Option<Anomaly> {
        self.refusals.get(REFUSALS - 1).filter(|oldest| now - **oldest < REFUSAL_SECONDS).map(
            |_| Anomaly {
                signal: Signal::Refusals,
                explanation: format!(
                    "{REFUSALS} calls were stopped within {} minutes",
                    REFUSAL_SECONDS / 60
                ),
            },
        )
    }
}

fn fingerprint(Event { server, tool, arguments, .. }: &Event<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    let ends = (arguments.chunks(SAMPLE_BYTES).next(), arguments.rchunks(SAMPLE_BYTES).next());
    (server, tool, arguments.len(), ends).hash(&mut hasher);
    hasher.finish()
}
