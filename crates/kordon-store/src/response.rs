//! Alerts, holds, and the histories that calls are compared with.

use jiff::Timestamp;
use kordon_detect::{Habit, Totals};
use serde::Serialize;

use crate::{Result, Store, from_millis, now_millis};

#[derive(Debug, Clone, Serialize)]
pub struct Alert {
    /// The id of the call that raised it.
    pub call: String,
    pub signal: String,
    pub time: Timestamp,
    pub session: String,
    pub server: String,
    pub explanation: String,
    pub response: String,
}

/// Stops calls until a person lifts it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Hold {
    pub kind: HoldKind,
    /// `IDENTITY` or `IDENTITY/CLIENT`, a server's name, or nothing.
    pub name: String,
    pub since: Timestamp,
    pub by: String,
    pub reason: String,
    /// The id of the call that led to it; empty if there is none.
    pub call: String,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HoldKind {
    Session,
    Server,
    Everything,
}

type AlertRow = (String, String, String, String, String, String, i64);

macro_rules! alerts_where {
    ($condition:literal) => {
        sqlx::query_as::<_, AlertRow>(concat!(
            "SELECT call_id, signal, session, server, explanation, response, raised FROM alerts WHERE ",
            $condition
        ))
    };
}

impl Store {
    pub async fn raise(&self, alert: &Alert) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO alerts VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
        );
        let Alert { call, signal, time, session, server, explanation, response } = alert;
        let texts = [call, signal, session, server, explanation, response];
        let query = texts.into_iter().fold(query, |query, text| query.bind(text));
        Ok(query.bind(time.as_millisecond()).execute(&self.pool).await.map(drop)?)
    }

    /// The newest `limit`, the newest first.
    pub async fn alerts(&self, since: Timestamp, limit: u32) -> Result<Vec<Alert>> {
        let query = alerts_where!("raised >= $1 ORDER BY raised DESC LIMIT $2");
        let query = query.bind(since.as_millisecond()).bind(i64::from(limit));
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(alert_of).collect())
    }

    pub async fn alerts_of(&self, call: &str) -> Result<Vec<Alert>> {
        let query = alerts_where!("call_id = $1 ORDER BY signal").bind(call);
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(alert_of).collect())
    }

    /// Whether `IDENTITY` or `IDENTITY/CLIENT` has ever made a call.
    pub async fn is_known_session(&self, name: &str) -> Result<bool> {
        self.index_audit().await?;
        let query = sqlx::query(
            "SELECT 1 FROM audit_tallies WHERE identity = $1
             OR (SUBSTR(session || '/', 1, LENGTH($1) + 1) = $1 || '/'
                 AND SUBSTR($1, LENGTH(identity) + 2) NOT LIKE '%/%' AND LENGTH($1) > LENGTH(identity))
             LIMIT 1",
        );
        Ok(query.bind(name).fetch_optional(&self.pool).await?.is_some())
    }

    /// Returns `false` if there is such a hold already, which then stays as it is.
    pub async fn place_hold(&self, hold: &Hold) -> Result<bool> {
        let query =
            sqlx::query("INSERT INTO holds VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING");
        let texts = [&hold.name, &hold.by, &hold.reason, &hold.call];
        let query = texts
            .into_iter()
            .fold(query.bind(hold.kind.to_string()), |query, text| query.bind(text));
        Ok(query.bind(hold.since.as_millisecond()).execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn holds(&self) -> Result<Vec<Hold>> {
        let query = sqlx::query_as(
            "SELECT kind, name, placed_by, reason, call_id, since FROM holds ORDER BY since",
        );
        let hold = |(kind, name, by, reason, call, since): (String, _, _, _, _, _)| {
            let kind = kind.parse().unwrap_or(HoldKind::Everything);
            Hold { kind, name, since: from_millis(since), by, reason, call }
        };
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(hold).collect())
    }

    /// Returns whether this very hold was still in place.
    pub async fn lift_hold(&self, hold: &Hold) -> Result<bool> {
        let query = sqlx::query("DELETE FROM holds WHERE kind = $1 AND name = $2 AND since = $3");
        let query =
            query.bind(hold.kind.to_string()).bind(&hold.name).bind(hold.since.as_millisecond());
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn history(&self, identity: &str) -> Result<(Totals, Vec<Habit>)> {
        let query = sqlx::query_as(
            "SELECT since, calls, peak_calls, peak_bytes FROM histories WHERE identity = $1",
        );
        let row = query.bind(identity).fetch_optional(&self.pool).await?;
        let (since, calls, peak_calls, peak_bytes) = row.unwrap_or_default();
        let query =
            sqlx::query_as("SELECT class, name, first_call FROM habits WHERE identity = $1");
        let habit = |(class, name, first_call): (String, _, _)| {
            Some(Habit { class: class.parse().ok()?, name, first_call })
        };
        let habits =
            query.bind(identity).fetch_all(&self.pool).await?.into_iter().filter_map(habit);
        Ok((Totals { since, calls, peak_calls, peak_bytes }, habits.collect()))
    }

    /// `added.calls` counts the calls that are not saved yet.
    pub async fn extend_history(
        &self,
        identity: &str,
        added: Totals,
        habits: &[Habit],
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let query = sqlx::query(
            "INSERT INTO histories VALUES ($1, $2, $3, $4, $5) ON CONFLICT (identity) DO UPDATE SET
                calls = histories.calls + $3,
                peak_calls = CASE WHEN histories.peak_calls > $4 THEN histories.peak_calls ELSE $4 END,
                peak_bytes = CASE WHEN histories.peak_bytes > $5 THEN histories.peak_bytes ELSE $5 END",
        );
        let numbers = [added.since, added.calls, added.peak_calls, added.peak_bytes];
        let query =
            numbers.into_iter().fold(query.bind(identity), |query, number| query.bind(number));
        query.execute(&mut *transaction).await?;
        for Habit { class, name, first_call } in habits {
            let query =
                sqlx::query("INSERT INTO habits VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
            let query = query.bind(identity).bind(class.to_string()).bind(name).bind(first_call);
            query.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Deletes what has expired. No query depends on it: each checks the time itself.
    pub async fn tidy(&self) -> Result<()> {
        for sql in [
            "DELETE FROM marks WHERE expires < $1",
            "DELETE FROM budgets WHERE expires < $1",
            "DELETE FROM slots WHERE expires < $1",
            "DELETE FROM errands WHERE expires < $1",
        ] {
            sqlx::query(sql).bind(now_millis()).execute(&self.pool).await?;
        }
        Ok(())
    }
}

fn alert_of((call, signal, session, server, explanation, response, time): AlertRow) -> Alert {
    Alert { call, signal, time: from_millis(time), session, server, explanation, response }
}
