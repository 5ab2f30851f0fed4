//! The journals' records for another system, a block at a time.

use std::io;

use jiff::Timestamp;

use super::index::split_lines;
use super::record::Summary;
use crate::{Result, Store};

impl Store {
    /// Gives `write` each record from `since` on, with `journal` as its first field. A journal's
    /// records are in order. The inner error is that of `write`.
    pub async fn export_audit(
        &self,
        since: Timestamp,
        mut write: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<io::Result<()>> {
        self.index_audit().await?;
        let query = sqlx::query_as::<_, (String, i64, i64, i64)>(
            "SELECT journal, segment, start_offset, end_offset FROM audit_blocks
             WHERE last_time >= $1 ORDER BY journal, first_seq",
        );
        for (journal, segment, start, end) in
            query.bind(since.as_millisecond()).fetch_all(&self.pool).await?
        {
            let Ok(id) = journal.parse() else { continue };
            let (bytes, opening) = (
                self.audit_files().read(id, segment, start, end)?,
                format!(r#"{{"journal":"{id}","#),
            );
            let written = split_lines(&bytes).try_for_each(|line| match Summary::of(line) {
                Some(record) if record.millis() < since.as_millisecond() => Ok(()),
                Some(Summary { kind: "open", .. }) => {
                    [line, b"\n"].into_iter().try_for_each(&mut write)
                }
                Some(_) => [opening.as_bytes(), line.get(1..).unwrap_or_default(), b"\n"]
                    .into_iter()
                    .try_for_each(&mut write),
                None => Err(io::Error::other(format!(
                    "the journal {id} is damaged; see `kordon audit verify`"
                ))),
            });
            if written.is_err() {
                return Ok(written);
            }
        }
        Ok(Ok(()))
    }
}
