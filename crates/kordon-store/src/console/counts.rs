//! Decisions by the hour. A chart or a total reads these, and so does not grow with the log.

use std::collections::BTreeMap;

use jiff::Timestamp;
use sqlx::AnyConnection;

use crate::marks::placeholders;
use crate::{Result, Store, from_millis};

/// In milliseconds.
pub const HOUR: i64 = 3_600_000;
/// PostgreSQL limits the size of a key.
const MAX_NAME: usize = 1000;
const ROWS_AT_ONCE: usize = 64;

/// A group of calls that is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Facet<'a> {
    All,
    Identity(&'a str),
    Session(&'a str),
    Server(&'a str),
    Tool { server: &'a str, tool: &'a str },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Verdicts {
    pub allowed: i64,
    pub asked: i64,
    pub denied: i64,
}

#[derive(Debug, Clone)]
pub struct Total {
    pub name: String,
    pub verdicts: Verdicts,
    pub last: Timestamp,
}

impl Store {
    /// The hours that have calls, by their starts, from the one that holds `since`.
    pub async fn hourly(
        &self,
        facet: Facet<'_>,
        since: Timestamp,
    ) -> Result<BTreeMap<i64, Verdicts>> {
        let query = sqlx::query_as::<_, (i64, String, i64)>(
            "SELECT hour, verdict, calls FROM audit_counts WHERE facet = $1 AND name = $2 AND hour >= $3",
        );
        let (facet, name) = facet.key();
        let query = query.bind(facet).bind(name).bind(hour_of(since.as_millisecond()));
        let mut hours = BTreeMap::<_, Verdicts>::new();
        for (hour, verdict, calls) in query.fetch_all(&self.pool).await? {
            *hours.entry(hour).or_default() += Verdicts::of(&verdict, calls);
        }
        Ok(hours)
    }

    /// The `limit` sessions that were active last, the latest first.
    pub async fn latest_sessions(&self, limit: usize) -> Result<Vec<Total>> {
        let query = sqlx::query_as(
            "SELECT name, verdict, CAST(SUM(calls) AS BIGINT), MAX(last_time) FROM audit_counts
             WHERE facet = 'session' AND name IN (
                SELECT name FROM (
                    SELECT name, last_time FROM audit_counts WHERE facet = 'session' ORDER BY hour DESC LIMIT 5000
                ) latest GROUP BY name ORDER BY MAX(last_time) DESC LIMIT $1
             ) GROUP BY name, verdict ORDER BY name",
        );
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let mut totals = totals(&query.bind(limit).fetch_all(&self.pool).await?);
        totals.sort_by_key(|total| std::cmp::Reverse(total.last));
        Ok(totals)
    }

    pub async fn total(&self, facet: Facet<'_>, since: Timestamp) -> Result<Verdicts> {
        let query = sqlx::query_as(
            "SELECT name, verdict, CAST(SUM(calls) AS BIGINT), MAX(last_time) FROM audit_counts
             WHERE facet = $1 AND name = $2 AND hour >= $3 GROUP BY name, verdict",
        );
        let (facet, name) = facet.key();
        let query = query.bind(facet).bind(name).bind(hour_of(since.as_millisecond()));
        let total = totals(&query.fetch_all(&self.pool).await?).pop();
        Ok(total.map(|total| total.verdicts).unwrap_or_default())
    }
}

/// Counts a block that is being indexed, under the hour of its last line. Each tally is by identity,
/// session, server, tool and verdict.
pub(crate) async fn count_block(
    transaction: &mut AnyConnection,
    last_time: i64,
    tallies: &[([String; 5], i64)],
) -> Result<()> {
    // Sorted, so that two replicas lock rows in the same order.
    let mut counts = BTreeMap::<_, i64>::new();
    for ([identity, session, server, tool, verdict], calls) in tallies {
        let (identity, session) = (Facet::Identity(identity), Facet::Session(session));
        for facet in
            [Facet::All, identity, session, Facet::Server(server), Facet::Tool { server, tool }]
        {
            *counts.entry((facet.key(), verdict)).or_default() += calls;
        }
    }
    for rows in Vec::from_iter(counts).chunks(ROWS_AT_ONCE) {
        let values =
            (0..rows.len()).map(|row| format!("($1, $2, {})", placeholders(3 + 4 * row, 4)));
        let sql = format!(
            "INSERT INTO audit_counts (hour, last_time, facet, name, verdict, calls) VALUES {}
             ON CONFLICT (facet, name, hour, verdict) DO UPDATE SET calls = audit_counts.calls + excluded.calls,
             last_time = CASE WHEN audit_counts.last_time < $2 THEN $2 ELSE audit_counts.last_time END",
            values.collect::<Vec<_>>().join(", ")
        );
        let query = sqlx::query(sqlx::AssertSqlSafe(sql)).bind(hour_of(last_time)).bind(last_time);
        let query = rows.iter().fold(query, |query, (((facet, name), verdict), calls)| {
            query.bind(*facet).bind(name).bind(*verdict).bind(calls)
        });
        query.execute(&mut *transaction).await?;
    }
    Ok(())
}

impl Facet<'_> {
    fn key(self) -> (&'static str, String) {
        let (facet, mut name) = match self {
            Self::All => ("all", String::new()),
            Self::Identity(name) => ("identity", name.into()),
            Self::Session(name) => ("session", name.into()),
            Self::Server(name) => ("server", name.into()),
            Self::Tool { server, tool } => ("tool", format!("{server} {tool}")),
        };
        name.truncate(name.floor_char_boundary(MAX_NAME));
        // PostgreSQL's text cannot hold it.
        (facet, name.replace('\0', "\u{fffd}"))
    }
}

impl Verdicts {
    pub fn all(self) -> i64 {
        self.allowed + self.asked + self.denied
    }

    /// Those with this verdict; all for an empty one.
    #[must_use]
    pub fn only(self, verdict: &str) -> Self {
        match verdict {
            "" => self,
            "allow" => Self::of(verdict, self.allowed),
            "ask" => Self::of(verdict, self.asked),
            _ => Self::of(verdict, self.denied),
        }
    }

    fn of(verdict: &str, calls: i64) -> Self {
        match verdict {
            "allow" => Self { allowed: calls, ..Self::default() },
            "ask" => Self { asked: calls, ..Self::default() },
            _ => Self { denied: calls, ..Self::default() },
        }
    }
}

impl std::ops::AddAssign for Verdicts {
    fn add_assign(&mut self, more: Self) {
        self.allowed += more.allowed;
        self.asked += more.asked;
        self.denied += more.denied;
    }
}

/// Takes rows of name, verdict, calls and last time, in the order of their names.
fn totals(rows: &[(String, String, i64, i64)]) -> Vec<Total> {
    let total = |rows: &[(String, String, i64, i64)]| {
        let mut verdicts = Verdicts::default();
        rows.iter().for_each(|(_, verdict, calls, _)| verdicts += Verdicts::of(verdict, *calls));
        let last = from_millis(rows.iter().map(|row| row.3).max()?);
        Some(Total { name: rows.first()?.0.clone(), verdicts, last })
    };
    rows.chunk_by(|a, b| a.0 == b.0).filter_map(total).collect()
}

fn hour_of(millis: i64) -> i64 {
    millis - millis.rem_euclid(HOUR)
}
