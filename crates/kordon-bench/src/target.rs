//! The things that are measured, and how each is started.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;
use tempfile::TempDir;

use crate::client::{Endpoint, SERVER};
use crate::nginx;
use crate::options::Options;
use crate::process::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Target {
    Direct,
    Nginx,
    Kordon,
    DirectStdio,
    KordonStdio,
}

impl Target {
    /// The same transport with nothing in between.
    pub(crate) fn baseline(self) -> Self {
        match self {
            Self::Direct | Self::Nginx | Self::Kordon => Self::Direct,
            Self::DirectStdio | Self::KordonStdio => Self::DirectStdio,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// What all measurements share.
#[derive(Debug)]
pub(crate) struct Rig {
    kordon: PathBuf,
    this_program: PathBuf,
    backend_address: SocketAddr,
    _backend: Process,
}

/// A target, freshly started for one measurement.
#[derive(Debug)]
pub(crate) struct Running {
    pub(crate) process: Process,
    /// `None` over stdio.
    pub(crate) endpoint: Option<Endpoint>,
    _folder: TempDir,
}

impl Rig {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        let kordon = options.kordon()?;
        let this_program = std::env::current_exe()?;
        let mut backend = Process::spawn(Command::new(&this_program).arg("--backend=http"))?;
        let backend_address = backend.announced_address()?;
        Ok(Self { kordon, this_program, backend_address, _backend: backend })
    }

    pub(crate) fn start(&self, target: Target) -> Result<Running> {
        let folder = TempDir::new()?;
        let kordon = |args: &[&str]| {
            let mut command = Command::new(&self.kordon);
            command.env("KORDON_HOME", folder.path()).args(args);
            command
        };
        let configure = |server: String| {
            let text = format!("[servers.{SERVER}]\n{server}\nallow = [\"*\"]\n");
            std::fs::write(folder.path().join("kordon.toml"), text)
        };
        let backend =
            |mode| Process::spawn(Command::new(&self.this_program).args(["--backend", mode]));
        // Every target is sent a token, so that all requests weigh the same.
        let unchecked = |address| Some(Endpoint { address, token: "x".repeat(48) });

        let (process, endpoint) = match target {
            Target::Direct => {
                let mut process = backend("http")?;
                let endpoint = unchecked(process.announced_address()?);
                (process, endpoint)
            }
            Target::Nginx => {
                let (process, address) = nginx::start(folder.path(), self.backend_address)?;
                (process, unchecked(address))
            }
            Target::Kordon => {
                configure(format!("url = \"http://{}/mcp\"", self.backend_address))?;
                let token = output(kordon(&["token", "create", "bench"]))?;
                let mut process =
                    Process::spawn(&mut kordon(&["serve", "--listen", "127.0.0.1:0"]))?;
                let address = process.announced_address()?;
                (process, Some(Endpoint { address, token }))
            }
            Target::DirectStdio => (backend("stdio")?, None),
            Target::KordonStdio => {
                let program = json!(self.this_program.to_string_lossy());
                configure(format!("command = {program}\nargs = [\"--backend=stdio\"]"))?;
                // Creates the state beforehand, as any launch but the very first finds it.
                output(kordon(&["tools", "list"]))?;
                (Process::spawn(&mut kordon(&["run", "--server", SERVER]))?, None)
            }
        };
        Ok(Running { process, endpoint, _folder: folder })
    }
}

fn output(mut command: Command) -> Result<String> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
