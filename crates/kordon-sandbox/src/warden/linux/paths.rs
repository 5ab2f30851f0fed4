//! Does for a server what its grants allow but Landlock cannot express.
//!
//! A folder with something hidden in it is granted entry by entry, which leaves no right to add,
//! remove or rename entries, or to use new ones. The warden does that, on its own copy of the path.
//! Whatever it declines goes on to Landlock, so a server gains nothing by changing the path.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, RenameFlags, ResolveFlags};
use rustix::io::{Errno, Result};

use super::call::{Call, Reply};
use super::views;
use crate::files::Files;

pub(super) struct Paths {
    files: Files,
    /// The writable grants that no single rule covers.
    assisted: Vec<PathBuf>,
}

/// The numbers are the call's flags and mode, and for a link the address of its content.
#[derive(Clone, Copy)]
pub(super) enum Operation {
    Open(At, u64, u64),
    MakeFolder(At, u64),
    Remove(At, u64),
    Link(u64, At),
    Rename(At, At, u64),
    SetMode(At, u64),
}

/// A path in the caller's memory, and the descriptor that it starts from.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub folder: i32,
    pub path: u64,
}

/// A checked name in an open folder.
struct Entry {
    folder: OwnedFd,
    name: OsString,
    holds_hidden: bool,
}

impl Paths {
    pub(super) fn new(files: Files) -> Self {
        let needs_help =
            |grant: &&PathBuf| files.hidden_in(grant).next().is_some() || !grant.exists();
        Self { assisted: files.write.iter().filter(needs_help).cloned().collect(), files }
    }

    pub(super) fn serve(&self, call: &Call, operation: Operation) -> Result<Reply> {
        match operation {
            Operation::SetMode(at, mode) => self.set_mode(call, at, mode),
            _ => self.assist(call, operation).unwrap_or(Ok(Reply::Proceed)),
        }
    }

    fn assist(&self, call: &Call, operation: Operation) -> Option<Result<Reply>> {
        let entry = |at: At| self.entry(&at.read(call).ok()?);
        // Moving or replacing a folder would change what the hidden paths in it lead to.
        let movable = |at| entry(at).filter(|entry| !entry.holds_hidden);
        let outcome = match operation {
            Operation::Open(at, flags, mode) => {
                return self.open(
                    call,
                    &at.read(call).ok()?,
                    OFlags::from_bits_retain(flags as u32),
                    mode,
                );
            }
            _ if self.assisted.is_empty() => return None,
            Operation::MakeFolder(at, mode) => {
                let Entry { folder, name, .. } = entry(at)?;
                fs::mkdirat(folder, name, permissions(mode))
            }
            Operation::Remove(at, flags) => {
                let Entry { folder, name, .. } = movable(at)?;
                fs::unlinkat(folder, name, AtFlags::from_bits_retain(flags as u32))
            }
            Operation::Link(content, at) => {
                let Entry { folder, name, .. } = movable(at)?;
                fs::symlinkat(call.text(content).ok()?, folder, name)
            }
            Operation::Rename(from, to, flags) => {
                let (from, to) = (movable(from)?, movable(to)?);
                let flags = RenameFlags::from_bits_truncate(flags as u32) - RenameFlags::WHITEOUT;
                fs::renameat_with(from.folder, from.name, to.folder, to.name, flags)
            }
            Operation::SetMode(..) => return None,
        };
        Some(outcome.map(|()| Reply::Done))
    }

    fn open(&self, call: &Call, path: &Path, flags: OFlags, mode: u64) -> Option<Result<Reply>> {
        if !flags.intersects(OFlags::ACCMODE | OFlags::CREATE | OFlags::DIRECTORY)
            && let Some(view) = views::open(path, call.thread)
        {
            return Some(Ok(Reply::File(view, flags)));
        }
        let Entry { folder, name, .. } = self.entry(path)?;
        // A named pipe must not keep the warden waiting.
        let careful =
            flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        match fs::openat(folder, name, careful, permissions(mode)) {
            Ok(file) => Some(fs::fcntl_setfl(&file, flags).map(|()| Reply::File(file, flags))),
            Err(Errno::LOOP | Errno::NOTDIR) => None,
            Err(error) => Some(Err(error)),
        }
    }

    /// Landlock does not cover modes, so here the warden's refusal is final.
    fn set_mode(&self, call: &Call, at: At, mode: u64) -> Result<Reply> {
        let mut path = at.read(call)?;
        if let Ok(own) = path.strip_prefix("/proc/self") {
            path = Path::new("/proc").join(call.thread.to_string()).join(own);
        }
        let path = real(&path)?;
        if !self.files.may_write(&path) || path.starts_with("/dev") {
            return Err(Errno::ACCESS);
        }
        let file = open_exactly(&path, OFlags::PATH)?;
        fs::chmod(name_of(&file), permissions(mode)).map(|()| Reply::Done)
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        let is_kernels = |path: &Path| path.starts_with("/proc") || path.starts_with("/dev");
        let is_under = |grants: &[PathBuf]| grants.iter().any(|grant| path.starts_with(grant));
        // Most opens are of a runtime's own files, and are not worth resolving.
        if self.assisted.is_empty() || (!is_under(&self.assisted) && is_under(&self.files.read)) {
            return None;
        }
        let (folder, name) = (real(path.parent()?).ok()?, path.file_name()?);
        let path = folder.join(name);
        // Below the grant, a sensitive name is declined even if it did not exist at the start.
        let allows = |grant: &PathBuf| {
            self.files.reaches(grant, &path)
                && (!self.files.is_sensitive(&path) || self.files.is_sensitive(grant))
        };
        (self.assisted.iter().any(allows) && !is_kernels(&path)).then_some(())?;
        Some(Entry {
            folder: open_exactly(&folder, OFlags::PATH | OFlags::DIRECTORY).ok()?,
            name: name.into(),
            holds_hidden: self.files.hidden_in(&path).next().is_some(),
        })
    }
}

impl At {
    fn read(self, call: &Call) -> Result<PathBuf> {
        let path = Some(call.text(self.path)?).filter(|path| !path.as_os_str().is_empty());
        call.locate(self.folder, path.ok_or(Errno::NOENT)?)
    }
}

pub(super) fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::NOENT))
}

/// Fails if any part of the path has become a link since it was checked.
pub(super) fn open_exactly(path: &Path, flags: OFlags) -> Result<OwnedFd> {
    fs::openat2(CWD, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

/// A name for an open file, for calls that take no descriptor.
pub(super) fn name_of(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn permissions(mode: u64) -> Mode {
    Mode::from_bits_truncate(mode as u32) - Mode::SUID
}
