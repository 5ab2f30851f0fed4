//! Finds calls through the index, and joins each decision with what came of it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kordon_wire::{Json, Object};

use super::record::Summary;
use super::{CallId, JournalId};
use crate::console::Cursor;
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
pub(crate) struct Block {
    pub journal: JournalId,
    pub first_seq: i64,
    segment: i64,
    start_offset: i64,
    end_offset: i64,
    pub first_time: i64,
    pub last_time: i64,
}

/// Calls in the order of their times.
pub(super) type Timeline = BTreeMap<(Timestamp, JournalId, i64), Object>;
type Row = (String, i64, i64, i64, i64, i64, i64);

macro_rules! blocks_where {
    ($condition:literal) => {
        sqlx::query_as::<_, Row>(concat!(
            "SELECT journal, first_seq, segment, start_offset, end_offset, first_time, last_time
             FROM audit_blocks b WHERE ",
            $condition
        ))
    };
}

impl Store {
    /// The newest `limit` calls that match, oldest first.
    pub async fn calls(&self, filter: &Filter, limit: usize) -> Result<Vec<Object>> {
        let mut newest = Timeline::new();
        for block in self.blocks_with(filter).await? {
            let oldest = newest.keys().next().filter(|_| newest.len() >= limit);
            if oldest.is_some_and(|(time, ..)| block.last_time < time.as_millisecond()) {
                break;
            }
            self.add_matches(&mut newest, &block, filter, limit).await?;
            while newest.len() > limit {
                newest.pop_first();
            }
        }
        Ok(newest.into_values().collect())
    }

    /// Those that hold a match, the newest first.
    pub(super) async fn blocks_with(&self, filter: &Filter) -> Result<Vec<Block>> {
        let query = blocks_where!(
            "last_time >= $1 AND EXISTS (
                SELECT 1 FROM audit_tallies t
                WHERE t.journal = b.journal AND t.first_seq = b.first_seq
                AND $2 IN ('', identity) AND $3 IN ('', session) AND $4 IN ('', server)
                AND $5 IN ('', tool) AND $6 IN ('', verdict)
            ) ORDER BY last_time DESC"
        );
        let query = query.bind(filter.since.as_millisecond());
        let query = filter
            .fields()
            .into_iter()
            .fold(query, |query, field| query.bind(field.replace('\0', "\u{fffd}")));
        Ok(query.fetch_all(&self.pool).await?.into_iter().filter_map(Block::from_row).collect())
    }

    pub(super) async fn add_matches(
        &self,
        timeline: &mut Timeline,
        block: &Block,
        filter: &Filter,
        limit: usize,
    ) -> Result<()> {
        for (seq, call) in self.calls_in(block, limit, |_, line| filter.matches(line)).await? {
            let time = call.str("time").and_then(|time| time.parse().ok()).unwrap_or_default();
            timeline.insert((time, block.journal, seq), call);
        }
        Ok(())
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

    /// Also finds a call so recent that its process has not indexed it yet.
    pub async fn call(&self, id: CallId) -> Result<Option<Object>> {
        self.index_journal(id.journal).await?;
        let query =
            blocks_where!("journal = $1 AND first_seq <= $2 ORDER BY first_seq DESC LIMIT 1");
        let row =
            query.bind(id.journal.to_string()).bind(id.seq).fetch_optional(&self.pool).await?;
        let Some(block) = row.and_then(Block::from_row) else { return Ok(None) };
        Ok(self.calls_in(&block, 1, |seq, _| seq == id.seq).await?.remove(&id.seq))
    }

    /// Some blocks since the start of `hour` that hold a match, the newest first.
    pub(crate) async fn blocks_before(
        &self,
        at: Cursor,
        hour: i64,
        filter: &Filter,
    ) -> Result<Vec<Block>> {
        let query = blocks_where!(
            "last_time BETWEEN $6 AND $7 AND (last_time, journal, first_seq) < ($7, $8, $9) AND EXISTS (
                SELECT 1 FROM audit_tallies t
                WHERE t.journal = b.journal AND t.first_seq = b.first_seq
                AND $1 IN ('', identity) AND $2 IN ('', session) AND $3 IN ('', server)
                AND $4 IN ('', tool) AND $5 IN ('', verdict)
            ) ORDER BY last_time DESC, journal DESC, first_seq DESC LIMIT 64"
        );
        let (journal, seq) = at.line.map(|it| (it.journal.to_string(), it.seq)).unwrap_or_default();
        let query = filter
            .fields()
            .into_iter()
            .fold(query, |query, field| query.bind(field.replace('\0', "\u{fffd}")));
        let query = query.bind(hour).bind(at.time).bind(journal).bind(seq);
        Ok(query.fetch_all(&self.pool).await?.into_iter().filter_map(Block::from_row).collect())
    }

    /// The last `limit` of a block's decisions whose lines are `wanted`. It parses no more lines than
    /// it must, as a block holds thousands.
    pub(crate) async fn calls_in(
        &self,
        block: &Block,
        limit: usize,
        wanted: impl Fn(i64, &str) -> bool,
    ) -> Result<BTreeMap<i64, Object>> {
        let bytes = self.read_block(block)?;
        let text = String::from_utf8_lossy(&bytes);
        let mut calls = Gathered::new(block.journal);
        let decisions = text
            .lines()
            .rev()
            .filter(|line| seq_of(line).is_some_and(|seq| wanted(seq, line)))
            .filter_map(summarized);
        for (line, text) in decisions.filter(|(line, _)| line.kind == "decision").take(limit) {
            calls.add(&line, text);
        }
        calls.add_sequels(&text);

        let mut seen = block.first_seq;
        while let Some(last) = calls.last_running() {
            let later = blocks_where!(
                "journal = $1 AND first_seq > $2 AND oldest_call <= $3 ORDER BY first_seq LIMIT 1"
            );
            let later = later.bind(block.journal.to_string()).bind(seen).bind(last);
            let later = later.fetch_optional(&self.pool).await?.and_then(Block::from_row);
            let Some(later) = later else { break };
            calls.add_sequels(&String::from_utf8_lossy(&self.read_block(&later)?));
            seen = later.first_seq;
        }
        Ok(calls.finish())
    }

    fn read_block(&self, block: &Block) -> Result<Vec<u8>> {
        self.audit_files().read(block.journal, block.segment, block.start_offset, block.end_offset)
    }
}

impl Filter {
    pub(crate) fn fields(&self) -> [&str; 5] {
        [&self.identity, &self.session, &self.server, &self.tool, &self.verdict]
    }

    pub(crate) fn matches(&self, line: &str) -> bool {
        let Some(line) = Summary::of(line.as_bytes()) else { return false };
        let values = [&*line.identity, &line.session, &line.server, &line.tool, line.verdict];
        self.fields().into_iter().zip(values).all(|(want, value)| want.is_empty() || want == value)
            && line.millis() >= self.since.as_millisecond()
    }
}

impl Block {
    fn from_row(row: Row) -> Option<Self> {
        let (journal, first_seq, segment, start_offset, end_offset, first_time, last_time) = row;
        let journal = journal.parse().ok()?;
        Some(Self { journal, first_seq, segment, start_offset, end_offset, first_time, last_time })
    }
}

/// Calls of one journal, each under the `seq` of its decision.
struct Gathered {
    journal: JournalId,
    calls: BTreeMap<i64, Object>,
    /// Those that were allowed, and have no outcome yet.
    running: BTreeSet<i64>,
    /// Those after which their session's next call has not been seen.
    unfollowed: BTreeSet<i64>,
}

impl Gathered {
    fn new(journal: JournalId) -> Self {
        let (calls, running, unfollowed) = Default::default();
        Self { journal, calls, running, unfollowed }
    }

    fn add(&mut self, decision: &Summary<'_>, text: &str) {
        let id = |seq| CallId { journal: self.journal, seq }.to_string();
        let mut call = Object::new().with("id", id(decision.seq));
        merge(&mut call, text);
        decision.after.into_iter().for_each(|seq| call.set("after", id(seq)));
        self.calls.insert(decision.seq, call);
        self.running.extend((decision.verdict == "allow").then_some(decision.seq));
        self.unfollowed.insert(decision.seq);
    }

    fn add_sequels(&mut self, lines: &str) {
        let Some(&first) = self.calls.keys().next() else { return };
        let later = lines.lines().skip_while(|line| seq_of(line) <= Some(first));
        for (line, text) in later.filter_map(summarized) {
            if let Some((seq, call)) =
                line.call.and_then(|seq| Some((seq, self.calls.get_mut(&seq)?)))
            {
                merge(call, text);
                self.running.remove(&seq);
            }
            if let Some((seq, call)) =
                line.after.and_then(|seq| Some((seq, self.calls.get_mut(&seq)?)))
            {
                call.set(
                    "followed_by",
                    CallId { journal: self.journal, seq: line.seq }.to_string(),
                );
                self.unfollowed.remove(&seq);
            }
            if self.running.is_empty() && self.unfollowed.is_empty() {
                break;
            }
        }
    }

    fn last_running(&self) -> Option<i64> {
        self.running.last().copied()
    }

    fn finish(self) -> BTreeMap<i64, Object> {
        self.calls
    }
}

/// Adds a line's fields to a call, less those that only serve the chain.
fn merge(call: &mut Object, line: &str) {
    let line =
        Json::parse(line.to_owned()).ok().and_then(|line| line.to_object()).unwrap_or_default();
    for (key, value) in line.iter() {
        if !matches!(key, "seq" | "kind" | "call" | "hash") && !call.has(key) {
            call.set(key.to_owned(), value.clone());
        }
    }
}

fn summarized(line: &str) -> Option<(Summary<'_>, &str)> {
    Some((Summary::of(line.as_bytes())?, line))
}

fn seq_of(line: &str) -> Option<i64> {
    line.strip_prefix(r#"{"seq":"#)?.split_once(',')?.0.parse().ok()
}
