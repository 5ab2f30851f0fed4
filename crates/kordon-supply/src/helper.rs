//! Running the user's own npm, docker or cosign.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::{Launch, Result, SupplyError};

/// Long enough to pull an image.
const PATIENCE: Duration = Duration::from_secs(300);
const MAX_OUTPUT: u64 = 16 << 20;

/// `program`, with the folder and the variables that the server would have.
pub(crate) fn beside(launch: &Launch, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(&launch.env).current_dir(&launch.cwd);
    command
}

/// The standard output of a command that must succeed.
pub(crate) fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let failure = |cause: String| SupplyError::Helper { program: program.clone(), cause };
    let spawned =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => SupplyError::NotInstalled(program.clone()),
        _ => failure(error.to_string()),
    })?;
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let stdout = stdout.recv_timeout(PATIENCE).inspect_err(|_| _ = child.kill());
    let status = child.wait().map_err(|error| failure(error.to_string()))?;
    let stdout = stdout.map_err(|_| failure("it did not answer in time".into()))?;
    if status.success() {
        return Ok(stdout);
    }
    let stderr = stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
    let stderr = String::from_utf8_lossy(&stderr);
    let reasons = stderr.lines().filter(|line| !line.to_lowercase().contains("warn"));
    let reason = reasons.take(2).collect::<Vec<_>>().join(" ");
    Err(failure(format!("{reason:.300} ({status})").trim().into()))
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe?.take(MAX_OUTPUT).read_to_end(&mut bytes).ok()?;
        sender.send(bytes).ok()
    });
    receiver
}
