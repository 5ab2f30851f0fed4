//! A home for Kordon, with one server on each transport, and what those servers saw.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use crate::client::Endpoint;
use crate::process::Process;

pub(super) const SERVERS: [&str; 2] = ["local", "remote"];
const IDENTITIES: usize = 4;
/// The local server has a child that neither reads its input nor heeds `SIGTERM`.
const LAUNCH: &str = r#"trap "" TERM; sleep 86400 & exec "$0" backend stdio "$1""#;

pub(super) struct Site {
    kordon: PathBuf,
    bearers: Arc<[String]>,
    pub remote: Process,
    folder: TempDir,
}

/// One line of `kordon audit verify`.
#[derive(Deserialize)]
pub(super) struct Journal {
    pub condition: String,
    pub records: u64,
}

impl Site {
    pub(super) fn new(kordon: PathBuf, settings: &str) -> Result<Self> {
        let (folder, program) = (TempDir::new()?, std::env::current_exe()?);
        let (home, work) = (folder.path().join("home"), folder.path().join("work"));
        [&home, &work].into_iter().try_for_each(std::fs::create_dir)?;
        let witness = work.join("seen");
        let mut remote =
            Process::spawn(Command::new(&program).args(["backend", "http"]).arg(&witness))?;
        let (address, args) =
            (remote.announced_address()?, json!(["-c", LAUNCH, program, witness]));
        let servers = format!(
            "[servers.local]\ncommand = 'sh'\nargs = {args}\nsandbox = 'off'\ntrusted = true\n\
             [servers.remote]\nurl = 'http://{address}/mcp'\ntrusted = true"
        );
        std::fs::write(home.join("kordon.toml"), format!("{settings}\n{servers}\n"))?;

        let site = Self { kordon, bearers: Arc::default(), remote, folder };
        let bearer = |number| {
            let token = site.output(&["token", "create", &format!("user-{number}")])?;
            Ok(format!("Bearer {}", token.trim()))
        };
        Ok(Self { bearers: (0..IDENTITIES).map(bearer).collect::<Result<_>>()?, ..site })
    }

    pub(super) fn kordon(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.kordon);
        command.args(args).env("KORDON_HOME", self.folder.path().join("home"));
        command.current_dir(self.folder.path().join("work"));
        command
    }

    pub(super) fn output(&self, args: &[&str]) -> Result<String> {
        let output = self.kordon(args).output();
        let output = output.with_context(|| format!("could not run {}", self.kordon.display()))?;
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
        ensure!(output.status.success(), "`kordon {}`: {}{}", args.join(" "), stdout?, stderr?);
        Ok(stdout?)
    }

    pub(super) fn serve(&self) -> Result<Process> {
        Process::spawn(&mut self.kordon(&["serve", "--listen", "127.0.0.1:0"]))
    }

    pub(super) fn endpoint(&self, serving: &mut Process) -> Result<Endpoint> {
        let address = serving.announced_address()?;
        Ok(Endpoint { address, path: "/mcp".into(), bearers: self.bearers.clone() })
    }

    /// Fails unless all of them are sound.
    pub(super) fn journals(&self) -> Result<Vec<Journal>> {
        Ok(serde_json::from_str(&self.output(&["audit", "verify", "--json"])?)?)
    }

    /// The marks of the calls that reached a server, in order. Fails if one came twice.
    pub(super) fn seen(&self) -> Result<Vec<u64>> {
        let witness = std::fs::read_to_string(self.folder.path().join("work/seen"))?;
        let mut marks = witness.lines().map(str::parse).collect::<Result<Vec<u64>, _>>()?;
        marks.sort_unstable();
        let twice = marks.array_windows().find(|[one, next]| one == next);
        ensure!(twice.is_none(), "a server got one call twice: {twice:?}");
        Ok(marks)
    }
}
