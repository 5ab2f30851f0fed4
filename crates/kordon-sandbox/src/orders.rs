//! What Kordon and a warden tell each other.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::io::{FdFlags, fcntl_setfd};
use serde::{Deserialize, Serialize};

use crate::files::Files;
use crate::{Program, own_executable};

/// Carries the [`Orders`]. Unlike arguments, a variable is hidden from other users.
const ORDERS: &str = "KORDON_WARDEN";

#[derive(Serialize, Deserialize)]
pub(crate) enum Orders {
    Unconfined(Program),
    Confined(Box<Confinement>, Line),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Confinement {
    pub install: Option<Install>,
    pub server: Step,
    pub limits: Limits,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Install {
    pub step: Step,
    /// Touched when the step succeeds.
    pub stamp: PathBuf,
}

/// One confined run of a program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub phase: Phase,
    pub program: Program,
    pub files: Files,
    pub sockets: Vec<PathBuf>,
    /// Listed loopback ports, for Seatbelt, which must know them in advance.
    pub local_ports: Vec<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    Installing,
    Serving,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub memory_mb: u32,
    pub processes: u32,
}

/// A warden's question: one line of JSON, answered with one byte, 1 for yes.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Question {
    LookUp(String),
    /// With the names that the address was handed out for.
    Connect(SocketAddr, Vec<String>),
}

/// The warden's end of the socket that carries its questions.
#[derive(Serialize, Deserialize)]
pub(crate) struct Line(RawFd);

impl Orders {
    pub(crate) fn received() -> Option<Self> {
        serde_json::from_str(&std::env::var(ORDERS).ok()?).ok()
    }

    pub(crate) fn warden(&self) -> io::Result<Command> {
        let mut command = Command::new(own_executable()?);
        command
            .arg0("kordon-warden")
            .env_clear()
            .env(ORDERS, serde_json::to_string(self)?)
            // A signal to Kordon's process group must leave the warden alive to clean up.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Ok(command)
    }
}

impl Confinement {
    /// The command that starts the warden, and Kordon's end of the line to it.
    #[expect(unsafe_code, reason = "only this child may inherit the socket")]
    pub(crate) fn warden(&self) -> io::Result<(Command, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        let line = Line(theirs.as_raw_fd());
        let mut command = Orders::Confined(Box::new(self.clone()), line).warden()?;
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(fcntl_setfd(&theirs, FdFlags::empty())?)) };
        Ok((command, ours))
    }
}

impl Line {
    #[expect(unsafe_code, reason = "an inherited descriptor is known only by its number")]
    pub(crate) fn open(self) -> io::Result<UnixStream> {
        // SAFETY: Kordon left this socket open for the warden, whose orders hold the only `Line`.
        let stream = unsafe { UnixStream::from_raw_fd(self.0) };
        fcntl_setfd(&stream, FdFlags::CLOEXEC)?;
        Ok(stream)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mb: 4096, processes: 256 }
    }
}
