//! Calls and bytes in the current minute, against the busiest minute so far.

use crate::{Anomaly, Signal, Totals};

const JUMP: i64 = 3;
/// Below these, no jump matters.
const LEAST_CALLS: i64 = 60;
const LEAST_BYTES: i64 = 10 << 20;

#[derive(Debug, Default)]
pub(crate) struct Pace {
    minute: i64,
    calls: i64,
    bytes: i64,
}

impl Pace {
    pub(crate) fn advance(&mut self, time: i64, totals: &mut Totals) {
        if time / 60 != self.minute {
            *totals = self.added_to(*totals);
            *self = Self { minute: time / 60, ..Self::default() };
        }
    }

    pub(crate) fn added_to(&self, totals: Totals) -> Totals {
        let (peak_calls, peak_bytes) =
            (totals.peak_calls.max(self.calls), totals.peak_bytes.max(self.bytes));
        Totals { peak_calls, peak_bytes, ..totals }
    }

    pub(crate) fn add(&mut self, calls: i64, bytes: usize) {
        self.calls += calls;
        self.bytes += bytes as i64;
    }

    pub(crate) fn inspect(
        &self,
        bytes: usize,
        Totals { peak_calls, peak_bytes, .. }: Totals,
    ) -> impl Iterator<Item = Anomaly> {
        let (most_calls, most_bytes) =
            (LEAST_CALLS.max(JUMP * peak_calls), LEAST_BYTES.max(JUMP * peak_bytes));
        let rate = (self.calls >= most_calls).then(|| Anomaly {
            signal: Signal::Rate,
            explanation: format!(
                "over {most_calls} calls in a minute, where the most so far was {peak_calls}"
            ),
        });
        let volume = (self.bytes + bytes as i64 > most_bytes).then(|| Anomaly {
            signal: Signal::Volume,
            explanation: format!(
                "over {} KiB of arguments and results in a minute, where the most so far was {} KiB",
                most_bytes >> 10,
                peak_bytes >> 10
            ),
        });
        rate.into_iter().chain(volume)
    }
}
