//! Files that a server sees differently: the resolver's settings, and `/proc`.

use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{MemfdFlags, OFlags, memfd_create};

use super::family;
use super::paths::open_exactly;
use super::sockets::NAME_SERVER;

/// Opens `path` for reading, if it is one of these.
pub(super) fn open(path: &Path, thread: u32) -> Option<OwnedFd> {
    match path.to_str()? {
        // `use-vc` makes resolvers ask over TCP, where the warden sees the connection.
        "/etc/resolv.conf" => {
            holding(&format!("nameserver {}\nsearch .\noptions use-vc\n", NAME_SERVER.ip()))
        }
        // The warden must see every other name, to know what an address stands for.
        "/etc/hosts" => {
            let machine = rustix::system::uname();
            holding(&format!(
                "127.0.0.1 localhost {}\n::1 localhost\n",
                machine.nodename().to_string_lossy()
            ))
        }
        "/proc/mounts" => of_process("self/mounts", thread),
        path => of_process(path.strip_prefix("/proc/")?, thread),
    }
}

/// Granting all of `/proc` would show every process's arguments, where people put passwords.
fn of_process(path: &str, thread: u32) -> Option<OwnedFd> {
    let (who, file) = path.split_once('/').filter(|(_, file)| !file.contains(".."))?;
    let id = match who {
        "self" => family::process_of(thread)?.as_raw_nonzero().get().unsigned_abs(),
        "thread-self" => thread,
        id => id.parse().ok()?,
    };
    let file = open_exactly(format!("/proc/{id}/{file}").as_ref(), OFlags::RDONLY).ok()?;
    family::includes(id).then_some(file)
}

fn holding(text: &str) -> Option<OwnedFd> {
    let mut file = File::from(memfd_create("kordon", MemfdFlags::CLOEXEC).ok()?);
    file.write_all(text.as_bytes()).and_then(|()| file.rewind()).ok()?;
    Some(file.into())
}
