//! Runs the program once, within a cap on its output.

use std::io;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

const MAX_COMPLAINT_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub command: &'a [String],
    pub max_output: usize,
}

pub(crate) struct Output {
    pub text: String,
    /// The program had more to say, and was ended.
    pub is_cut: bool,
}

/// Ends a run and all that it started, also when the call is cancelled or out of time.
struct Group(Option<Pid>);

impl Runner<'_> {
    pub(crate) async fn run(self, args: &[String]) -> Result<Output, String> {
        let (program, common) = self.command.split_first().ok_or("there is no program")?;
        let broken = |error: io::Error| format!("cannot run `{program}`: {error}");
        let mut child = Command::new(program)
            .args(common)
            .args(args)
            .env_remove(crate::TEXT)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(broken)?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or("no pipes")?;

        let (output, complaint, status) = tokio::try_join!(
            read(stdout, self.max_output, || group.end()),
            read(stderr, MAX_COMPLAINT_BYTES, || {}),
            // What it leaves running would hold the pipes open.
            async { child.wait().await.inspect(|_| group.end()) },
        )
        .map_err(broken)?;
        if status.success() || output.is_cut {
            return Ok(output);
        }
        let said = if complaint.text.trim().is_empty() { output } else { complaint };
        Err(format!("`{program}` failed ({status}): {}", said.text.trim()))
    }
}

/// Keeps the start of a stream, and discards the rest.
async fn read(
    mut stream: impl AsyncRead + Unpin,
    cap: usize,
    on_excess: impl Fn(),
) -> io::Result<Output> {
    let mut bytes = Vec::new();
    let is_cut = (&mut stream).take(cap as u64 + 1).read_to_end(&mut bytes).await? > cap;
    if is_cut {
        bytes.truncate(cap);
        on_excess();
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    }
    Ok(Output { text: String::from_utf8_lossy(&bytes).into(), is_cut })
}

impl Output {
    pub(crate) fn into_text(self) -> String {
        if self.is_cut {
            self.text + "\n[The output is cut here, at the limit.]"
        } else {
            self.text
        }
    }
}

impl Group {
    fn end(&self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}
