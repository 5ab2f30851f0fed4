//! The stdio transport.

use std::collections::VecDeque;
use std::sync::Arc;

use kordon_inspect::{inert, redact};
use kordon_sandbox::{Plan, Program};
use kordon_wire::Message;
use parking_lot::Mutex;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::task::JoinSet;

use crate::Failure;
use crate::pipe::{self, LineReader};
use crate::switchboard::Switchboard;

/// How much of a server's last words explains its exit.
const TAIL_LINES: usize = 8;
const LINE_CHARS: usize = 300;
/// A server that chatters on standard output is reported this often, and then only skipped.
const REPORTED_NOISE: usize = 5;

#[derive(Debug)]
pub(crate) struct Process {
    input: Mutex<Option<pipe::Sender<Vec<u8>>>>,
    writer: tokio::task::AbortHandle,
}

impl Process {
    pub(crate) fn start(
        name: &str,
        plan: &Plan,
        board: &Arc<Switchboard>,
        tasks: &mut JoinSet<()>,
    ) -> Result<Self, Failure> {
        let cannot_start = |error| Failure::NotSent(format!("cannot start it: {error}"));
        let plan = plan.clone();
        let mut child = plan.spawn().map_err(cannot_start)?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(cannot_start(std::io::ErrorKind::BrokenPipe.into()));
        };

        let (input, queued) = pipe::queue();
        let writer = tasks.spawn(async move { drop(queued.write_to(stdin, |line| line).await) });

        let (board, log) = (board.clone(), Log::new(name, plan.program()));
        tasks.spawn(async move {
            let ((), tail) =
                tokio::join!(read_messages(stdout, &board, &log), read_log(stderr, &log, &plan));
            let status = child.wait().await.ok().and_then(|status| status.code()).unwrap_or(1);
            let mut cause = format!("it exited with status {status}");
            if !tail.last.is_empty() {
                cause += &format!(": {}", Vec::from(tail.last).join(" | "));
            }
            if let Some(hint) = tail.hint {
                cause += &format!(" ({})", inert(&hint));
            }
            board.close(Failure::Broken(cause));
        });
        Ok(Self { input: Mutex::new(Some(input)), writer })
    }

    pub(crate) fn send(&self, message: &Message) -> Result<(), Failure> {
        let line = message.encode("", "\n");
        let bytes = line.len();
        match &*self.input.lock() {
            Some(input) if input.is_congested() => Err("it has stopped reading its input"),
            Some(input) if input.send(line, bytes) => Ok(()),
            _ => Err("its input is closed"),
        }
        .map_err(|cause| Failure::NotSent(cause.into()))
    }

    /// Closes the server's input, which its warden takes as the order to end it.
    pub(crate) fn release(&self) {
        self.input.lock().take();
        self.writer.abort();
    }
}

async fn read_messages(stdout: ChildStdout, board: &Switchboard, log: &Log) {
    let mut lines = LineReader::new(stdout);
    let mut noise = 0;
    while let Some(line) = lines.next().await {
        let start = line.text().trim_ascii_start();
        let plain_text =
            (!start.starts_with(b"{") && noise < REPORTED_NOISE).then(|| log.safe(start));
        let message = line.parse();
        if let Err(malformed) = &message
            && noise < REPORTED_NOISE
        {
            noise += 1;
            let what = plain_text.filter(|text| !text.is_empty()).unwrap_or(malformed.to_string());
            tracing::warn!("{}: skipped a line that is not a message: {}", log.name, inert(&what));
        }
        board.deliver(message, None);
    }
}

/// The end of a server's log.
#[derive(Default)]
struct Tail {
    last: VecDeque<String>,
    /// The latest refusal by the sandbox. A stack trace often pushes its line out of `last`.
    hint: Option<String>,
}

/// Passes the server's log on, and returns the end of it.
async fn read_log(stderr: ChildStderr, log: &Log, plan: &Plan) -> Tail {
    let mut lines = LineReader::new(stderr);
    let mut tail = Tail::default();
    while let Some(line) = lines.next().await {
        let line = log.safe(line.text());
        tracing::info!("{}: {line}", log.name);
        if let Some(hint) = plan.explain(&line).filter(|hint| tail.hint.as_ref() != Some(hint)) {
            tracing::warn!("{}: {}", log.name, inert(&hint));
            tail.hint = Some(hint);
        }
        if tail.last.len() == TAIL_LINES {
            tail.last.pop_front();
        }
        tail.last.push_back(line);
    }
    tail
}

/// Makes a server's own words fit to show.
struct Log {
    name: String,
    /// What the configuration gave it, which may be a credential in no known format.
    given: Vec<String>,
}

impl Log {
    fn new(name: &str, program: &Program) -> Self {
        let is_credential = |name: &str, value: &str| {
            value.len() >= 6
                && (kordon_inspect::is_secret_name(name) || !value.contains(['/', ' ']))
        };
        let given = program.env.iter().filter(|(name, value)| is_credential(name, value));
        Self { name: inert(name).into(), given: given.map(|(_, value)| value.clone()).collect() }
    }

    fn safe(&self, line: &[u8]) -> String {
        let line = String::from_utf8_lossy(line.trim_ascii()).into_owned();
        let line = self.given.iter().fold(line, |line, value| line.replace(value, "[masked]"));
        inert(&redact(&line).chars().take(LINE_CHARS).collect::<String>()).into()
    }
}
