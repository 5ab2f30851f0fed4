//! Every change to a file, with the bytes before and after it.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use kordon_config::{ConfigError, Home, PRIVATE, Source, Version, save};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Document, entry, merge};

/// One numbered folder for each change. Holding it keeps other processes from changing files.
#[derive(Debug)]
pub struct Ledger {
    folder: PathBuf,
    _lock: File,
}

#[derive(Debug, Serialize)]
pub struct Restoration {
    pub file: String,
    pub outcome: Restored,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Restored {
    Restored,
    Removed,
    /// It was edited since, so only Kordon's part was taken out.
    Merged,
    Kept,
    Failed,
}

#[derive(Debug, Serialize, Deserialize)]
struct Record {
    version: Version,
    file: PathBuf,
    /// Whether the file is Kordon's own configuration.
    is_own: bool,
    mode: Option<u32>,
    made_folder: bool,
    #[serde(skip)]
    folder: PathBuf,
}

impl Ledger {
    pub fn open(home: &Home) -> io::Result<Self> {
        let folder = home.setup().join("backups");
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let lock = File::create(home.setup().join("lock"))?;
        lock.lock()?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Changes `seen` into `target`, in the file as it is now: a running client may have written it.
    pub(crate) fn change(
        &self,
        seen: &Document,
        target: &Value,
        is_own: bool,
    ) -> Result<(), ConfigError> {
        let (file, now) = (seen.path(), Document::read(seen.path())?);
        let target = merge::carry(&now.value, &seen.value, target);
        if target == now.value {
            return Ok(());
        }
        let (after, mode) = (now.rewritten(&target)?, mode_of(file));
        let last = self.records()?.last().and_then(|record| number_of(&record.folder));
        let folder = self.folder.join(format!("{:04}", last.unwrap_or(0) + 1));
        let made_folder = file.parent().is_some_and(|folder| !folder.exists());
        let record =
            Record { version: Version, file: file.into(), is_own, mode, made_folder, folder };
        let write = || {
            record.write(now.bytes.as_deref(), &after)?;
            // Kordon's own file takes the clients' secrets.
            save(file, &after, mode.filter(|_| !is_own).unwrap_or(PRIVATE))
        };
        write().map_err(|error| unwritable(file, error))
    }

    /// Takes back every change, Kordon's own file last. What fails can be tried again.
    pub fn undo(&self, is_dry_run: bool) -> Result<Vec<Restoration>, ConfigError> {
        let mut records = self.records()?;
        records.sort_by_key(|record| (record.is_own, record.file.clone()));
        let (mut report, mut is_still_used) = (Vec::new(), false);
        for changes in records.chunk_by(|a, b| a.file == b.file) {
            let Some(first) = changes.first() else { continue };
            let (outcome, detail) = match first.is_own && is_still_used {
                true => (Restored::Kept, "a client may still need its servers".into()),
                false => match undo_file(first, changes, is_dry_run) {
                    Ok((outcome, left)) if left.is_empty() => (outcome, String::new()),
                    Ok((outcome, left)) => {
                        is_still_used |= !first.is_own;
                        (outcome, format!("left as you changed them: {}", left.join(", ")))
                    }
                    Err(error) => {
                        is_still_used = true;
                        (Restored::Failed, error.to_string())
                    }
                },
            };
            report.push(Restoration { file: first.file.display().to_string(), outcome, detail });
        }
        Ok(report)
    }

    /// The oldest first.
    fn records(&self) -> Result<Vec<Record>, ConfigError> {
        let folders = self.folder.read_dir().map_err(|it| ConfigError::new(&self.folder, it))?;
        let mut folders: Vec<_> = folders.flatten().map(|entry| entry.path()).collect();
        folders.retain(|folder| folder.join(Record::FILE).exists());
        folders.sort_by_key(|folder| number_of(folder));
        let read = |folder: PathBuf| {
            let record = Source::read(&folder.join(Record::FILE))?.json()?;
            Ok(Record { folder, ..record })
        };
        folders.into_iter().map(read).collect()
    }
}

impl Record {
    const FILE: &str = "change.json";

    /// The record itself comes last, so that it counts only when whole.
    fn write(&self, before: Option<&[u8]>, after: &[u8]) -> io::Result<()> {
        before.map_or(Ok(()), |bytes| save(&self.folder.join("before"), bytes, PRIVATE))?;
        save(&self.folder.join("after"), after, PRIVATE)?;
        save(&self.folder.join(Self::FILE), &serde_json::to_vec_pretty(self)?, PRIVATE)
    }

    /// The file before and after the change.
    fn sides(&self) -> Result<(Document, Document), ConfigError> {
        let bytes = |name| Source::bytes(&self.folder.join(name));
        let before = self.mode.map(|_| bytes("before")).transpose()?;
        let after = Some(bytes("after")?);
        Ok((Document::of(self.file.clone(), before)?, Document::of(self.file.clone(), after)?))
    }
}

/// Also returns the servers that are left of the changes, because the user has edited them.
fn undo_file(
    first: &Record,
    changes: &[Record],
    is_dry_run: bool,
) -> Result<(Restored, Vec<String>), ConfigError> {
    let (file, original) = (&first.file, first.sides()?.0);
    let (mut now, mut made) = (Document::read(file)?, Vec::new());
    for change in changes.iter().rev() {
        let (before, after) = change.sides()?;
        let known = entry::launches(&before.value);
        made.extend(entry::launches(&after.value).into_iter().filter(|it| !known.contains(it)));
        if now.bytes == after.bytes {
            now = before;
        } else if now.bytes.is_some() {
            let target = merge::carry(&now.value, &after.value, &before.value);
            now = Document::of(file.clone(), Some(now.rewritten(&target)?))?;
        }
    }
    let is_exact = now.bytes == original.bytes;
    let write = || {
        let mode = if is_exact { first.mode } else { mode_of(file) };
        match &now.bytes {
            Some(bytes) => save(file, bytes, mode.unwrap_or(PRIVATE))?,
            None if file.exists() => fs::remove_file(file)?,
            None => {}
        }
        // This fails, as it should, if anything else has been put there.
        let _ = file.parent().filter(|_| first.made_folder).map(fs::remove_dir);
        changes.iter().rev().try_for_each(|change| fs::remove_dir_all(&change.folder))
    };
    if !is_dry_run {
        write().map_err(|error| unwritable(file, error))?;
    }
    // In a client's file a renamed entry counts, and in Kordon's own an edited one.
    let is_made = |(name, launch): &(String, Value)| {
        made.iter().any(|it| if first.is_own { it.0 == *name } else { it.1 == *launch })
    };
    let known = entry::launches(&original.value);
    let left =
        entry::launches(&now.value).into_iter().filter(|it| is_made(it) && !known.contains(it));
    let outcome = match now.bytes {
        None => Restored::Removed,
        Some(_) if is_exact => Restored::Restored,
        Some(_) => Restored::Merged,
    };
    Ok((outcome, left.map(|(name, _)| name).collect()))
}

fn number_of(folder: &Path) -> Option<u32> {
    folder.file_name()?.to_str()?.parse().ok()
}

fn mode_of(file: &Path) -> Option<u32> {
    file.metadata().ok().map(|it| it.permissions().mode() & 0o777)
}

fn unwritable(file: &Path, error: io::Error) -> ConfigError {
    ConfigError::new(file, format!("cannot write it: {error}"))
}
