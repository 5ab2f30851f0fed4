//! Runs one server, and ends everything that it started once it exits or Kordon lets go of it.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::{ORDERS, Program};

/// How long a server has to exit after its input closes, and again after `SIGTERM`.
const GRACE: Duration = Duration::from_millis(600);
const CANNOT_START: u8 = 127;

enum Event {
    Released,
    Exited(u8),
}

/// Does the warden's job if this process was started for it. Call it first in `main`.
pub fn run_if_warden() -> Option<ExitCode> {
    let program: Program = serde_json::from_str(&std::env::var(ORDERS).ok()?).ok()?;
    Some(ExitCode::from(supervise(&program).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "cannot start `{}`: {error}", program.command);
        CANNOT_START
    })))
}

fn supervise(program: &Program) -> io::Result<u8> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let server = start(program)?;

    let (events, inbox) = mpsc::channel();
    watch(&events, move || signals.forever().next().map(|_| Event::Released));
    watch(&events, await_hangup);
    watch(&events, move || reap_until_exit(server));

    let status = match inbox.recv() {
        Ok(Event::Exited(status)) => Some(status),
        _ => await_exit(&inbox).or_else(|| {
            let _ = kill_process_group(server, Signal::TERM);
            await_exit(&inbox)
        }),
    };
    let _ = kill_process_group(server, Signal::KILL);
    #[cfg(target_os = "linux")]
    linux::kill_descendants();
    Ok(status.unwrap_or(1))
}

fn start(program: &Program) -> io::Result<Pid> {
    let mut command = Command::new(&program.command);
    command.args(&program.args).env_clear().envs(&program.env).process_group(0);
    if let Some(folder) = &program.cwd {
        std::env::set_current_dir(folder).map_err(|error| {
            io::Error::other(format!("its working folder {}: {error}", folder.display()))
        })?;
    }
    #[cfg(target_os = "linux")]
    linux::tie_to_warden(&mut command)?;
    Ok(Pid::from_child(&command.spawn()?))
}

fn watch(events: &Sender<Event>, watcher: impl FnOnce() -> Option<Event> + Send + 'static) {
    let events = events.clone();
    thread::spawn(move || watcher().map(|event| events.send(event)));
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

fn await_exit(inbox: &Receiver<Event>) -> Option<u8> {
    std::iter::from_fn(|| inbox.recv_timeout(GRACE).ok()).find_map(|event| match event {
        Event::Exited(status) => Some(status),
        Event::Released => None,
    })
}

#[cfg(target_os = "linux")]
mod linux {
    use rustix::process::{
        getpid, kill_process, set_child_subreaper, set_parent_process_death_signal,
    };

    use super::{Command, CommandExt, Errno, Pid, Signal, WaitOptions, io, wait};

    /// Orphans come to the warden instead of to init, and the server dies if the warden does.
    #[expect(unsafe_code, reason = "the death signal can only be set between fork and exec")]
    pub(super) fn tie_to_warden(command: &mut Command) -> io::Result<()> {
        set_child_subreaper(Some(getpid()))?;
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
        Ok(())
    }

    /// Reaches daemons that left the process group: each death hands us the next generation.
    pub(super) fn kill_descendants() {
        while wait(WaitOptions::NOHANG).err() != Some(Errno::CHILD) {
            if children().filter(|&child| kill_process(child, Signal::KILL).is_ok()).count() == 0 {
                return;
            }
            let _ = wait(WaitOptions::empty());
        }
    }

    fn children() -> impl Iterator<Item = Pid> {
        let parent_of = |pid: i32| {
            let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
            String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
        };
        std::fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .filter(move |&pid| parent_of(pid) == Some(std::process::id()))
            .filter_map(Pid::from_raw)
    }
}
