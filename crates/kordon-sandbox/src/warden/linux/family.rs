//! The processes that descend from the warden.

use std::fs;

use rustix::io::{Errno, Result};
use rustix::process::{Pid, Signal, WaitOptions, getpgid, kill_process, wait, waitpid};

use super::call::Reply;
use crate::files::entries;

/// A list of children can miss one that is just being handed over, so an empty one is read again.
const ROUNDS: u32 = 20;

/// Lets a call act on a process, or a group if negative, only within the family. A group never
/// mixes the family with strangers, since the server starts in a session of its own.
pub(super) fn may_reach(target: i32) -> Result<Reply> {
    let id = target.unsigned_abs();
    let in_group = |member: &u32| pid(*member).is_some_and(|it| getpgid(Some(it)).ok() == pid(id));
    match target {
        0 => Ok(Reply::Proceed),
        1.. if includes(id) => Ok(Reply::Proceed),
        1.. if process_of(id).is_some() => Err(Errno::PERM),
        ..=-2 if members().iter().any(in_group) => Ok(Reply::Proceed),
        _ => Err(Errno::SRCH),
    }
}

/// Takes a process or a thread. The warden's own threads are not included.
pub(super) fn includes(id: u32) -> bool {
    let parent = |id: &u32| field(&status(*id), "PPid:");
    std::iter::successors(parent(&id), parent).any(|ancestor| ancestor == std::process::id())
}

pub(super) fn process_of(thread: u32) -> Option<Pid> {
    pid(field(&status(thread), "Tgid:")?)
}

/// How many processes there are, and how many megabytes they hold that no file backs.
pub(crate) fn census() -> (u32, u32) {
    let members = members();
    let kilobytes = members.iter().map(|&member| status(member)).flat_map(|status| {
        ["RssAnon:", "RssShmem:", "VmSwap:"].map(|key| u64::from(field(&status, key).unwrap_or(0)))
    });
    (members.len() as u32, (kilobytes.sum::<u64>() / 1024) as u32)
}

/// Reaches daemons that left the process group: each death hands us the next generation.
pub(crate) fn kill_descendants() {
    let mut fruitless_rounds = 0;
    while wait(WaitOptions::NOHANG).err() != Some(Errno::CHILD) && fruitless_rounds < ROUNDS {
        let children = children(std::process::id()).into_iter().filter_map(pid);
        let killed: Vec<_> =
            children.filter(|&it| kill_process(it, Signal::KILL).is_ok()).collect();
        fruitless_rounds += u32::from(killed.is_empty());
        // Each by its id: another thread may reap it first, and a wait for any would then hang.
        for child in killed {
            let _ = waitpid(Some(child), WaitOptions::empty());
        }
    }
}

pub(super) fn tasks_on_machine() -> u64 {
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    load.split(['/', ' ']).nth(4).and_then(|tasks| tasks.parse().ok()).unwrap_or(0)
}

fn members() -> Vec<u32> {
    let (mut members, mut unvisited) = (Vec::new(), children(std::process::id()));
    while let Some(member) = unvisited.pop() {
        unvisited.extend(children(member));
        members.push(member);
    }
    members
}

fn children(parent: u32) -> Vec<u32> {
    // Not every kernel is built with the lists of children.
    if !fs::exists("/proc/thread-self/children").unwrap_or(false) {
        let all = entries("/proc".as_ref()).filter_map(|it| it.file_name().to_str()?.parse().ok());
        return all.filter(|&id| field(&status(id), "PPid:") == Some(parent)).collect();
    }
    let threads = entries(format!("/proc/{parent}/task").as_ref());
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|id| id.parse().ok()).collect()
}

/// The kernel escapes line breaks in the process's name, so that cannot forge a field.
fn status(id: u32) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{id}/status")).unwrap_or_default()).into()
}

fn field(status: &str, key: &str) -> Option<u32> {
    status.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}
