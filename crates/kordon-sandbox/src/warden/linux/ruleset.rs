//! Turns grants into Landlock rules.

use std::io;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};

use crate::files::{Files, entries};

/// The first version that covers truncation.
const VERSION: ABI = ABI::V3;

/// What `/proc` tells about the machine. What it tells about processes goes through the warden.
const MACHINE_FACTS: &[&str] =
    &["cpuinfo", "filesystems", "loadavg", "meminfo", "stat", "sys", "uptime", "version", "vmstat"];

pub(super) fn build(files: &Files) -> io::Result<RulesetCreated> {
    let (read, all) = (AccessFs::from_read(VERSION), AccessFs::from_all(VERSION));
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)
        .and_then(Ruleset::create)
        .map_err(|_| io::Error::other("this kernel lacks Landlock 3, or has it switched off"))?;

    allow(&mut ruleset, Path::new("/proc"), AccessFs::ReadDir.into())?;
    for name in MACHINE_FACTS {
        allow(&mut ruleset, &Path::new("/proc").join(name), read)?;
    }
    let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    for (grants, rights) in [(&files.read, read), (&files.write, write)] {
        for grant in grants {
            allow_around_hidden(&mut ruleset, files, grant, rights)?;
        }
    }
    Ok(ruleset)
}

/// Confines the calling thread, and forbids it new privileges.
pub(super) fn enter(ruleset: RulesetCreated) -> io::Result<()> {
    ruleset.restrict_self().map(drop).map_err(io::Error::other)
}

/// Landlock cannot subtract, so a folder with something hidden in it is granted entry by entry.
fn allow_around_hidden(
    ruleset: &mut RulesetCreated,
    files: &Files,
    path: &Path,
    rights: BitFlags<AccessFs>,
) -> io::Result<()> {
    if files.hidden_in(path).next().is_none() && path != "/" {
        return allow(ruleset, path, rights);
    }
    allow(ruleset, path, AccessFs::ReadDir.into())?;
    entries(path)
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .map(|entry| entry.path())
        .filter(|entry| !files.hidden.contains(entry) && entry != "/proc" && entry != "/dev")
        .try_for_each(|entry| allow_around_hidden(ruleset, files, &entry, rights))
}

/// A path that does not exist gets no rule. Nor does one that has gained a link since it was
/// checked, as another running server could arrange.
fn allow(ruleset: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
    let links =
        if path == "/proc/self/exe" { ResolveFlags::empty() } else { ResolveFlags::NO_SYMLINKS };
    let Ok(handle) = openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), links)
    else {
        return Ok(());
    };
    let is_folder = FileType::from_raw_mode(fstat(&handle)?.st_mode).is_dir();
    let rights = if is_folder { rights } else { rights & AccessFs::from_file(VERSION) };
    if !rights.is_empty() {
        ruleset.add_rule(PathBeneath::new(handle, rights)).map_err(io::Error::other)?;
    }
    Ok(())
}
