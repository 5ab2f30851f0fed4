//! One measurement of one target, from launch to full load.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::client::Client;
use crate::load::drive;
use crate::messages::Probe;
use crate::options::Options;
use crate::report::quantile;
use crate::target::{Rig, Target};
use crate::usage;

const WARM_UP_CALLS: u64 = 1000;
const LATENCY_CALLS: u64 = 5000;
/// Work that a target puts off, such as syncing a journal, counts if it is done within this time.
const SETTLE: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub(crate) struct Sample {
    pub(crate) target: Target,
    pub(crate) size: usize,
    pub(crate) cpu_us: f64,
    pub(crate) calls_per_second: f64,
    pub(crate) p50_us: f64,
    pub(crate) p99_us: f64,
    pub(crate) idle_mib: f64,
    pub(crate) peak_mib: f64,
    pub(crate) start_ms: f64,
}

pub(crate) async fn measure(
    rig: &Rig,
    target: Target,
    size: usize,
    options: &Options,
) -> Result<Sample> {
    let mut running = rig.start(target, options)?;
    let pid = running.process.id();
    let mut first = match &running.endpoint {
        Some(endpoint) => Client::http(endpoint).await?,
        None => running.process.stdio_client()?,
    };
    let tool = first.find_tool().await?;
    let start_ms = running.process.launched.elapsed().as_secs_f64() * 1e3;
    tokio::time::sleep(SETTLE).await;
    let idle_mib = usage::resident_mib(pid)?;

    let probe = Probe::new(tool, options.text, size);
    let mut clients = vec![first];
    let brief = options.duration.min(Duration::from_secs(1));
    drive(&mut clients, &probe, WARM_UP_CALLS, brief).await?;
    let latencies = drive(&mut clients, &probe, LATENCY_CALLS, brief).await?;
    let latency_us =
        |q| quantile(latencies.iter().map(|one| one.as_secs_f64() * 1e6), q).unwrap_or_default();

    if let Some(endpoint) = &running.endpoint {
        for _ in 1..options.connections {
            clients.push(Client::http(endpoint).await?);
        }
        drive(&mut clients, &probe, WARM_UP_CALLS, brief).await?;
    }
    if target == Target::Kordon {
        // Each identity's first call connects to the server for it, and lists its tools.
        drive(&mut clients, &probe, 2 * u64::from(options.identities), Duration::from_secs(600))
            .await?;
    }
    tokio::time::sleep(SETTLE).await;
    let (cpu_before, began) = (usage::cpu(pid)?, Instant::now());
    let calls = drive(&mut clients, &probe, options.calls, options.duration).await?.len() as f64;
    let calls_per_second = calls / began.elapsed().as_secs_f64();
    tokio::time::sleep(SETTLE).await;

    Ok(Sample {
        target,
        size,
        cpu_us: (usage::cpu(pid)? - cpu_before).as_secs_f64() * 1e6 / calls,
        calls_per_second,
        p50_us: latency_us(0.5),
        p99_us: latency_us(0.99),
        idle_mib,
        peak_mib: usage::peak_mib(pid)?,
        start_ms,
    })
}
