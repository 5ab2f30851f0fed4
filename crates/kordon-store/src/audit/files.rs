//! Where journals lie: `audit/JOURNAL.SEGMENT.jsonl`, the segments numbered from 1.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::JournalId;
use crate::{At, Result, Store};

#[derive(Debug, Clone)]
pub(super) struct Files(pub PathBuf);

impl Store {
    pub(super) fn audit_files(&self) -> Files {
        Files(self.folder.join("audit"))
    }
}

impl Files {
    pub(super) fn segment(&self, journal: JournalId, segment: i64) -> PathBuf {
        self.0.join(format!("{journal}.{segment:06}.jsonl"))
    }

    /// A writer holds the lock on its last segment.
    pub(super) fn is_being_written(&self, journal: JournalId, segment: i64) -> bool {
        File::open(self.segment(journal, segment)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// Every journal with the segments that it has.
    pub(super) fn list(&self) -> Result<BTreeMap<JournalId, BTreeSet<i64>>> {
        let mut journals = BTreeMap::<_, BTreeSet<_>>::new();
        let entries = match std::fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(journals),
            entries => entries.at(&self.0)?,
        };
        for entry in entries {
            if let Some((journal, segment)) = parse_name(&entry.at(&self.0)?.path()) {
                journals.entry(journal).or_default().insert(segment);
            }
        }
        Ok(journals)
    }

    /// Part of a segment; nothing if the file is gone, which it is for `verify` to report.
    pub(super) fn read(
        &self,
        journal: JournalId,
        segment: i64,
        start: i64,
        end: i64,
    ) -> Result<Vec<u8>> {
        let path = self.segment(journal, segment);
        let mut file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            file => file.at(&path)?,
        };
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start.unsigned_abs())).at(&path)?;
        file.take(end.abs_diff(start)).read_to_end(&mut bytes).at(&path)?;
        Ok(bytes)
    }
}

fn parse_name(path: &Path) -> Option<(JournalId, i64)> {
    let (journal, segment) = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.split_once('.')?;
    Some((journal.parse().ok()?, segment.parse().ok()?))
}
