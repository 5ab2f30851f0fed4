//! What sessions remember, across processes and restarts.

use std::time::Duration;

use serde::Serialize;

use crate::{Result, Store, millis, now_millis};

/// How many values go into one statement.
pub(crate) const BATCH: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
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
        for marks in marks.chunks(BATCH) {
            let rows: Vec<_> = (0..marks.len())
                .map(|row| format!("($1, {})", placeholders(2 + 6 * row, 6)))
                .collect();
            let sql = format!(
                "INSERT INTO marks VALUES {} ON CONFLICT (identity, kind, name, client, conversation) DO UPDATE
                 SET expires = excluded.expires, note = CASE marks.kind WHEN 'origin' THEN marks.note ELSE excluded.note END",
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
                    texts.into_iter().fold(query, |query, text| query.bind(text)).bind(mark.expires)
                },
            );
            query.persistent(marks.len() == 1).execute(&mut *transaction).await?;
        }
        if marks.iter().any(|mark| mark.kind.restricts()) {
            bump_version(identity).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn mark_version(&self, identity: &str) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT version FROM mark_versions WHERE identity = $1");
        Ok(query.bind(identity).fetch_optional(&self.pool).await?.unwrap_or(0))
    }

    pub async fn restrictions(&self, identity: &str) -> Result<Vec<Mark>> {
        let query = sqlx::query_as(
            "SELECT kind, name, client, conversation, note, expires FROM marks
             WHERE identity = $1 AND kind IN ('source', 'secret', 'flag') AND expires > $2",
        );
        Ok(query
            .bind(identity)
            .bind(now_millis())
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .filter_map(from_row)
            .collect())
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
            let rows = names
                .iter()
                .fold(query, |query, name| query.bind(name))
                .fetch_all(&self.pool)
                .await?;
            found.extend(rows.into_iter().filter_map(from_row));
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
        let query = sqlx::query(
            "DELETE FROM marks WHERE identity = $1 AND client = $2 AND conversation = $3",
        );
        query
            .bind(&session.identity)
            .bind(&session.client)
            .bind(&session.conversation)
            .execute(&mut *transaction)
            .await?;
        bump_version(&session.identity).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}

/// `$first, …`, `count` of them.
pub(crate) fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

fn bump_version(identity: &str) -> sqlx::query::Query<'_, sqlx::Any, sqlx::any::AnyArguments> {
    let sql = "INSERT INTO mark_versions VALUES ($1, 1) ON CONFLICT (identity) DO UPDATE SET version = mark_versions.version + 1";
    sqlx::query(sql).bind(identity)
}

fn from_row((kind, name, client, conversation, note, expires): Row) -> Option<Mark> {
    Some(Mark { kind: kind.parse().ok()?, name, client, conversation, note, expires })
}
