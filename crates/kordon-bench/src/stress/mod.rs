//! The command line of `kordon-stress`.

mod crowd;
mod kills;
mod site;
mod traffic;

use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand, value_parser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::site::Site;
use crate::options::Backend;
use crate::{backend, until_stopped};

/// Puts Kordon under stress on loopback, and fails at the first fault.
#[derive(Debug, Parser)]
pub(crate) struct Options {
    /// The kordon binary [default: the one beside this program]
    #[arg(long, global = true, value_name = "PATH")]
    kordon: Option<PathBuf>,
    /// Chooses the calls, and the moments of the kills
    #[arg(long, global = true, default_value_t = 1)]
    seed: u64,
    #[command(subcommand)]
    trial: Trial,
}

#[derive(Debug, Subcommand)]
enum Trial {
    /// Many clients at once: every reply is right, and nothing piles up
    Crowd {
        #[arg(long, default_value_t = 5_000_000, value_parser = value_parser!(u64).range(1000..))]
        calls: u64,
        #[arg(long, default_value_t = 1000, value_parser = value_parser!(u64).range(1..=10_000))]
        clients: u64,
    },
    /// kill -9 under load: no call goes unrecorded, and no process is left
    Kills {
        #[arg(long, default_value_t = 200, value_parser = value_parser!(u32).range(2..))]
        kills: u32,
    },
    /// Be a server that the trials call
    #[command(hide = true)]
    Backend { transport: Backend, witness: PathBuf },
}

impl Options {
    pub(crate) async fn run(self) -> Result<()> {
        let limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
        let beside = std::env::current_exe()?.with_file_name("kordon");
        let kordon = std::path::absolute(self.kordon.unwrap_or(beside))?;
        let random = fastrand::Rng::with_seed(self.seed);
        match self.trial {
            Trial::Crowd { calls, clients } => {
                until_stopped(crowd::run(Site::new(kordon, "")?, calls, clients, random)).await
            }
            Trial::Kills { kills } => {
                // Small files put some kills close to the start of a new one.
                let site = Site::new(kordon, "audit.rotate_bytes = 100_000")?;
                until_stopped(kills::run(site, kills, random)).await
            }
            Trial::Backend { transport, witness } => {
                let witness = File::options().create(true).append(true).open(witness)?;
                backend::serve(transport, Some(witness)).await
            }
        }
    }
}
