//! A child process that ends when it is dropped.

use std::io::Read;
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;
use tokio::process::{ChildStdin, ChildStdout};

use crate::client::Client;

const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_micros(250);

#[derive(Debug)]
pub(crate) struct Process {
    child: Child,
    /// Its standard error. A file never fills up and blocks the writer, as an unread pipe would.
    log: NamedTempFile,
    pub(crate) launched: Instant,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let log = NamedTempFile::new()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen()?);
        let launched = Instant::now();
        let child = command
            .spawn()
            .with_context(|| format!("could not run {:?}", command.get_program()))?;
        Ok(Self { child, log, launched })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn stdio_client(&mut self) -> Result<Client> {
        let pipes = self.child.stdin.take().zip(self.child.stdout.take());
        let (input, output) = pipes.context("the pipes are already in use")?;
        Ok(Client::stdio(ChildStdin::from_std(input)?, ChildStdout::from_std(output)?))
    }

    /// Waits for the line `listening on http://ADDRESS/mcp`.
    pub(crate) fn announced_address(&mut self) -> Result<SocketAddr> {
        self.wait_until(|log| {
            log.split_once("listening on http://")?.1.split_once('/')?.0.parse().ok()
        })
    }

    /// Polls `ready` with the log so far. It blocks, as tokio's timers are too coarse to time a start.
    pub(crate) fn wait_until<T>(&mut self, ready: impl Fn(&str) -> Option<T>) -> Result<T> {
        let mut log = String::new();
        loop {
            let running = self.child.try_wait()?.is_none();
            self.log.read_to_string(&mut log)?;
            ensure!(running && self.launched.elapsed() < PATIENCE, "it did not start: {log}");
            if let Some(value) = ready(&log) {
                return Ok(value);
            }
            std::thread::sleep(POLL);
        }
    }

    /// With `SIGKILL`. It is an error if it has ended by itself.
    pub(crate) fn kill(&mut self) -> Result<()> {
        ensure!(self.running(), "it had ended already: {}", self.unread_log());
        self.child.kill()?;
        Ok(self.child.wait().map(drop)?)
    }

    pub(crate) fn unread_log(&mut self) -> String {
        std::io::read_to_string(&mut self.log).unwrap_or_default()
    }

    fn running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // SIGTERM first, so that it takes its own children along. Errors mean that it has gone.
        if self.running() {
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        }
        let deadline = Instant::now() + PATIENCE;
        while self.running() && Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
