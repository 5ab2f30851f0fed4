//! Keeps connections busy, up to a number of calls and a length of time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::task::JoinSet;

use crate::client::Client;
use crate::messages::Probe;

/// No two calls share an id, so a reply that reaches the wrong connection fails its check.
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// Gives the latency of every call. Each client makes at least one.
pub(crate) async fn drive(
    clients: &mut Vec<Client>,
    probe: &Probe,
    calls: u64,
    time: Duration,
) -> Result<Vec<Duration>> {
    let probe = Arc::new(probe.clone());
    let deadline = Instant::now() + time;
    let share = calls / clients.len() as u64;
    let mut tasks = JoinSet::new();
    for mut client in clients.drain(..) {
        let probe = probe.clone();
        tasks.spawn(async move {
            let mut latencies = Vec::new();
            loop {
                latencies.push(client.ask(&probe, NEXT_ID.fetch_add(1, Ordering::Relaxed)).await?);
                if latencies.len() as u64 >= share || Instant::now() >= deadline {
                    return anyhow::Ok((client, latencies));
                }
            }
        });
    }

    let mut all = Vec::new();
    while let Some(finished) = tasks.join_next().await {
        let (client, latencies) = finished??;
        clients.push(client);
        all.extend(latencies);
    }
    Ok(all)
}
