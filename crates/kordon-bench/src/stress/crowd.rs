//! Many clients at once, for a long time.

use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use tokio::task::JoinSet;

use super::site::Site;
use super::traffic::{answered, keep_calling};
use crate::client::Client;
use crate::usage;

const SAMPLES: u64 = 20;

#[derive(Clone, Copy, Debug)]
struct Sample {
    mib: usize,
    descriptors: usize,
    processes: usize,
}

pub(super) async fn run(site: Site, calls: u64, clients: u64, mut random: Rng) -> Result<()> {
    let mut kordon = site.serve()?;
    let (endpoint, pid, start) = (site.endpoint(&mut kordon)?, kordon.id(), Instant::now());
    let mut crowd = JoinSet::new();
    for _ in 0..clients {
        crowd.spawn(keep_calling(Client::http(&endpoint).await?, calls, random.fork()));
    }

    writeln!(stdout(), "     CALLS  SECONDS    MIB  DESCRIPTORS  PROCESSES")?;
    let mut samples = Vec::new();
    for due in (1..=SAMPLES).map(|number| calls * number / SAMPLES) {
        while answered() < due {
            tokio::time::sleep(Duration::from_millis(10)).await;
            while let Some(ended) = crowd.try_join_next() {
                ended?.with_context(|| format!("with the log {:?}", kordon.unread_log()))?;
            }
        }
        let sample @ Sample { mib, descriptors, processes } = Sample::of(pid)?;
        let seconds = start.elapsed().as_secs();
        writeln!(stdout(), "{due:10} {seconds:8} {mib:6} {descriptors:12} {processes:10}")?;
        samples.push(sample);
    }
    ensure_flat(&samples, clients as usize)?;
    let (peak, cpu) = (usage::peak_mib(pid)?, usage::cpu(pid)?.as_micros() / u128::from(calls));
    drop(kordon);

    let seen = site.seen()?.len() as u64;
    ensure!(seen == calls, "the servers saw {seen} calls of {calls}");
    let records: u64 = site.journals()?.iter().map(|journal| journal.records).sum();
    ensure!(records > 2 * calls, "{records} records lack a decision or an outcome");
    Ok(writeln!(
        stdout(),
        "{calls} right replies to {clients} clients, and {records} sound records; \
         {cpu} µs of CPU a call, at most {peak:.0} MiB"
    )?)
}

impl Sample {
    fn of(pid: u32) -> Result<Self> {
        Ok(Self {
            mib: usage::resident_mib(pid)? as usize,
            descriptors: usage::descriptors(pid)?,
            processes: usage::descendants(pid).len(),
        })
    }
}

/// The first half, in which caches fill, sets the level for the second.
fn ensure_flat(samples: &[Sample], clients: usize) -> Result<()> {
    let (early, late) = samples.split_at(samples.len() / 2);
    let peaks = |of: fn(&Sample) -> usize| {
        [early, late].map(|half| half.iter().map(of).max().unwrap_or_default())
    };
    let [before, after] = peaks(|sample| sample.mib);
    ensure!(after <= before + before / 10 + 16, "memory grew from {before} to {after} MiB");
    let [before, after] = peaks(|sample| sample.processes);
    ensure!(after <= before, "{before} processes became {after}");
    // Each client may need a connection to the server as well as its own.
    let [_, after] = peaks(|sample| sample.descriptors);
    ensure!(after <= 2 * clients + 64, "{after} descriptors for {clients} clients");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_of_each_kind_is_a_fault() {
        let first = Sample { mib: 100, descriptors: 250, processes: 12 };
        let is_flat = |last| ensure_flat(&[first, last], 100).is_ok();
        assert!(is_flat(Sample { mib: 105, ..first }));
        assert!(!is_flat(Sample { mib: 130, ..first }));
        assert!(!is_flat(Sample { descriptors: 300, ..first }));
        assert!(!is_flat(Sample { processes: 13, ..first }));
    }
}
