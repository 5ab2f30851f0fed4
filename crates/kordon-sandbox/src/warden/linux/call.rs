//! A system call that waits for the warden: seccomp's user notifications.

#![expect(unsafe_code, reason = "no maintained library wraps this kernel interface without C")]

use std::ffi::OsString;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::{io, ptr};

use rustix::io::{Errno, Result};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::family;

/// Switches straight between the caller and the warden on one core, from Linux 6.6.
const SYNC_WAKE_UP: libc::c_ulong = 1;
/// No page is smaller, so a read that ends on a multiple of this stays in mapped memory.
const PAGE: u64 = 4096;

pub(super) struct Listener(OwnedFd);

#[derive(Clone)]
pub(super) struct Call {
    listener: Arc<Listener>,
    id: u64,
    pub thread: u32,
    pub number: libc::c_long,
    pub args: [u64; 6],
}

pub(super) enum Reply {
    /// The kernel carries the call out, and reads its memory again. So this must never rest on a
    /// check of that memory, which another thread can change.
    Proceed,
    /// The warden has done it.
    Done,
    /// The warden has opened it, for a caller that gave these flags.
    File(OwnedFd, rustix::fs::OFlags),
}

impl Listener {
    /// Puts the calling thread under the filter.
    pub(super) fn install(filter: &[libc::sock_filter]) -> io::Result<Arc<Self>> {
        let program =
            libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
        // Once the warden has a call, a signal must not restart it, or it would be done twice.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` points to `len` instructions, which the kernel only copies.
        let fd = unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        };
        let fd = checked(fd).map_err(|error| {
            io::Error::other(format!(
                "the kernel refused a seccomp filter with a listener ({error})"
            ))
        })?;
        // SAFETY: the call returned a new descriptor, which nothing else owns.
        let listener = Self(unsafe { OwnedFd::from_raw_fd(fd as i32) });
        // SAFETY: this request takes its argument by value. Older kernels refuse it, harmlessly.
        unsafe {
            libc::ioctl(listener.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP)
        };
        Ok(Arc::new(listener))
    }

    pub(super) fn next(self: &Arc<Self>) -> Option<Call> {
        loop {
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // SAFETY: the request fills in a zeroed `seccomp_notif`.
            match unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) } {
                Ok(()) => {
                    let libc::seccomp_notif { id, pid: thread, data, .. } = notice;
                    let (number, args) = (data.nr.into(), data.args);
                    return Some(Call { listener: self.clone(), id, thread, number, args });
                }
                Err(Errno::INTR | Errno::NOENT) => {}
                Err(_) => return None,
            }
        }
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` takes.
    unsafe fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<()> {
        // SAFETY: the caller vouches for the type, and the reference for the memory.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, ptr::from_mut(argument)) }.into())
            .map(drop)
    }
}

impl Call {
    pub(super) fn reply(&self, reply: Result<Reply>) {
        let (error, flags) = match reply {
            Ok(Reply::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::Done) => (0, 0),
            Ok(Reply::File(file, flags)) => match self.hand_over(&file, flags) {
                Ok(()) => return,
                Err(error) => (-error.raw_os_error(), 0),
            },
            Err(error) => (-error.raw_os_error(), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error, flags };
        // SAFETY: the request reads a `seccomp_notif_resp`. It fails only if the caller has died.
        let _ = unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// A copy of the caller's memory.
    pub(super) fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec {
            iov_base: ptr::without_provenance_mut(address as usize),
            iov_len: length,
        };
        // SAFETY: `local` covers `bytes` exactly, and `remote` is read only in the other process.
        let read = unsafe { libc::process_vm_readv(self.thread as i32, &local, 1, &remote, 1, 0) };
        if checked(read as _)? as usize == length { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    pub(super) fn text(&self, mut address: u64) -> Result<PathBuf> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let chunk = self.bytes(address, (PAGE - address % PAGE).min(256) as usize)?;
            if let Ok(end) = std::ffi::CStr::from_bytes_until_nul(&chunk) {
                text.extend_from_slice(end.to_bytes());
                return Ok(OsString::from_vec(text).into());
            }
            address += chunk.len() as u64;
            text.extend(chunk);
        }
        Err(Errno::NAMETOOLONG)
    }

    /// Makes a path absolute, from the caller's open `folder` or its working folder.
    pub(super) fn locate(&self, folder: i32, path: PathBuf) -> Result<PathBuf> {
        let base = match folder {
            _ if path.is_absolute() => return Ok(path),
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            _ => format!("/proc/{}/fd/{folder}", self.thread),
        };
        Ok(std::fs::read_link(base).map_err(|_| Errno::BADF)?.join(path))
    }

    /// The socket in the first argument. The caller cannot swap it for another afterwards.
    pub(super) fn socket(&self) -> Result<OwnedFd> {
        let process = family::process_of(self.thread).ok_or(Errno::SRCH)?;
        let process = pidfd_open(process, PidfdFlags::empty())?;
        // If the caller is still waiting, its id has not passed to another process.
        // SAFETY: the request reads a `u64`.
        unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }?;
        pidfd_getfd(process, self.args[0] as i32, PidfdGetfdFlags::empty())
    }

    fn hand_over(&self, file: &OwnedFd, flags: rustix::fs::OFlags) -> Result<()> {
        let mut request = libc::seccomp_notif_addfd {
            id: self.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: (flags & rustix::fs::OFlags::CLOEXEC).bits(),
        };
        // SAFETY: the request reads a `seccomp_notif_addfd`.
        unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }
}

fn checked(result: libc::c_long) -> Result<libc::c_long> {
    match result {
        -1 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
        _ => Ok(result),
    }
}
