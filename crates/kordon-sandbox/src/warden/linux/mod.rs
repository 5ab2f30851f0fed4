//! Confinement on Linux, with neither root nor namespaces.
//!
//! Landlock says which files a server may use. A seccomp filter refuses the system calls that lead
//! around it, and hands those that need judgement to the warden. Only what Linux 6.2 offers is
//! used, so that every supported kernel behaves alike.

mod bpf;
mod call;
mod family;
mod filter;
mod paths;
mod ruleset;
mod sockets;
mod views;

use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::{io, thread};

use rustix::process::{self, Pid, Resource, Rlimit, Signal};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use call::{Call, Listener};
pub(super) use family::{census, kill_descendants};
use filter::Request;
use paths::Paths;
use sockets::Sockets;

use super::network::Network;
use crate::orders::Step;

pub(crate) const MECHANISM: &str = "Landlock and seccomp";
pub(crate) const FIX: &str = "use Linux 6.2 or later with `landlock` in the `lsm=` boot option and \
    `kernel.yama.ptrace_scope` below 2 (in a container, add the SYS_PTRACE capability)";
pub(crate) const LIMITS: &[&str] = &[];

/// Tasks that may start, beyond those on the machine now, before the next census ends the server.
const TASK_HEADROOM: u64 = 8192;

pub(super) fn start(step: Step, network: Network) -> io::Result<Pid> {
    crate::hide_own_memory()?;
    let mut command = super::command_for(step.phase, &step.program)?;
    tie_to_warden(&mut command)?;
    isolate(&mut command);
    let ruleset = ruleset::build(&step.files)?;
    let paths = Paths::new(step.files);
    let sockets = Arc::new(Sockets::new(network, step.sockets));

    // Both mechanisms bind one thread and whatever it starts. So a thread confines itself and
    // starts the server, while the rest of the warden stays free to act for it.
    let (send_listener, listener) = mpsc::channel();
    let (send_server, server) = mpsc::channel();
    thread::spawn(move || {
        let confine_and_spawn = || {
            drop_capabilities()?;
            ruleset::enter(ruleset)?;
            let _ = send_listener.send(Listener::install(&filter::program())?);
            super::spawn(&mut command)
        };
        let _ = send_server.send(confine_and_spawn());
        // The server's death signal is tied to this thread.
        loop {
            thread::park();
        }
    });
    thread::spawn(move || listener.recv().map(|listener| mediate(&listener, &paths, &sockets)));
    server.recv().map_err(io::Error::other)?
}

/// Orphans come to the warden instead of to init, and the server dies if the warden does.
#[expect(unsafe_code, reason = "the death signal can only be set between fork and exec")]
pub(super) fn tie_to_warden(command: &mut Command) -> io::Result<()> {
    process::set_child_subreaper(Some(process::getpid()))?;
    let tie = || Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(tie) };
    Ok(())
}

/// Shows that the warden can act for a confined process, which takes the right to trace it.
pub(crate) fn check_from_inside() -> io::Result<()> {
    TcpStream::connect(sockets::NAME_SERVER).map(drop).map_err(|error| {
        io::Error::other(format!("Kordon may not connect on a server's behalf ({error})"))
    })
}

fn mediate(listener: &Arc<Listener>, paths: &Paths, sockets: &Arc<Sockets>) {
    while let Some(call) = listener.next() {
        match filter::decode(&call) {
            Some(Request::Path(request)) => call.reply(paths.serve(&call, request)),
            Some(Request::Reach(target)) => call.reply(family::may_reach(target)),
            Some(Request::Listen) => call.reply(sockets.listen(&call)),
            Some(Request::Connect) => in_background(call, sockets.clone()),
            None => call.reply(Err(rustix::io::Errno::NOSYS)),
        }
    }
}

/// A connection can take minutes, during which other threads of the server go on.
fn in_background(call: Call, sockets: Arc<Sockets>) {
    let copy = call.clone();
    if thread::Builder::new().spawn(move || sockets.connect(&copy)).is_err() {
        call.reply(Err(rustix::io::Errno::AGAIN));
    }
}

/// Gives the server a session of its own, which has no terminal and no outside process group to
/// join, and none of the descriptors that Kordon itself inherited.
#[expect(unsafe_code, reason = "these apply between fork and exec")]
fn isolate(command: &mut Command) {
    let inherited = process::getrlimit(Resource::Nproc).current.unwrap_or(u64::MAX);
    let tasks = Some(inherited.min(family::tasks_on_machine() + TASK_HEADROOM));
    let isolate = move || {
        process::setsid()?;
        process::setrlimit(Resource::Nproc, Rlimit { current: tasks, maximum: tasks })?;
        // SAFETY: this only marks descriptors, and touches no memory.
        match unsafe {
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    // SAFETY: the closure makes three system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(isolate) };
}

/// Matters when Kordon runs as root. With no new privileges, `exec` does not bring them back.
fn drop_capabilities() -> io::Result<()> {
    let none = CapabilitySet::empty();
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?)
}
