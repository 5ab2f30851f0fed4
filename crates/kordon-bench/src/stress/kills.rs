//! `kill -9` at random moments, of `kordon serve` and `kordon run` in turn.

use std::collections::HashSet;
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::site::Site;
use super::traffic::{answered, keep_calling};
use crate::client::Client;
use crate::process::Process;
use crate::usage;

const CLIENTS: usize = 16;
/// Longer than a journal waits to be signed and indexed.
const LONGEST_LIFE_MILLIS: u64 = 800;
const START_UP_MILLIS: u64 = 60;
const PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(5);

pub(super) async fn run(site: Site, kills: u32, mut random: Rng) -> Result<()> {
    // Orphans then become this process's children, and cannot slip out of sight.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let mut orphans = HashSet::new();
    for number in 1..=kills {
        let killed = kill_one(&site, number, &mut random).await;
        killed.with_context(|| format!("before kill {number}"))?;
        orphans.extend(reap(&site));
    }
    let start = Instant::now();
    while !reap(&site).is_empty() && start.elapsed() < PATIENCE {
        sleep(POLL).await;
    }
    let survivors = reap(&site);
    survivors.iter().for_each(|&pid| _ = kill_process(pid, Signal::KILL));
    ensure!(survivors.is_empty(), "{} processes outlived Kordon", survivors.len());
    ensure!(!orphans.is_empty(), "no process of Kordon's was ever seen");

    let (seen, recorded, journals) = (site.seen()?, recorded(&site)?, site.journals()?);
    let missing = seen.iter().find(|mark| !recorded.contains(mark));
    ensure!(missing.is_none(), "a server saw a call that has no record: {missing:?}");
    ensure!(seen.len() as u64 >= answered(), "a reply came from no server");
    let crashed = journals.iter().filter(|journal| journal.condition == "crashed").count();
    Ok(writeln!(
        stdout(),
        "{kills} kills; {} calls recorded, {} seen by a server, {} answered; \
         {crashed} crashed journals, all sound; {} orphans, all ended",
        recorded.len(),
        seen.len(),
        answered(),
        orphans.len(),
    )?)
}

async fn kill_one(site: &Site, number: u32, random: &mut Rng) -> Result<()> {
    let is_http = number % 2 == 1;
    let mut kordon =
        if is_http { site.serve() } else { Process::spawn(&mut site.kordon(&["run"])) }?;
    if number.is_multiple_of(5) {
        sleep(Duration::from_millis(random.u64(..START_UP_MILLIS))).await;
        return kordon.kill();
    }
    let (mut load, before) = (JoinSet::new(), answered());
    if is_http {
        let endpoint = site.endpoint(&mut kordon)?;
        for _ in 0..CLIENTS {
            load.spawn(keep_calling(Client::http(&endpoint).await?, u64::MAX, random.fork()));
        }
    } else {
        load.spawn(keep_calling(kordon.stdio_client()?, u64::MAX, random.fork()));
    }
    let life = Duration::from_millis(random.u64(..LONGEST_LIFE_MILLIS));
    let moment = async {
        while answered() == before {
            sleep(POLL).await;
        }
        sleep(life).await;
    };
    tokio::select! {
        () = moment => kordon.kill(),
        Some(ended) = load.join_next() => {
            ended?.with_context(|| format!("with the log {:?}", kordon.unread_log()))
        }
    }
}

/// Collects the orphans that have ended, and returns the others.
fn reap(site: &Site) -> Vec<Pid> {
    let others = usage::descendants(std::process::id()).into_iter();
    let orphans = others.filter(|&pid| pid != site.remote.id());
    let orphans = orphans.filter_map(|pid| Pid::from_raw(pid.cast_signed()));
    orphans.filter(|&pid| !matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(Some(_)))).collect()
}

/// The marks of the calls that were allowed.
fn recorded(site: &Site) -> Result<HashSet<u64>> {
    let mut marks = HashSet::new();
    for line in site.output(&["audit", "export"])?.lines() {
        let record: Value = serde_json::from_str(line)?;
        let is_allowed = record.get("verdict").is_some_and(|verdict| verdict == "allow");
        let mark = record.pointer("/arguments/mark").and_then(Value::as_u64);
        marks.extend(mark.filter(|_| is_allowed));
    }
    Ok(marks)
}
