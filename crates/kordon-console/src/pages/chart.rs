//! Calls over time, as stacked bars.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kordon_store::console::{HOUR, Verdicts};

/// The height of the drawing.
const TOP: f64 = 100.0;
/// One refusal among a million calls still shows.
const LEAST: f64 = 1.0;

pub(super) const PERIODS: [Period; 4] = [
    Period { name: "day", words: "Last 24 hours", bars: 24, hours_a_bar: 1 },
    Period { name: "week", words: "Last 7 days", bars: 42, hours_a_bar: 4 },
    Period { name: "month", words: "Last 30 days", bars: 30, hours_a_bar: 24 },
    Period { name: "year", words: "Last year", bars: 53, hours_a_bar: 168 },
];

/// It ends with the present hour.
#[derive(Debug, Clone, Copy)]
pub(super) struct Period {
    pub name: &'static str,
    pub words: &'static str,
    bars: i64,
    hours_a_bar: i64,
}

pub(super) struct Chart {
    pub bars: Vec<Bar>,
    pub total: Verdicts,
    /// The times under the left edge and the middle.
    pub marks: [Timestamp; 2],
}

pub(super) struct Bar {
    /// In milliseconds since 1970.
    pub end: i64,
    pub calls: Verdicts,
    /// The verdict, top and height of each part.
    pub parts: Vec<(&'static str, f64, f64)>,
}

impl Period {
    pub(super) fn named(name: &str) -> Self {
        let [day, ..] = PERIODS;
        PERIODS.into_iter().find(|period| period.name == name).unwrap_or(day)
    }

    pub(super) fn start(self) -> Timestamp {
        let next_hour = Timestamp::now().as_millisecond() / HOUR + 1;
        time((next_hour - self.bars * self.hours_a_bar) * HOUR)
    }
}

impl Chart {
    pub(super) fn new(period: Period, hours: &BTreeMap<i64, Verdicts>) -> Self {
        let (start, width) = (period.start().as_millisecond(), period.hours_a_bar * HOUR);
        let sum = |from: i64, to: i64| {
            let mut sum = Verdicts::default();
            hours.range(from..to).for_each(|(_, calls)| sum += *calls);
            sum
        };
        let ends = (1..=period.bars).map(|bar| start + bar * width);
        let sums: Vec<_> = ends.map(|end| (end, sum(end - width, end))).collect();
        let most = sums.iter().map(|(_, calls)| calls.all()).max().unwrap_or_default();
        Self {
            bars: sums.into_iter().map(|(end, calls)| Bar::new(end, calls, most)).collect(),
            total: sum(start, i64::MAX),
            marks: [start, start + period.bars * width / 2].map(time),
        }
    }
}

impl Bar {
    fn new(end: i64, calls: Verdicts, most: i64) -> Self {
        let mut top = TOP;
        let counts = [("allow", calls.allowed), ("ask", calls.asked), ("deny", calls.denied)];
        let parts = counts.into_iter().filter(|(_, count)| *count > 0).map(|(verdict, count)| {
            let height = (count as f64 / most as f64 * (TOP - 2.0 * LEAST)).max(LEAST).round();
            top -= height;
            (verdict, top, height)
        });
        Self { end, calls, parts: parts.collect() }
    }
}

fn time(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}
