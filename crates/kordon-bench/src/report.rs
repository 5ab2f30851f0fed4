//! Medians over the rounds, as rows and as a table.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::round::Sample;
use crate::target::Target;

/// In a direct row, CPU and memory are the server's own.
#[derive(Debug, Serialize)]
pub(crate) struct Row {
    target: Target,
    size: usize,
    cpu_us_per_call: Option<f64>,
    cpu_ratio_to_nginx: Option<f64>,
    /// To whichever other gateway took the least.
    cpu_ratio_to_peer: Option<f64>,
    calls_per_second: Option<f64>,
    p50_us: Option<f64>,
    added_p50_us: Option<f64>,
    added_p99_us: Option<f64>,
    idle_mib: Option<f64>,
    peak_mib: Option<f64>,
    start_ms: Option<f64>,
}

/// `samples` are in the order in which they were taken.
pub(crate) fn summarise(samples: &[Sample]) -> Vec<Row> {
    let cases: BTreeSet<_> = samples.iter().map(|sample| (sample.size, sample.target)).collect();
    cases.into_iter().map(|(size, target)| row(samples, size, target)).collect()
}

pub(crate) fn table(rows: &[Row]) -> String {
    let headings = [
        "bytes", "CPU µs", "× nginx", "× peer", "calls/s", "p50 µs", "+p50 µs", "+p99 µs",
        "idle MiB", "peak MiB", "start ms",
    ];
    let line = |name: &str, cells: [String; 11]| {
        format!("{name:<13}{}", cells.map(|cell| format!("{cell:>10}")).concat())
    };
    let cell = |value: Option<f64>, digits: usize| {
        value.map_or("-".into(), |value| format!("{value:.digits$}"))
    };

    let mut lines = vec![line("target", headings.map(String::from))];
    lines.extend(rows.iter().map(|row| {
        let cells = [
            row.size.to_string(),
            cell(row.cpu_us_per_call, 1),
            cell(row.cpu_ratio_to_nginx, 2),
            cell(row.cpu_ratio_to_peer, 2),
            cell(row.calls_per_second, 0),
            cell(row.p50_us, 0),
            cell(row.added_p50_us, 0),
            cell(row.added_p99_us, 0),
            cell(row.idle_mib, 1),
            cell(row.peak_mib, 1),
            cell(row.start_ms, 1),
        ];
        line(&row.target.to_string(), cells)
    }));
    lines.join("\n")
}

pub(crate) fn quantile(values: impl Iterator<Item = f64>, q: f64) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * q) as usize).copied()
}

fn row(samples: &[Sample], size: usize, target: Target) -> Row {
    let rounds =
        |target| samples.iter().filter(move |one| one.size == size && one.target == target);
    let median = |figure: fn(&Sample) -> f64| quantile(rounds(target).map(figure), 0.5);
    // Compares within each round, where both sides met the same noise.
    let against = |other, compare: fn(&Sample, &Sample) -> f64| {
        let pairs = rounds(target).zip(rounds(other));
        quantile(pairs.map(|(ours, theirs)| compare(ours, theirs)), 0.5)
            .filter(|_| target != target.baseline())
    };
    let cpu_ratio = |other| against(other, |ours, theirs| ours.cpu_us / theirs.cpu_us);
    Row {
        target,
        size,
        cpu_us_per_call: median(|one| one.cpu_us),
        cpu_ratio_to_nginx: cpu_ratio(Target::Nginx),
        cpu_ratio_to_peer: [Target::McpProxy, Target::Peer]
            .into_iter()
            .filter_map(cpu_ratio)
            .reduce(f64::max),
        calls_per_second: median(|one| one.calls_per_second),
        p50_us: median(|one| one.p50_us),
        added_p50_us: against(target.baseline(), |ours, direct| ours.p50_us - direct.p50_us),
        added_p99_us: against(target.baseline(), |ours, direct| ours.p99_us - direct.p99_us),
        idle_mib: median(|one| one.idle_mib),
        peak_mib: median(|one| one.peak_mib),
        start_ms: median(|one| one.start_ms),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparisons_are_medians_of_rounds() {
        let sample = |target, cost| Sample {
            target,
            size: 200,
            cpu_us: cost,
            p50_us: cost,
            p99_us: cost,
            calls_per_second: 0.0,
            idle_mib: 0.0,
            peak_mib: 0.0,
            start_ms: 0.0,
        };
        let samples = [(10.0, 20.0), (20.0, 30.0), (30.0, 900.0)].map(|(nginx, kordon)| {
            [
                sample(Target::Direct, 5.0),
                sample(Target::Nginx, nginx),
                sample(Target::Kordon, kordon),
            ]
        });
        let rows = summarise(samples.as_flattened());
        assert_eq!(rows[0].added_p50_us, None);
        assert_eq!(rows[2].cpu_us_per_call, Some(30.0));
        assert_eq!(rows[2].cpu_ratio_to_nginx, Some(2.0));
        assert_eq!(rows[2].added_p50_us, Some(25.0));
    }
}
