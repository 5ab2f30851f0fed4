//! Calls of many sizes to both servers, each with a reply of its own.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use clap::ValueEnum;
use fastrand::Rng;

use super::site::SERVERS;
use crate::client::Client;
use crate::messages::{Probe, TOOL};
use crate::text::Text;

static BEGUN: AtomicU64 = AtomicU64::new(0);
static ANSWERED: AtomicU64 = AtomicU64::new(0);

pub(super) fn answered() -> u64 {
    ANSWERED.load(Ordering::Relaxed)
}

/// Until all clients together have begun `calls`.
pub(super) async fn keep_calling(mut client: Client, calls: u64, mut random: Rng) -> Result<()> {
    loop {
        let mark = BEGUN.fetch_add(1, Ordering::Relaxed);
        if mark >= calls {
            return Ok(());
        }
        let tool = format!("{}__{TOOL}", random.choice(SERVERS).unwrap_or_default());
        let text = *random.choice(Text::value_variants()).unwrap_or(&Text::Prose);
        // Now and then a reply that takes several reads.
        let most = if random.u32(..1000) == 0 { 200_000 } else { 400 };
        let probe = Probe::with_mark(tool, text, random.usize(..most), Some(mark));
        // Clients share their ids, as real ones do, so only the mark tells replies apart.
        client.ask(&probe, random.u64(1..=16)).await?;
        ANSWERED.fetch_add(1, Ordering::Relaxed);
    }
}
