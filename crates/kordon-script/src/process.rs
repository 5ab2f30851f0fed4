//! The gateway's end of the pipes to one engine.

use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines, Take};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use crate::protocol::{self, Event};
use crate::{Ending, Engine, Limit};

/// The most that is kept of an uncaught error, or of a dying engine's last words.
pub(crate) const MAX_ERROR_BYTES: usize = 2000;

/// Dropping it closes the engine's input. The engine then exits, or else its warden kills it.
pub(crate) struct Process {
    input: ChildStdin,
    events: Lines<BufReader<Take<ChildStdout>>>,
    log: Take<ChildStderr>,
    sent_bytes: u64,
}

impl Process {
    pub(crate) fn start(engine: &Engine) -> Result<Self, Ending> {
        let mut child = engine.spawn().map_err(broken)?;
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), log) = streams.ok_or_else(|| broken("a stream is not piped"))?;
        let sent_bytes = engine.limits.sent_bytes;
        let events = BufReader::new(output.take(sent_bytes)).lines();
        Ok(Self { input, events, log: log.take(MAX_ERROR_BYTES as u64), sent_bytes })
    }

    pub(crate) async fn send(&mut self, message: &(impl Serialize + Sync)) -> Result<(), Ending> {
        let line = protocol::line(message).map_err(broken)?;
        match self.input.write_all(&line).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.last_words().await),
        }
    }

    /// Cancelling this loses no event.
    pub(crate) async fn receive(&mut self) -> Result<Event, Ending> {
        let line = self.events.next_line().await;
        if self.events.get_ref().get_ref().limit() == 0 {
            return Err(Ending::Exceeded(Limit::Sent(self.sent_bytes)));
        }
        match line.map_err(broken)? {
            Some(line) => serde_json::from_str(&line).map_err(|_| broken("it sent nonsense")),
            None => Err(self.last_words().await),
        }
    }

    async fn last_words(&mut self) -> Ending {
        let mut log = Vec::new();
        let _ = self.log.read_to_end(&mut log).await;
        match String::from_utf8_lossy(&log).trim() {
            "" => broken("it exited early"),
            words => broken(words),
        }
    }
}

fn broken(cause: impl ToString) -> Ending {
    Ending::Broken(cause.to_string())
}
