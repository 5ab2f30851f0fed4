//! Child processes that cannot outlive Kordon.
//!
//! Each server runs under a *warden*: a second, tiny instance of this binary that ends the server
//! and all its descendants when Kordon goes away, even by `kill -9`.

mod environment;
mod warden;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use tokio::process::{Child, Command};

pub use warden::run_if_warden;

/// Carries the [`Program`] to its warden. Unlike arguments, it is hidden from other users.
const ORDERS: &str = "KORDON_WARDEN";

#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    /// Added to the few harmless variables that every server inherits.
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
}

impl Program {
    /// Starts the program with all three streams piped. Closing its input ends it.
    pub fn spawn(&self) -> io::Result<Child> {
        let mut orders = self.clone();
        for (name, value) in environment::inherited() {
            orders.env.entry(name).or_insert(value);
        }
        Command::new(own_executable()?)
            .arg0("kordon-warden")
            .env_clear()
            .env(ORDERS, serde_json::to_string(&orders)?)
            // A signal to Kordon's process group must leave the warden alive to clean up.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    }
}

/// Arguments and variables may hold credentials.
impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("command", &self.command).finish_non_exhaustive()
    }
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
