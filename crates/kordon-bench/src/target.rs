//! The things that are measured, and how each is started.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use kordon_policy::Principal;
use kordon_store::{Store, Token};
use serde::Serialize;
use serde_json::json;
use tempfile::TempDir;

use crate::client::{Endpoint, SERVER};
use crate::options::Options;
use crate::peers;
use crate::process::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Target {
    Direct,
    Nginx,
    McpProxy,
    /// The gateway that --peer gives
    Peer,
    Kordon,
    DirectStdio,
    KordonStdio,
}

impl Target {
    /// The same transport with nothing in between.
    pub(crate) fn baseline(self) -> Self {
        match self {
            Self::DirectStdio | Self::KordonStdio => Self::DirectStdio,
            _ => Self::Direct,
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
    /// Kordon's state.
    home: TempDir,
    bearers: Arc<[String]>,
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
    pub(crate) async fn new(options: &Options) -> Result<Self> {
        let kordon = options.kordon()?;
        let this_program = std::env::current_exe()?;
        let mut backend = Process::spawn(Command::new(&this_program).arg("--backend=http"))?;
        let backend_address = backend.announced_address()?;
        let home = TempDir::new()?;
        let store = Store::connect(home.path(), options.database.as_deref()).await?;
        let mut bearers = Vec::new();
        for name in (0..options.identities).map(|number| format!("user-{number}")) {
            let holder = Principal { identity: name.clone(), ..Principal::default() };
            let created = jiff::Timestamp::now();
            let token = Token { root: name.clone(), name, holder, created, expires: None };
            let secret = store.create_token(&token).await?.context("the database is not empty")?;
            bearers.push(format!("Bearer {secret}"));
        }
        Ok(Self {
            kordon,
            this_program,
            backend_address,
            _backend: backend,
            home,
            bearers: bearers.into(),
        })
    }

    pub(crate) fn start(&self, target: Target, options: &Options) -> Result<Running> {
        let folder = TempDir::new()?;
        let kordon = |args: &[&str]| {
            let mut command = Command::new(&self.kordon);
            command.env("KORDON_HOME", self.home.path()).args(args);
            command
        };
        let configure = |server: String| {
            let database =
                options.database.as_ref().map(|url| format!("database = {}", json!(url)));
            let text = format!("{}\n[servers.{SERVER}]\n{server}\n", database.unwrap_or_default());
            std::fs::write(self.home.path().join("kordon.toml"), text)
        };
        let backend =
            |mode| Process::spawn(Command::new(&self.this_program).args(["--backend", mode]));
        // Every target is sent the tokens, so that all requests weigh the same.
        let at = |path: &str, (process, address)| {
            (process, Some(Endpoint { address, path: path.into(), bearers: self.bearers.clone() }))
        };
        let announced = |mut process: Process| {
            process
                .announced_address()
                .map(|address| at(&format!("/mcp/{SERVER}"), (process, address)))
        };

        let (process, endpoint) = match target {
            Target::Direct => announced(backend("http")?)?,
            Target::Nginx => at("/mcp", peers::nginx(folder.path(), self.backend_address)?),
            Target::McpProxy => at("/", peers::mcp_proxy(folder.path(), self.backend_address)?),
            Target::Peer => {
                let line = options.peer.as_ref().context("give its command with --peer")?;
                at(&options.peer_path, peers::other(line, self.backend_address)?)
            }
            Target::Kordon => {
                configure(format!("url = \"http://{}/mcp\"", self.backend_address))?;
                announced(Process::spawn(&mut kordon(&["serve", "--listen", "127.0.0.1:0"]))?)?
            }
            Target::DirectStdio => (backend("stdio")?, None),
            Target::KordonStdio => {
                let program = json!(self.this_program.to_string_lossy());
                configure(format!("command = {program}\nargs = [\"--backend=stdio\"]"))?;
                // Pins the server beforehand, as any launch but the very first finds it.
                let listed = kordon(&["tools", "list"]).output()?;
                ensure!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
                (Process::spawn(&mut kordon(&["run", "--server", SERVER]))?, None)
            }
        };
        Ok(Running { process, endpoint, _folder: folder })
    }
}
