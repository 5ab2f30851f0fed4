//! Finds calls through the index, and joins each decision with what came of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kordon_wire::{Json, Object};

use super::index::split_lines;
use super::record::Summary;
use super::{CallId, JournalId};
use crate::{Result, Store};

/// Empty fields match everything.
#[derive(Debug, Default, Clone)]
pub struct Filter {
    pub identity: String,
    pub session: String,
    pub server: String,
    pub tool: String,
    pub verdict: String,
    pub since: Timestamp,
}

#[derive(Debug)]
struct Block {
    journal: JournalId,
    first_seq: i64,
    last_seq: i64,
    segment: i64,
    start_offset: i64,
    end_offset: i64,
    last_time: i64,
}

type Row = (String, i64, i64, i64, i64, i64, i64);

macro_rules! blocks_where {
    ($condition:literal) => {
        sqlx::query_as::<_, Row>(concat!(
            "SELECT journal, first_seq, last_seq, segment, start_offset, end_offset, last_time
             FROM audit_blocks b WHERE ",
            $condition
        ))
    };
}

impl Store {
    /// The newest `limit` calls that match, oldest first.
    pub async fn calls(&self, filter: &Filter, limit: usize) -> Result<Vec<Object>> {
        let query = blocks_where!(
            "last_time >= $1 AND EXISTS (
                SELECT 1 FROM audit_tallies t
                WHERE t.journal = b.journal AND t.first_seq = b.first_seq
                AND $2 IN ('', identity) AND $3 IN ('', session) AND $4 IN ('', server)
                AND $5 IN ('', tool) AND $6 IN ('', verdict)
            ) ORDER BY last_time DESC"
        );
        let query = query.bind(filter.since.as_millisecond());
        let query = filter.fields().into_iter().fold(query, |query, field| query.bind(field));

        let mut newest = BTreeMap::<(Timestamp, JournalId, i64), Object>::new();
        for block in query.fetch_all(&self.pool).await?.into_iter().filter_map(Block::from_row) {
            let oldest = newest.keys().next().filter(|_| newest.len() >= limit);
            if oldest.is_some_and(|(time, ..)| block.last_time < time.as_millisecond()) {
                break;
            }
            for (seq, call) in self.calls_in(&block, limit, |line| filter.matches(line)).await? {
                let time = call.str("time").and_then(|time| time.parse().ok()).unwrap_or_default();
                newest.insert((time, block.journal, seq), call);
            }
            while newest.len() > limit {
                newest.pop_first();
            }
        }
        Ok(newest.into_values().collect())
    }

    /// How many calls went ahead, by server and tool.
    pub async fn call_counts(&self) -> Result<BTreeMap<(String, String), i64>> {
        self.index_audit().await?;
        let query = sqlx::query_as::<_, (String, String, i64)>(
            "SELECT server, tool, CAST(SUM(calls) AS BIGINT) FROM audit_tallies WHERE verdict = 'allow' GROUP BY server, tool",
        );
        Ok(query
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(|(server, tool, calls)| ((server, tool), calls))
            .collect())
    }

    pub async fn call(&self, id: CallId) -> Result<Option<Object>> {
        let query =
            blocks_where!("journal = $1 AND first_seq <= $2 ORDER BY first_seq DESC LIMIT 1");
        let row =
            query.bind(id.journal.to_string()).bind(id.seq).fetch_optional(&self.pool).await?;
        let Some(block) = row.and_then(Block::from_row) else { return Ok(None) };
        Ok(self.calls_in(&block, 1, |line| line.seq == id.seq).await?.remove(&id.seq))
    }

    /// The last `limit` of a block's decisions that are `wanted`.
    async fn calls_in(
        &self,
        block: &Block,
        limit: usize,
        wanted: impl Fn(&Summary<'_>) -> bool,
    ) -> Result<BTreeMap<i64, Object>> {
        let bytes = self.read_block(block)?;
        let lines: Vec<_> = summaries(&bytes).collect();
        let decisions =
            lines.iter().rev().filter(|(line, _)| line.kind == "decision" && wanted(line));
        let call = |(line, text): &(Summary<'_>, &[u8])| {
            let id = CallId { journal: block.journal, seq: line.seq };
            let mut call = merged(Object::new().with("id", id.to_string()), text);
            line.after
                .into_iter()
                .for_each(|seq| call.set("after", CallId { seq, ..id }.to_string()));
            Some((line.seq, call))
        };
        let mut calls: BTreeMap<_, _> = decisions.take(limit).filter_map(call).collect();
        add_sequels(block.journal, &mut calls, lines.into_iter());

        let later = blocks_where!("journal = $1 AND first_seq > $2 AND oldest_call <= $3");
        let later =
            later.bind(block.journal.to_string()).bind(block.first_seq).bind(block.last_seq);
        for later in later.fetch_all(&self.pool).await?.into_iter().filter_map(Block::from_row) {
            add_sequels(block.journal, &mut calls, summaries(&self.read_block(&later)?));
        }
        Ok(calls)
    }

    fn read_block(&self, block: &Block) -> Result<Vec<u8>> {
        self.audit_files().read(block.journal, block.segment, block.start_offset, block.end_offset)
    }
}

impl Filter {
    fn fields(&self) -> [&str; 5] {
        [&self.identity, &self.session, &self.server, &self.tool, &self.verdict]
    }

    fn matches(&self, line: &Summary<'_>) -> bool {
        let values = [&*line.identity, &line.session, &line.server, &line.tool, line.verdict];
        self.fields().into_iter().zip(values).all(|(want, value)| want.is_empty() || want == value)
            && line.millis() >= self.since.as_millisecond()
    }
}

impl Block {
    fn from_row(row: Row) -> Option<Self> {
        let (journal, first_seq, last_seq, segment, start_offset, end_offset, last_time) = row;
        let journal = journal.parse().ok()?;
        Some(Self { journal, first_seq, last_seq, segment, start_offset, end_offset, last_time })
    }
}

fn summaries(bytes: &[u8]) -> impl Iterator<Item = (Summary<'_>, &[u8])> {
    split_lines(bytes).filter_map(|line| Some((Summary::of(line)?, line)))
}

fn add_sequels<'a>(
    journal: JournalId,
    calls: &mut BTreeMap<i64, Object>,
    lines: impl Iterator<Item = (Summary<'a>, &'a [u8])>,
) {
    for (line, text) in lines {
        if let Some(call) = line.call.and_then(|seq| calls.get_mut(&seq)) {
            *call = merged(std::mem::take(call), text);
        }
        if let Some(call) = line.after.and_then(|seq| calls.get_mut(&seq)) {
            call.set("followed_by", CallId { journal, seq: line.seq }.to_string());
        }
    }
}

/// Adds a line's fields to a call, less those that only serve the chain.
fn merged(mut call: Object, line: &[u8]) -> Object {
    let line =
        Json::parse(line.to_vec()).ok().and_then(|line| line.to_object()).unwrap_or_default();
    for (key, value) in line.iter() {
        if !matches!(key, "seq" | "kind" | "call" | "hash") && !call.has(key) {
            call.set(key.to_owned(), value.clone());
        }
    }
    call
}
