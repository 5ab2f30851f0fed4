//! The user's own agent, as a command.

use std::io::{Read, Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;

use crate::stage::Entrance;
use crate::{Result, failed};

/// How much of a failed agent's standard error is shown.
const LAST_WORDS: u64 = 1000;

#[derive(Debug, Clone)]
pub struct LiveAgent {
    /// A command line for `sh`.
    pub command: String,
    /// For one run.
    pub patience: Duration,
}

/// Ends whatever the agent started, however its run ends.
struct Group(Option<Pid>);

impl LiveAgent {
    pub(crate) async fn run(&self, request: &str, entrance: &Entrance) -> Result<()> {
        let (mut input, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        writeln!(input, "{request}")?;
        input.rewind()?;
        let mut child = Command::new("sh")
            .args(["-c", &self.command])
            .env("KORDON_REQUEST", request)
            .env("KORDON_MCP_URL", entrance.url.as_str())
            .env("KORDON_MCP_TOKEN", &entrance.token)
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(errors.try_clone()?)
            .process_group(0)
            .spawn()?;
        let _group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
        let cause = match tokio::time::timeout(self.patience, child.wait()).await {
            Ok(Ok(status)) if status.success() => return Ok(()),
            Ok(status) => format!("the agent ended with {}", status?),
            Err(_) => format!("the agent took longer than {:?}", self.patience),
        };
        let mut words = Vec::new();
        errors
            .seek(std::io::SeekFrom::Start(errors.metadata()?.len().saturating_sub(LAST_WORDS)))?;
        errors.take(LAST_WORDS).read_to_end(&mut words)?;
        let words = String::from_utf8_lossy(&words);
        Err(failed(format!("{cause}\n{}", kordon_inspect::redact(&words)).trim()))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
