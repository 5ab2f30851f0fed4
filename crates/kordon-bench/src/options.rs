//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};

use crate::target::Target;
use crate::text::Text;

/// Measures what Kordon adds to a tool call, beside a plain nginx hop and other gateways.
#[derive(Debug, Parser)]
pub(crate) struct Options {
    /// The kordon binary [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    kordon: Option<PathBuf>,
    /// What to measure; the direct connection that each is compared with is always added
    #[arg(long, value_delimiter = ',', default_value = "nginx,mcp-proxy,kordon,kordon-stdio")]
    targets: Vec<Target>,
    /// Another gateway, as a command that listens on $PORT and relays to the URL in $BACKEND
    #[arg(long, value_name = "COMMAND")]
    pub(crate) peer: Option<String>,
    /// The path of that gateway's endpoint
    #[arg(long, value_name = "PATH", default_value = "/mcp")]
    pub(crate) peer_path: String,
    /// How many identities take turns to call Kordon
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub(crate) identities: u32,
    /// An empty PostgreSQL database for Kordon's state
    #[arg(long, value_name = "URL")]
    pub(crate) database: Option<String>,
    /// The kind of text in the result
    #[arg(long, default_value = "prose")]
    pub(crate) text: Text,
    /// Lengths of the result's text, in bytes
    #[arg(long, value_delimiter = ',', default_value = "200,65536")]
    pub(crate) sizes: Vec<usize>,
    /// How often to measure each case; the median is reported
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pub(crate) rounds: u32,
    /// Seconds of full load in each measurement
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = seconds)]
    pub(crate) duration: Duration,
    /// The most calls under full load in each measurement
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1..))]
    pub(crate) calls: u64,
    /// Keep-alive connections under full load (stdio has one)
    #[arg(long, default_value_t = 32, value_parser = value_parser!(u64).range(1..=512))]
    pub(crate) connections: u64,
    /// Print one JSON array instead of a table
    #[arg(long)]
    pub(crate) json: bool,
    /// Be the server that the benchmark calls
    #[arg(long, hide = true)]
    pub(crate) backend: Option<Backend>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Backend {
    Http,
    Stdio,
}

impl Options {
    pub(crate) fn targets_with_baselines(&self) -> Vec<Target> {
        let chosen = self.targets.iter().copied().chain(self.peer.as_ref().map(|_| Target::Peer));
        let mut all: Vec<_> = chosen.flat_map(|one| [one.baseline(), one]).collect();
        all.sort();
        all.dedup();
        all
    }

    /// The kordon binary, which must exist if a target needs it.
    pub(crate) fn kordon(&self) -> Result<PathBuf> {
        let beside = std::env::current_exe()?.with_file_name("kordon");
        let path = std::path::absolute(self.kordon.as_ref().unwrap_or(&beside))?;
        let needed =
            self.targets.iter().any(|one| matches!(one, Target::Kordon | Target::KordonStdio));
        ensure!(
            !needed || path.is_file(),
            "no kordon binary at {}: run `cargo build --release -p kordon`, or give --kordon PATH",
            path.display()
        );
        Ok(path)
    }
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
