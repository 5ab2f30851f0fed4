//! Deletes old segments. A signed anchor takes their place, so that what is left still verifies.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use jiff::Timestamp;
use serde::Serialize;

use super::JournalId;
use super::record::Head;
use super::verify::Walk;
use crate::{At, Result, Store, blocking};

/// Where a journal's chain goes on after its deleted start.
#[derive(Debug, Clone)]
pub(super) struct Anchor {
    pub head: Head,
    pub last_segment: i64,
    pub signature: String,
}

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub journal: JournalId,
    /// The number and hash of the last record that was deleted.
    pub through: i64,
    pub head: String,
}

impl Store {
    /// Deletes the segments whose records are all older than `cutoff`. A journal that does not
    /// verify is evidence, and stays.
    pub async fn prune_audit(&self, cutoff: Timestamp) -> Result<Vec<Pruned>> {
        self.index_audit().await?;
        let query = sqlx::query_as::<_, (String, i64)>(
            "SELECT journal, segment FROM audit_blocks GROUP BY journal, segment HAVING MAX(last_time) < $1",
        );
        let old: BTreeSet<_> =
            query.bind(cutoff.as_millisecond()).fetch_all(&self.pool).await?.into_iter().collect();
        let (mut anchors, mut pruned) = (self.anchors().await?, Vec::new());
        let mut indexed = self.audit_progress(None).await?;
        for (journal, segments) in self.audit_files().list()? {
            let (anchor, witness) = (anchors.remove(&journal), indexed.remove(&journal));
            let gone = anchor.as_ref().map_or(0, |anchor| anchor.last_segment);
            let is_old =
                |segment: &i64| *segment <= gone || old.contains(&(journal.to_string(), *segment));
            let mut doomed: BTreeSet<_> = segments.iter().copied().take_while(is_old).collect();
            if segments
                .last()
                .is_some_and(|last| self.audit_files().is_being_written(journal, *last))
            {
                doomed.remove(segments.last().unwrap_or(&0));
            }
            let Some(&last_segment) = doomed.last() else { continue };
            let is_whole = doomed == segments;

            let (store, walked) = (self.clone(), doomed.clone());
            let (report, head) = blocking(move || {
                Walk::new(&store, journal, anchor, witness.filter(|_| is_whole)).run(&walked)
            })
            .await?;
            if !report.condition.is_sound() {
                continue;
            }
            self.anchor(journal, head, last_segment).await?;
            for path in
                doomed.into_iter().map(|segment| self.audit_files().segment(journal, segment))
            {
                match std::fs::remove_file(&path) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    outcome => outcome.at(&path)?,
                }
            }
            self.unindex(journal, head.seq, is_whole).await?;
            pruned.push(Pruned { journal, through: head.seq, head: report.head });
        }
        for sql in [
            "DELETE FROM alerts WHERE raised < $1",
            "DELETE FROM audit_counts WHERE last_time < $1",
        ] {
            sqlx::query(sql).bind(cutoff.as_millisecond()).execute(&self.pool).await?;
        }
        Ok(pruned)
    }

    pub(super) async fn anchors(&self) -> Result<BTreeMap<JournalId, Anchor>> {
        let query =
            sqlx::query_as("SELECT journal, seq, hash, segment, signature FROM audit_anchors");
        let anchor = |(journal, seq, hash, last_segment, signature): (String, _, String, _, _)| {
            let head = Head { seq, hash: hash.parse().ok()? };
            Some((journal.parse().ok()?, Anchor { head, last_segment, signature }))
        };
        Ok(query.fetch_all(&self.pool).await?.into_iter().filter_map(anchor).collect())
    }

    async fn anchor(&self, journal: JournalId, head: Head, last_segment: i64) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO audit_anchors VALUES ($1, $2, $3, $4, $5) ON CONFLICT (journal)
             DO UPDATE SET seq = $2, hash = $3, segment = $4, signature = $5 WHERE audit_anchors.seq < $2",
        );
        let signature = self.keys.sign(head.statement("anchor", journal).as_bytes());
        let query = query.bind(journal.to_string()).bind(head.seq).bind(head.hash.to_string());
        Ok(query.bind(last_segment).bind(signature).execute(&self.pool).await.map(drop)?)
    }

    async fn unindex(&self, journal: JournalId, through: i64, is_whole: bool) -> Result<()> {
        let statements = [
            "DELETE FROM audit_tallies WHERE journal = $1 AND first_seq <= $2",
            "DELETE FROM audit_blocks WHERE journal = $1 AND first_seq <= $2",
            "DELETE FROM audit_journals WHERE journal = $1 AND last_seq <= $2",
            "DELETE FROM audit_anchors WHERE journal = $1 AND seq <= $2",
        ];
        let mut transaction = self.pool.begin().await?;
        for sql in statements.into_iter().take(if is_whole { 4 } else { 2 }) {
            sqlx::query(sql)
                .bind(journal.to_string())
                .bind(through)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}
