//! Requests that one replica hands to another, which holds the connection that they belong to.

use crate::{Result, Store, StoreError, now_millis, random};

/// Only for tidying up. Whether the other side is alive is told by `beats`, which needs no clock.
const LIFETIME: i64 = 24 * 3600 * 1000;

#[derive(Debug, PartialEq, Eq)]
pub enum Errand {
    /// `beats` is 0 until it is taken, and then goes up while it is worked on.
    Open {
        beats: i64,
    },
    Done(Vec<u8>),
}

impl Store {
    /// Returns the errand's id.
    pub async fn send_errand(&self, replica: &str, request: &[u8]) -> Result<String> {
        let id = hex::encode(random::<16>());
        let query = sqlx::query("INSERT INTO errands VALUES ($1, $2, 0, $3, '', $4)");
        let query =
            query.bind(&id).bind(replica).bind(self.seal(request)?).bind(now_millis() + LIFETIME);
        query.execute(&self.pool).await?;
        Ok(id)
    }

    /// Each errand is given out once, with its id.
    pub async fn take_errands(&self, replica: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let query = sqlx::query_as(
            "UPDATE errands SET beats = 1 WHERE replica = $1 AND beats = 0 RETURNING id, request",
        );
        let open = |(id, request): (String, String)| Some((id, self.keys.decrypt(&request)?));
        Ok(query.bind(replica).fetch_all(&self.pool).await?.into_iter().filter_map(open).collect())
    }

    /// Says that the errand is still being worked on, or else what came of it.
    pub async fn report_errand(&self, id: &str, reply: Option<&[u8]>) -> Result<()> {
        let reply = reply.map(|reply| self.seal(reply)).transpose()?.unwrap_or_default();
        let query = sqlx::query(
            "UPDATE errands SET beats = beats + 1, reply = $2 WHERE id = $1 AND reply = ''",
        );
        Ok(query.bind(id).bind(reply).execute(&self.pool).await.map(drop)?)
    }

    pub async fn errand(&self, id: &str) -> Result<Errand> {
        let query = sqlx::query_as("SELECT beats, reply FROM errands WHERE id = $1");
        let (beats, reply): (i64, String) = query.bind(id).fetch_one(&self.pool).await?;
        Ok(self.keys.decrypt(&reply).map_or(Errand::Open { beats }, Errand::Done))
    }

    /// Returns whether it had been taken.
    pub async fn end_errand(&self, id: &str) -> Result<bool> {
        let query = sqlx::query_scalar("DELETE FROM errands WHERE id = $1 RETURNING beats");
        Ok(query.bind(id).fetch_optional(&self.pool).await? != Some(0_i64))
    }

    fn seal(&self, text: &[u8]) -> Result<String> {
        self.keys
            .encrypt(text)
            .ok_or_else(|| StoreError::Database("cannot encrypt an errand".into()))
    }
}
