//! What sessions remember, across processes and restarts.

use std::time::Duration;

use serde::Serialize;
use sqlx::any::AnyArguments;
use sqlx::query::QueryAs;
use sqlx::{Any, AnyConnection};

use crate::{Result, Store, millis, now_millis};

/// How many values go into one statement.
pub(crate) const BATCH: usize = 128;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum MarkKind {
    /// A private source that was read.
    Source,
    /// A secret that was seen.
    Secret,
    /// Something that holds for the session as a whole.
    Flag,
    /// A value that is vouched for.
    Vouch,
    /// A value that the agent wrote, which can therefore never vouch.
    Written,
    /// Where a value first appeared.
    Origin,
    /// A host's word that a call is about to come from a conversation.
    Claim,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mark {
    pub kind: MarkKind,
    /// A keyed digest, except for sources and flags.
    pub name: String,
    pub client: String,
    /// Empty where the call could not be attributed to one.
    pub conversation: String,
    pub note: String,
    /// Milliseconds since 1970.
    pub expires: i64,
}

/// Counts the changes to an identity's restrictions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MarkVersion {
    pub latest: i64,
    /// The last change that took restrictions away.
    pub reset: i64,
}

#[derive(Debug, Serialize)]
pub struct SessionSummary {
    pub session: String,
    pub identity: String,
    pub client: String,
    pub conversation: String,
    /// The private sources that it has read.
    pub sources: Vec<String>,
}

type Row = (String, String, String, String, String, i64);

impl MarkKind {
    /// These are loaded whole, and watched for changes.
    pub fn restricts(self) -> bool {
        matches!(self, Self::Source | Self::Secret | Self::Flag)
    }

    /// Forgetting a voucher costs a question, so those go sooner.
    pub fn lifetime(self) -> Duration {
        const DAY: Duration = Duration::from_secs(24 * 3600);
        match self {
            Self::Source | Self::Secret | Self::Flag | Self::Written => 30 * DAY,
            Self::Vouch | Self::Origin => 7 * DAY,
            Self::Claim => DAY / 48,
        }
    }
}

impl Mark {
    pub fn new(kind: MarkKind, name: String, client: &str, conversation: &str, note: &str) -> Self {
        let expires = now_millis() + millis(kind.lifetime());
        Self {
            kind,
            name,
            client: client.into(),
            conversation: conversation.into(),
            note: note.into(),
            expires,
        }
    }
}

impl Store {
    /// A mark that is there already lives longer. An origin keeps its first note.
    pub async fn mark(&self, identity: &str, marks: &[Mark]) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let version = match marks.iter().any(|mark| mark.kind.restricts()) {
            true => next_version(&mut transaction, identity).await?,
            false => 0,
        };
        for marks in marks.chunks(BATCH) {
            let rows: Vec<_> = (0..marks.len())
                .map(|row| format!("($1, {})", placeholders(2 + 7 * row, 7)))
                .collect();
            let sql = format!(
                "INSERT INTO marks VALUES {} ON CONFLICT (identity, kind, name, client, conversation) DO UPDATE
                 SET expires = excluded.expires, version = excluded.version,
                 note = CASE marks.kind WHEN 'origin' THEN marks.note ELSE excluded.note END",
                rows.join(", ")
            );
            let query = marks.iter().fold(
                sqlx::query(sqlx::AssertSqlSafe(sql)).bind(identity),
                |query, mark| {
                    let texts = [
                        mark.kind.into(),
                        &*mark.name,
                        &mark.client,
                        &mark.conversation,
                        &mark.note,
                    ];
                    let query = texts.into_iter().fold(query, |query, text| query.bind(text));
                    query.bind(mark.expires).bind(if mark.kind.restricts() { version } else { 0 })
                },
            );
            query.persistent(marks.len() == 1).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn mark_version(&self, identity: &str) -> Result<MarkVersion> {
        let query = sqlx::query_as("SELECT version, reset FROM mark_versions WHERE identity = $1");
        let (latest, reset) =
            query.bind(identity).fetch_optional(&self.pool).await?.unwrap_or_default();
        Ok(MarkVersion { latest, reset })
    }

    /// Those that were written or renewed after `version`; with 0, all.
    pub async fn restrictions_after(&self, identity: &str, version: i64) -> Result<Vec<Mark>> {
        let query = sqlx::query_as(
            "SELECT kind, name, client, conversation, note, expires FROM marks
             WHERE identity = $1 AND version > $2 AND version > 0 AND expires > $3",
        );
        self.fetch_marks(query.bind(identity).bind(version).bind(now_millis())).await
    }

    /// Those of one conversation and of none, and one of the marks that `flag` has anywhere.
    pub async fn restrictions_in(
        &self,
        identity: &str,
        conversation: &str,
        flag: &str,
    ) -> Result<Vec<Mark>> {
        let query = sqlx::query_as(
            "SELECT kind, name, client, conversation, note, expires FROM marks
             WHERE identity = $1 AND conversation IN ('', $2) AND version > 0 AND expires > $4
             UNION ALL SELECT * FROM (
                SELECT kind, name, client, conversation, note, expires FROM marks
                WHERE identity = $1 AND kind = 'flag' AND name = $3 AND expires > $4 LIMIT 1
             ) anywhere",
        );
        self.fetch_marks(query.bind(identity).bind(conversation).bind(flag).bind(now_millis()))
            .await
    }

    /// The identity's marks of one kind that have any of `names`, oldest first within each batch.
    pub async fn marks_named(
        &self,
        identity: &str,
        kind: MarkKind,
        names: &[String],
    ) -> Result<Vec<Mark>> {
        let mut found = Vec::new();
        for names in names.chunks(BATCH) {
            let sql = format!(
                "SELECT kind, name, client, conversation, note, expires FROM marks
                 WHERE identity = $1 AND kind = $2 AND expires > $3 AND name IN ({}) ORDER BY expires",
                placeholders(4, names.len())
            );
            let query = sqlx::query_as(sqlx::AssertSqlSafe(sql))
                .bind(identity)
                .bind(<&str>::from(kind))
                .bind(now_millis());
            found.extend(
                self.fetch_marks(names.iter().fold(query, |query, name| query.bind(name))).await?,
            );
        }
        Ok(found)
    }

    /// Returns whether it was this caller that removed the mark.
    pub async fn take_mark(&self, identity: &str, mark: &Mark) -> Result<bool> {
        let query = sqlx::query(
            "DELETE FROM marks WHERE identity = $1 AND kind = $2 AND name = $3 AND client = $4 AND conversation = $5",
        );
        let texts = [identity, mark.kind.into(), &mark.name, &mark.client, &mark.conversation];
        Ok(texts
            .into_iter()
            .fold(query, |query, text| query.bind(text))
            .execute(&self.pool)
            .await?
            .rows_affected()
            > 0)
    }

    pub async fn sessions(&self) -> Result<Vec<SessionSummary>> {
        let query = sqlx::query_as::<_, (String, String, String, String)>(
            "SELECT DISTINCT identity, client, conversation, CASE kind WHEN 'source' THEN note ELSE '' END AS source
             FROM marks WHERE expires > $1 AND kind <> 'claim' ORDER BY identity, client, conversation, source",
        );
        let rows = query.bind(now_millis()).fetch_all(&self.pool).await?;
        let summary = |rows: &[(String, String, String, String)]| {
            let (identity, client, conversation, _) = rows.first()?.clone();
            let session =
                format!("{identity}/{client}/{conversation}").trim_end_matches('/').into();
            let sources =
                rows.iter().map(|row| row.3.clone()).filter(|source| !source.is_empty()).collect();
            Some(SessionSummary { session, identity, client, conversation, sources })
        };
        Ok(rows
            .chunk_by(|a, b| (&a.0, &a.1, &a.2) == (&b.0, &b.1, &b.2))
            .filter_map(summary)
            .collect())
    }

    pub async fn forget(&self, session: &SessionSummary) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        next_version(&mut transaction, &session.identity).await?;
        let query = sqlx::query(
            "DELETE FROM marks WHERE identity = $1 AND client = $2 AND conversation = $3",
        );
        query
            .bind(&session.identity)
            .bind(&session.client)
            .bind(&session.conversation)
            .execute(&mut *transaction)
            .await?;
        let reset = sqlx::query("UPDATE mark_versions SET reset = version WHERE identity = $1");
        reset.bind(&session.identity).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    async fn fetch_marks(&self, query: QueryAs<'_, Any, Row, AnyArguments>) -> Result<Vec<Mark>> {
        Ok(query.fetch_all(&self.pool).await?.into_iter().filter_map(from_row).collect())
    }
}

/// `$first, …`, `count` of them.
pub(crate) fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

/// Its lock on the row makes an identity's versions appear in their order.
async fn next_version(transaction: &mut AnyConnection, identity: &str) -> Result<i64> {
    let query = sqlx::query_scalar(
        "INSERT INTO mark_versions VALUES ($1, 1, 0)
         ON CONFLICT (identity) DO UPDATE SET version = mark_versions.version + 1 RETURNING version",
    );
    Ok(query.bind(identity).fetch_one(transaction).await?)
}

fn from_row((kind, name, client, conversation, note, expires): Row) -> Option<Mark> {
    Some(Mark { kind: kind.parse().ok()?, name, client, conversation, note, expires })
}
