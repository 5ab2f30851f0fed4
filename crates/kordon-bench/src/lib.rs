//! Measures what Kordon adds to a tool call, and puts it under stress. Linux only.

mod backend;
mod client;
mod load;
mod messages;
mod options;
mod peers;
mod process;
mod report;
mod round;
mod stress;
mod target;
mod text;
mod usage;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use crate::options::Options;
use crate::target::Rig;

pub fn bench() -> ExitCode {
    let options = Options::parse();
    match options.backend {
        Some(transport) => finish(backend::serve(transport, None)),
        None => finish(until_stopped(run(&options))),
    }
}

pub fn stress() -> ExitCode {
    finish(stress::Options::parse().run())
}

// One thread makes the load, which leaves the other cores to what is measured.
#[tokio::main(flavor = "current_thread")]
async fn finish(work: impl Future<Output = Result<()>>) -> ExitCode {
    let Err(error) = work.await else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "error: {error:#}");
    ExitCode::from(2)
}

async fn until_stopped(work: impl Future<Output = Result<()>>) -> Result<()> {
    // Leaving by the ordinary way out drops, and so stops, every child.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        outcome = work => outcome,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
}

async fn run(options: &Options) -> Result<()> {
    let targets = options.targets_with_baselines();
    let rig = Rig::new(options).await?;
    let mut samples = Vec::new();
    // Targets take turns within a round, so that a noisy spell falls on all of them.
    for number in 1..=options.rounds {
        for &size in &options.sizes {
            for &target in &targets {
                writeln!(std::io::stderr(), "round {number}: {target}, {size} B")?;
                let sample = round::measure(&rig, target, size, options).await;
                samples.push(sample.with_context(|| format!("could not measure {target}"))?);
            }
        }
    }
    let rows = report::summarise(&samples);
    let text =
        if options.json { serde_json::to_string_pretty(&rows)? } else { report::table(&rows) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
