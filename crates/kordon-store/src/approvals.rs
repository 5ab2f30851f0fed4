//! Questions for a person, and their answers. Each change of state is one conditional statement,
//! so of several processes that race, exactly one wins.

use std::time::Duration;

use jiff::Timestamp;
use kordon_wire::Json;
use serde::{Deserialize, Serialize};

use crate::marks::placeholders;
use crate::{Result, Store, StoreError, from_millis, millis, now_millis, random};

/// A watcher that has not been heard from for this long has gone.
const WATCH_LIFETIME: i64 = 2000;
/// An agent that keeps asking pushes out its own oldest questions.
const MAX_PENDING: i64 = 200;

/// What a person is shown. It quotes the call, so show it as inert text.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Question {
    pub client: String,
    pub server: String,
    pub tool: String,
    pub effect: String,
    pub targets: Vec<String>,
    /// With credentials masked and long content cut short.
    pub arguments: String,
    pub reasons: Vec<String>,
    /// The standing approvals that "always" would make; empty if it is not offered.
    pub always: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Approval {
    pub id: String,
    pub identity: String,
    pub state: State,
    #[serde(flatten)]
    pub question: Question,
    pub asked: Timestamp,
    pub expires: Timestamp,
    pub answered_by: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Pending,
    Approved,
    Denied,
    Spent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Answer {
    Once,
    Always,
    Deny,
}

/// A call that waits for an answer.
#[derive(Debug)]
pub struct Held<'a> {
    pub id: &'a str,
    pub identity: &'a str,
    /// Covers the tool's definition, the arguments and what they resolved to.
    pub fingerprint: &'a str,
    pub question: &'a Question,
    pub arguments: &'a Json,
    pub lifetime: Duration,
}

#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub id: String,
    pub identity: String,
    pub name: String,
    pub created: Timestamp,
    pub granted_by: String,
}

type Row = (String, String, String, String, i64, i64, String);

macro_rules! approvals_where {
    ($condition:literal) => {
        sqlx::query_as::<_, Row>(concat!(
            "SELECT id, identity, state, question, asked, expires, answered_by FROM approvals
             WHERE expires > $1 AND ",
            $condition
        ))
        .bind(now_millis())
    };
}

impl Store {
    pub async fn hold(&self, held: &Held<'_>) -> Result<()> {
        let arguments = self.keys.encrypt(held.arguments.as_bytes());
        let mut transaction = self.pool.begin().await?;
        sqlx::query(
            "DELETE FROM approvals WHERE expires < $1 OR id IN (
                SELECT id FROM approvals WHERE identity = $2 AND state = 'pending'
                ORDER BY asked DESC LIMIT 1000 OFFSET $3)",
        )
        .bind(now_millis())
        .bind(held.identity)
        .bind(MAX_PENDING)
        .execute(&mut *transaction)
        .await?;
        sqlx::query(
            "INSERT INTO approvals VALUES ($1, $2, $3, 'pending', $4, $5, $6, $7, $6 + $7, '')",
        )
        .bind(held.id)
        .bind(held.identity)
        .bind(held.fingerprint)
        .bind(serde_json::to_string(held.question)?)
        .bind(arguments.ok_or_else(|| StoreError::Database("cannot encrypt a held call".into()))?)
        .bind(now_millis())
        .bind(millis(held.lifetime))
        .execute(&mut *transaction)
        .await?;
        Ok(transaction.commit().await?)
    }

    /// Those that are pending, or approved and not yet used.
    pub async fn open_approvals(&self) -> Result<Vec<Approval>> {
        let query = approvals_where!("state IN ('pending', 'approved') ORDER BY asked");
        query.fetch_all(&self.pool).await?.into_iter().map(from_row).collect()
    }

    /// The refusals that still stop their calls.
    pub async fn denied_approvals(&self) -> Result<Vec<Approval>> {
        let query = approvals_where!("state = 'denied' ORDER BY asked");
        query.fetch_all(&self.pool).await?.into_iter().map(from_row).collect()
    }

    pub async fn approval(&self, id: &str) -> Result<Option<Approval>> {
        approvals_where!("id = $2")
            .bind(id)
            .fetch_optional(&self.pool)
            .await?
            .map(from_row)
            .transpose()
    }

    /// The latest question about exactly this call, unless its approval is spent.
    pub async fn approval_for(
        &self,
        identity: &str,
        fingerprint: &str,
    ) -> Result<Option<Approval>> {
        let query = approvals_where!(
            "identity = $2 AND fingerprint = $3 AND state <> 'spent' ORDER BY state = 'approved' DESC, asked DESC LIMIT 1"
        );
        query
            .bind(identity)
            .bind(fingerprint)
            .fetch_optional(&self.pool)
            .await?
            .map(from_row)
            .transpose()
    }

    pub async fn held_arguments(&self, id: &str) -> Result<Option<Json>> {
        let query = sqlx::query_scalar("SELECT arguments FROM approvals WHERE id = $1").bind(id);
        let sealed: Option<String> = query.fetch_optional(&self.pool).await?;
        Ok(sealed.and_then(|sealed| Json::parse(self.keys.decrypt(&sealed)?).ok()))
    }

    /// Returns `false` if the question was answered already, or has expired. A yes that has not
    /// been used yet can still be turned into a no.
    pub async fn answer(&self, approval: &Approval, answer: Answer, by: &str) -> Result<bool> {
        let state = match answer {
            Answer::Deny => State::Denied,
            // The standing approvals let the call go. A single one as well would outlast their revocation.
            Answer::Always if !approval.question.always.is_empty() => State::Spent,
            Answer::Once | Answer::Always => State::Approved,
        };
        let mut transaction = self.pool.begin().await?;
        let answered = sqlx::query(
            "UPDATE approvals SET state = $1, answered_by = $2, expires = $3 + lifetime
             WHERE id = $4 AND expires > $3 AND (state = 'pending' OR (state = 'approved' AND $1 = 'denied'))",
        );
        let answered =
            answered.bind(state.to_string()).bind(by).bind(now_millis()).bind(&approval.id);
        if answered.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        for name in approval.question.always.iter().filter(|_| answer == Answer::Always) {
            sqlx::query(
                "INSERT INTO standing_approvals VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
            )
            .bind(format!("always-{}", hex::encode(random::<5>())))
            .bind(&approval.identity)
            .bind(name)
            .bind(now_millis())
            .bind(by)
            .execute(&mut *transaction)
            .await?;
        }
        transaction.commit().await?;
        Ok(true)
    }

    /// Returns whether it was this caller that moved the approval from one state to the other.
    pub async fn move_approval(&self, id: &str, from: State, to: State) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE approvals SET state = $1 WHERE id = $2 AND state = $3 AND expires > $4",
        );
        let query = query.bind(to.to_string()).bind(id).bind(from.to_string()).bind(now_millis());
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn standing_approvals(&self) -> Result<Vec<Standing>> {
        let query = sqlx::query_as(
            "SELECT id, identity, name, created, granted_by FROM standing_approvals ORDER BY created",
        );
        let standing = |(id, identity, name, created, granted_by)| Standing {
            id,
            identity,
            name,
            created: from_millis(created),
            granted_by,
        };
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(standing).collect())
    }

    /// Those of `names` that the identity has standing approvals for.
    pub async fn standing_among(&self, identity: &str, names: &[&str]) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for names in names.chunks(crate::marks::BATCH) {
            let sql = format!(
                "SELECT name FROM standing_approvals WHERE identity = $1 AND name IN ({})",
                placeholders(2, names.len())
            );
            let query = sqlx::query_scalar::<_, String>(sqlx::AssertSqlSafe(sql)).bind(identity);
            found.extend(
                names
                    .iter()
                    .fold(query, |query, name| query.bind(*name))
                    .fetch_all(&self.pool)
                    .await?,
            );
        }
        Ok(found)
    }

    /// Takes back a standing approval, or an answer. Its call is then asked about afresh.
    pub async fn revoke_approval(&self, id: &str) -> Result<bool> {
        let query = sqlx::query("DELETE FROM standing_approvals WHERE id = $1").bind(id);
        Ok(query.execute(&self.pool).await?.rows_affected() > 0
            || self.move_approval(id, State::Approved, State::Spent).await?
            || self.move_approval(id, State::Denied, State::Spent).await?)
    }

    /// Says that a person is looking at the questions now. It holds for two seconds.
    pub async fn keep_watching(&self) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO watchers VALUES ('approvals', $1) ON CONFLICT (name) DO UPDATE SET seen = $1",
        );
        Ok(query.bind(now_millis()).execute(&self.pool).await.map(drop)?)
    }

    pub async fn is_watched(&self) -> Result<bool> {
        let query = sqlx::query("SELECT seen FROM watchers WHERE seen > $1")
            .bind(now_millis() - WATCH_LIFETIME);
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }
}

fn from_row((id, identity, state, question, asked, expires, answered_by): Row) -> Result<Approval> {
    let (state, question) =
        (state.parse().unwrap_or(State::Denied), serde_json::from_str(&question)?);
    Ok(Approval {
        id,
        identity,
        state,
        question,
        asked: from_millis(asked),
        expires: from_millis(expires),
        answered_by,
    })
}
