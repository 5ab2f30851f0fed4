//! Checks the journals against their own chains, their signatures and the index.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use serde::Serialize;

use super::JournalId;
use super::index::Progress;
use super::record::{Head, Summary};
use super::retention::Anchor;
use crate::{At, Result, Store, blocking};

const MAX_LINE_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize)]
pub struct Report {
    pub journal: JournalId,
    pub condition: Condition,
    /// How many records are sound, counted from the first.
    pub records: i64,
    /// How many of those retention has deleted.
    pub pruned: i64,
    /// How many of those a valid signature covers.
    pub signed: i64,
    /// The hash of the last sound record.
    pub head: String,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Condition {
    Closed,
    Running,
    /// Its process ended without closing it. Nothing that is known to have been written is missing.
    Crashed,
    Edited,
    Dropped,
    Reordered,
    CutOff,
    Forged,
}

impl Condition {
    pub fn is_sound(self) -> bool {
        matches!(self, Self::Closed | Self::Running | Self::Crashed)
    }
}

impl Store {
    pub async fn verify_audit(&self) -> Result<Vec<Report>> {
        // Read before the files, so that a running journal can only be ahead of it.
        let mut indexed = self.audit_progress(None).await?;
        let (store, mut anchors) = (self.clone(), self.anchors().await?);
        blocking(move || {
            let mut journals = store.audit_files().list()?;
            for &journal in indexed.keys() {
                journals.entry(journal).or_default();
            }
            let verify = |(journal, segments)| {
                let walk =
                    Walk::new(&store, journal, anchors.remove(&journal), indexed.remove(&journal));
                Ok(walk.run(&segments)?.0)
            };
            journals.into_iter().map(verify).collect()
        })
        .await
    }
}

pub(super) struct Walk<'a> {
    store: &'a Store,
    /// The last segment and record that retention has deleted.
    pruned: (i64, i64),
    journal: JournalId,
    witness: Option<Progress>,
    head: Head,
    signed: i64,
    is_closed: bool,
    fault: Option<(Condition, String)>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        store: &'a Store,
        journal: JournalId,
        anchor: Option<Anchor>,
        witness: Option<Progress>,
    ) -> Self {
        let is_forged = anchor.as_ref().is_some_and(|Anchor { head, signature, .. }| {
            !store.keys.has_signed(head.statement("anchor", journal).as_bytes(), signature)
        });
        let fault = is_forged.then(|| {
            (Condition::Forged, "its start was deleted without this Kordon's signature".into())
        });
        let (head, segment) =
            anchor.map_or((Head::start(journal), 0), |anchor| (anchor.head, anchor.last_segment));
        Self {
            store,
            pruned: (segment, head.seq),
            journal,
            witness,
            head,
            signed: head.seq,
            is_closed: false,
            fault,
        }
    }

    /// Also returns the end of what is sound.
    pub(super) fn run(mut self, segments: &BTreeSet<i64>) -> Result<(Report, Head)> {
        let mut is_running = false;
        let mut line = Vec::new();
        for &segment in segments.range(self.pruned.0 + 1..) {
            let path = self.store.audit_files().segment(self.journal, segment);
            let mut reader = BufReader::new(File::open(&path).at(&path)?);
            is_running = self.store.audit_files().is_being_written(self.journal, segment);
            for number in 1.. {
                line.clear();
                (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).at(&path)?;
                let place = || format!("{}:{number}", path.display());
                match line.strip_suffix(b"\n") {
                    Some(line) => self.step(line, place),
                    // A crash can leave half a line, but not after a close, nor one this long.
                    None if line.is_empty()
                        || (!self.is_closed && (line.len() as u64) < MAX_LINE_BYTES) =>
                    {
                        break;
                    }
                    None => self.step(&line, place),
                }
            }
        }
        let (condition, detail) = self.fault.take().unwrap_or_else(|| self.ending(is_running));
        let Self { journal, signed, head, pruned: (_, pruned), .. } = self;
        Ok((
            Report {
                journal,
                condition,
                records: head.seq,
                pruned,
                signed,
                head: head.hash.to_string(),
                detail,
            },
            head,
        ))
    }

    fn step(&mut self, line: &[u8], place: impl Fn() -> String) {
        let (expected, summary) = (self.head.seq + 1, Summary::of(line));
        let seq = summary.as_ref().map(|summary| summary.seq);
        match &self.fault {
            Some((Condition::Dropped, _)) if seq == Some(expected) => {
                let detail = format!("record {expected} is out of order, at {}", place());
                self.fault = Some((Condition::Reordered, detail));
            }
            Some(_) => {}
            None => {
                let fault = self.accept(line, summary).err();
                self.fault = fault.map(|(condition, what)| {
                    (condition, format!("record {expected} {what}, at {}", place()))
                });
            }
        }
    }

    fn accept(
        &mut self,
        line: &[u8],
        summary: Option<Summary<'_>>,
    ) -> Result<(), (Condition, &'static str)> {
        let edited = (Condition::Edited, "was changed");
        let summary = summary.ok_or(edited)?;
        let head = self.head.follow(line).ok_or(match summary.seq.cmp(&(self.head.seq + 1)) {
            std::cmp::Ordering::Equal => edited,
            std::cmp::Ordering::Greater => (Condition::Dropped, "is missing"),
            std::cmp::Ordering::Less => (Condition::Reordered, "has an earlier one in its place"),
        })?;
        if self.is_closed {
            return Err((Condition::Forged, "was added after the journal was closed"));
        }
        if matches!(summary.kind, "checkpoint" | "close") {
            let statement = self.head.statement(summary.kind, self.journal);
            if !self.store.keys.has_signed(statement.as_bytes(), summary.signature) {
                return Err((Condition::Forged, "does not have this Kordon's signature"));
            }
            (self.signed, self.is_closed) = (head.seq, summary.kind == "close");
        }
        if self
            .witness
            .as_ref()
            .is_some_and(|w| w.last_seq == head.seq && w.last_hash != summary.hash)
        {
            return Err((Condition::Forged, "is not the one that was indexed"));
        }
        self.head = head;
        Ok(())
    }

    fn ending(&self, is_running: bool) -> (Condition, String) {
        let (found, known) = (self.head.seq, self.witness.as_ref().map_or(0, |w| w.last_seq));
        if found < known {
            (
                Condition::CutOff,
                format!("it is cut off after record {found}, of {known} that were written"),
            )
        } else if self.is_closed {
            (Condition::Closed, String::new())
        } else if is_running {
            (Condition::Running, String::new())
        } else {
            (Condition::Crashed, "its process ended without closing it".into())
        }
    }
}
