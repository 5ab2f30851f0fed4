//! Confined child processes that cannot outlive Kordon.
//!
//! Each server runs under a *warden*: a second, tiny instance of this binary. It confines the
//! server as a [`Plan`] says, asks Kordon's [`Gate`] about every host, and ends the server and all
//! its descendants when Kordon goes away, even by `kill -9`.

mod env_value;
mod environment;
mod files;
mod gate;
mod orders;
mod plan;
mod probe;
mod setting;
mod warden;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use tokio::process::{Child, Command};

pub use env_value::{EnvValue, Reference};
pub use gate::{Gate, Notice, Visit};
pub use plan::{Context, Plan};
pub use probe::{Guarantee, Report, Unavailable, probe};
pub use setting::{Grants, HostRule, Setting};

use orders::Orders;

#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    /// Added to the few harmless variables that every server inherits.
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
}

impl Program {
    /// Starts the program unconfined, with all three streams piped. Closing its input ends it.
    pub fn spawn(&self) -> io::Result<Child> {
        let program = self.clone().with_defaults(environment::inherited());
        Command::from(Orders::Unconfined(program).warden()?).spawn()
    }

    /// Sets the variables that are not set yet.
    fn with_defaults(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        for (name, value) in variables {
            self.env.entry(name).or_insert(value);
        }
        self
    }

    /// The command without its folder.
    fn name(&self) -> &str {
        self.command.rsplit('/').next().unwrap_or_default()
    }
}

/// Arguments and variables may hold credentials.
impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("command", &self.command).finish_non_exhaustive()
    }
}

/// Does the job of a warden, or of the probe's subject, if this process was started for it. Call it
/// first in `main`.
pub fn run_if_warden() -> Option<ExitCode> {
    Orders::received().map(warden::run).or_else(probe::run_if_subject)
}

/// Stops other processes of the same user from reading this one's memory and environment.
pub fn hide_own_memory() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

fn own_executable() -> io::Result<PathBuf> {
    // This name still works after an upgrade has replaced the file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
