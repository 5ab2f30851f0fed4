//! Runs one server, and ends everything that it started once it exits or Kordon lets go of it.

#[cfg(target_os = "linux")]
mod dns;
#[cfg(target_os = "linux")]
pub(crate) mod linux;
mod network;
#[cfg(any(not(target_os = "linux"), test))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "built here only to be checked"))]
pub(crate) mod seatbelt;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

#[cfg(target_os = "linux")]
pub(crate) use linux as platform;
use network::Network;
#[cfg(not(target_os = "linux"))]
pub(crate) use seatbelt as platform;

use crate::Program;
use crate::orders::{Confinement, Install, Limits, Line, Orders, Phase, Step};

/// How long a server has to exit after its input closes, and again after `SIGTERM`.
const GRACE: Duration = Duration::from_millis(600);
/// How often memory and processes are counted.
const CENSUS: Duration = Duration::from_millis(500);
/// How long an installation is used before its sources are asked again.
const FRESH: Duration = Duration::from_hours(24);
const CANNOT_START: u8 = 127;

struct Warden {
    events: Sender<Event>,
    inbox: Receiver<Event>,
    is_released: bool,
}

enum Event {
    Released,
    Exited(u8),
}

pub(crate) fn run(orders: Orders) -> ExitCode {
    let status = Warden::new().and_then(|mut warden| match orders {
        Orders::Unconfined(program) => {
            let mut command = command(&program)?;
            platform::tie_to_warden(command.process_group(0))?;
            warden.supervise(spawn(&mut command)?, None)
        }
        Orders::Confined(confinement, line) => warden.confine(*confinement, line),
    });
    ExitCode::from(status.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "{error}");
        CANNOT_START
    }))
}

impl Warden {
    fn new() -> io::Result<Self> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
        let (events, inbox) = mpsc::channel();
        let warden = Self { events, inbox, is_released: false };
        warden.watch(move || signals.forever().next().map(|_| Event::Released));
        warden.watch(await_hangup);
        Ok(warden)
    }

    fn confine(&mut self, confinement: Confinement, line: Line) -> io::Result<u8> {
        let Confinement { install, server, limits } = confinement;
        let line = Arc::new(Mutex::new(line.open()?));
        let run = |warden: &mut Self, mut step: Step| {
            let scratch = scratch()?;
            let path = scratch.path().canonicalize()?;
            step.program.env.insert("TMPDIR".into(), path.to_string_lossy().into());
            step.files.write.push(path.clone());
            step.sockets.push(path);
            let network = Network::new(line.clone(), step.phase);
            warden.supervise(platform::start(step, network)?, Some(limits))
        };
        // If installing fails, what an earlier run installed may still work.
        if let Some(Install { step, stamp }) = install.filter(|install| !is_fresh(&install.stamp))
            && run(self, step)? == 0
        {
            File::create(stamp)?;
        }
        if self.is_released { Ok(1) } else { run(self, server) }
    }

    fn supervise(&mut self, server: Pid, limits: Option<Limits>) -> io::Result<u8> {
        self.watch(move || reap_until_exit(server));
        let outcome = self.next_event(limits).map(|event| match event {
            Event::Exited(status) => Some(status),
            Event::Released => {
                self.is_released = true;
                self.await_exit().or_else(|| {
                    let _ = kill_process_group(server, Signal::TERM);
                    self.await_exit()
                })
            }
        });
        let _ = kill_process_group(server, Signal::KILL);
        platform::kill_descendants();
        Ok(outcome?.unwrap_or(1))
    }

    /// Fails if a limit is passed first.
    fn next_event(&self, limits: Option<Limits>) -> io::Result<Event> {
        let Some(Limits { memory_mb, processes }) = limits else {
            return Ok(self.inbox.recv().unwrap_or(Event::Released));
        };
        loop {
            if let Ok(event) = self.inbox.recv_timeout(CENSUS) {
                return Ok(event);
            }
            let (count, megabytes) = platform::census();
            let (limit, what, key) = if count > processes {
                (processes, "processes", "processes")
            } else if megabytes > memory_mb {
                (memory_mb, "MB of memory", "memory_mb")
            } else {
                continue;
            };
            return Err(io::Error::other(format!(
                "the sandbox ended it for using more than {limit} {what}; \
                 `sandbox.{key} = {}` would allow more",
                limit.saturating_mul(2)
            )));
        }
    }

    fn await_exit(&self) -> Option<u8> {
        std::iter::from_fn(|| self.inbox.recv_timeout(GRACE).ok()).find_map(|event| match event {
            Event::Exited(status) => Some(status),
            Event::Released => None,
        })
    }

    fn watch(&self, watcher: impl FnOnce() -> Option<Event> + Send + 'static) {
        let events = self.events.clone();
        thread::spawn(move || watcher().map(|event| events.send(event)));
    }
}

fn command(program: &Program) -> io::Result<Command> {
    let mut command = Command::new(&program.command);
    command.args(&program.args).env_clear().envs(&program.env);
    if let Some(folder) = &program.cwd {
        let cannot_enter = |error| {
            let (name, folder) = (&program.command, folder.display());
            io::Error::other(format!("cannot start `{name}`: its working folder {folder}: {error}"))
        };
        std::env::set_current_dir(folder).map_err(cannot_enter)?;
    }
    Ok(command)
}

/// An installer stays off the streams that carry the protocol.
fn command_for(phase: Phase, program: &Program) -> io::Result<Command> {
    let mut command = command(program)?;
    if phase == Phase::Installing {
        command.stdin(Stdio::null()).stdout(io::stderr());
    }
    Ok(command)
}

fn spawn(command: &mut Command) -> io::Result<Pid> {
    let child = command.spawn().map_err(|error| {
        io::Error::other(format!("cannot start `{}`: {error}", command.get_program().display()))
    })?;
    Ok(Pid::from_child(&child))
}

/// Directly under /tmp, since the path of a socket in it must fit in about 100 bytes.
fn scratch() -> io::Result<tempfile::TempDir> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("kordon-").permissions(private).tempdir_in("/tmp")
}

fn is_fresh(stamp: &Path) -> bool {
    let touched = stamp.metadata().and_then(|stamp| stamp.modified());
    touched.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < FRESH))
}

/// Kordon is the only writer of the server's input, so a hang-up there means that it closed the
/// pipe or died. Waiting for it takes none of the server's data.
fn await_hangup() -> Option<Event> {
    let input = io::stdin();
    while poll(&mut [PollFd::new(&input, PollFlags::HUP)], None) == Err(Errno::INTR) {}
    Some(Event::Released)
}

fn reap_until_exit(server: Pid) -> Option<Event> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == server => {
                let code = status.exit_status().or(status.terminating_signal().map(|n| 128 + n));
                return Some(Event::Exited(
                    code.and_then(|code| code.try_into().ok()).unwrap_or(1),
                ));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return Some(Event::Exited(1)),
        }
    }
}
