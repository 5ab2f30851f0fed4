//! Brings the index up to date with the journals. Any process may do it, at any time.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;

use super::JournalId;
use super::files::Files;
use super::record::Summary;
use crate::{At, Result, Store, blocking};

/// A search reads whole blocks. No line is longer than one.
const BLOCK_BYTES: i64 = 1 << 20;

/// The end of what is indexed of one journal.
#[derive(Debug, Clone)]
pub(super) struct Progress {
    pub last_seq: i64,
    pub last_hash: String,
    segment: i64,
    end_offset: i64,
    is_closed: bool,
}

struct Block {
    first_seq: i64,
    oldest_call: i64,
    start_offset: i64,
    first_time: i64,
    last_time: i64,
    end: Progress,
    /// Counts by identity, session, server, tool and verdict.
    tallies: Vec<([String; 5], i64)>,
}

type Row = (String, i64, String, i64, i64, i64);

impl Store {
    /// Indexes what other processes have written, and what crashed ones left.
    pub async fn index_audit(&self) -> Result<()> {
        let progress = self.audit_progress(None).await?;
        for journal in self.audit_files().list()?.into_keys() {
            if !progress.get(&journal).is_some_and(|progress| progress.is_closed) {
                self.index_journal(journal).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn index_journal(&self, journal: JournalId) -> Result<()> {
        let start = Progress {
            last_seq: 0,
            last_hash: "".into(),
            segment: 1,
            end_offset: 0,
            is_closed: false,
        };
        let mut progress =
            self.audit_progress(Some(journal)).await?.remove(&journal).unwrap_or(start);
        loop {
            let (files, from) = (self.audit_files(), progress.clone());
            let Some(block) = blocking(move || next_block(&files, journal, from)).await? else {
                return Ok(());
            };
            if !self.insert_block(journal, &block).await? {
                return Box::pin(self.index_journal(journal)).await;
            }
            if block.end.segment == progress.segment
                && block.end.end_offset - block.start_offset < BLOCK_BYTES / 2
                && !self.audit_files().segment(journal, progress.segment + 1).exists()
            {
                return Ok(());
            }
            progress = block.end;
        }
    }

    pub(super) async fn audit_progress(
        &self,
        only: Option<JournalId>,
    ) -> Result<BTreeMap<JournalId, Progress>> {
        let (low, high) =
            only.map_or(("0".into(), "g".into()), |id| (id.to_string(), id.to_string()));
        let rows = sqlx::query_as::<_, Row>(
            "SELECT journal, last_seq, last_hash, segment, end_offset, closed FROM audit_journals
             WHERE journal BETWEEN $1 AND $2",
        );
        let progress = |(journal, last_seq, last_hash, segment, end_offset, closed): Row| {
            let progress =
                Progress { last_seq, last_hash, segment, end_offset, is_closed: closed != 0 };
            Some((journal.parse().ok()?, progress))
        };
        Ok(rows
            .bind(low)
            .bind(high)
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .filter_map(progress)
            .collect())
    }

    /// Returns `false` if another process has indexed these lines meanwhile.
    async fn insert_block(&self, journal: JournalId, block: &Block) -> Result<bool> {
        let (journal, end) = (journal.to_string(), &block.end);
        let mut transaction = self.pool.begin().await?;
        let advanced = sqlx::query(
            "INSERT INTO audit_journals (journal, last_seq, last_hash, segment, end_offset, closed)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (journal) DO UPDATE
             SET last_seq = $2, last_hash = $3, segment = $4, end_offset = $5, closed = $6
             WHERE audit_journals.last_seq = $7",
        )
        .bind(&journal)
        .bind(end.last_seq)
        .bind(&end.last_hash)
        .bind(end.segment)
        .bind(end.end_offset)
        .bind(i64::from(end.is_closed))
        .bind(block.first_seq - 1)
        .execute(&mut *transaction)
        .await?;
        if advanced.rows_affected() == 0 {
            return Ok(false);
        }
        let numbers = [
            block.first_seq,
            end.last_seq,
            block.oldest_call,
            end.segment,
            block.start_offset,
            end.end_offset,
            block.first_time,
            block.last_time,
        ];
        let insert =
            sqlx::query("INSERT INTO audit_blocks VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)");
        let insert = numbers.into_iter().fold(insert.bind(&journal), |insert, n| insert.bind(n));
        insert.execute(&mut *transaction).await?;
        for (key, calls) in &block.tallies {
            let insert =
                sqlx::query("INSERT INTO audit_tallies VALUES ($1, $2, $3, $4, $5, $6, $7, $8)");
            let insert = insert.bind(&journal).bind(block.first_seq);
            let insert = key.iter().fold(insert, |insert, part| insert.bind(part));
            insert.bind(calls).execute(&mut *transaction).await?;
        }
        crate::console::count_block(&mut transaction, block.last_time, &block.tallies).await?;
        transaction.commit().await?;
        Ok(true)
    }
}

fn next_block(files: &Files, journal: JournalId, mut at: Progress) -> Result<Option<Block>> {
    loop {
        // Looked at first: once a segment has a successor, nothing more is written to it.
        let has_successor = files.segment(journal, at.segment + 1).exists();
        let bytes = files.read(journal, at.segment, at.end_offset, at.end_offset + BLOCK_BYTES)?;
        if let Some(lines) = memchr::memrchr(b'\n', &bytes).and_then(|last| bytes.get(..=last)) {
            // The index vouches for these lines, so they must reach the disk before it does.
            let path = files.segment(journal, at.segment);
            File::open(&path).and_then(|file| file.sync_data()).at(&path)?;
            return Ok(summarize(lines, &at));
        }
        if !has_successor {
            return Ok(None);
        }
        (at.segment, at.end_offset) = (at.segment + 1, 0);
    }
}

fn summarize(lines: &[u8], from: &Progress) -> Option<Block> {
    let mut tallies = HashMap::<[Cow<'_, str>; 5], i64>::new();
    let mut oldest_call = from.last_seq + 1;
    let mut last = None;
    for mut line in split_lines(lines).filter_map(Summary::of) {
        oldest_call = oldest_call.min(line.call.unwrap_or(i64::MAX));
        if line.kind == "decision" {
            let texts = [&mut line.identity, &mut line.session, &mut line.server, &mut line.tool];
            let [identity, session, server, tool] = texts.map(std::mem::take);
            *tallies.entry([identity, session, server, tool, line.verdict.into()]).or_default() +=
                1;
        }
        last = Some(line);
    }
    let last = last.filter(|last| last.seq > from.last_seq)?;
    Some(Block {
        first_seq: from.last_seq + 1,
        oldest_call,
        start_offset: from.end_offset,
        first_time: split_lines(lines).find_map(Summary::of)?.millis(),
        last_time: last.millis(),
        end: Progress {
            last_seq: last.seq,
            last_hash: last.hash.into(),
            segment: from.segment,
            end_offset: from.end_offset + lines.len() as i64,
            is_closed: last.kind == "close",
        },
        tallies: tallies
            .into_iter()
            // PostgreSQL takes no NUL, and a caller's odd tool name must not stop the index.
            .map(|(key, calls)| (key.map(|text| text.replace('\0', "\u{fffd}")), calls))
            .collect(),
    })
}

/// The complete lines, without their line breaks.
pub(super) fn split_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', bytes)
        .filter_map(move |end| bytes.get(std::mem::replace(&mut start, end + 1)..end))
}
