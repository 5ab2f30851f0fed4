//! Secrets that stand for a person: one-time links and sign-ins. Only keyed digests are kept.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, Store, StoreError, millis, now_millis, random};

impl Store {
    /// Returns the ticket's secret, which is good only in the same `realm`.
    pub async fn issue_ticket(
        &self,
        realm: &str,
        holder: &impl Serialize,
        lifetime: Duration,
    ) -> Result<String> {
        let sweep = sqlx::query("DELETE FROM console_tickets WHERE expires < $1");
        sweep.bind(now_millis()).execute(&self.pool).await?;
        let secret = hex::encode(random::<24>());
        sqlx::query("INSERT INTO console_tickets VALUES ($1, $2, $3)")
            .bind(self.ticket_digest(realm, &secret))
            .bind(serde_json::to_string(holder)?)
            .bind(now_millis() + millis(lifetime))
            .execute(&self.pool)
            .await?;
        Ok(secret)
    }

    pub async fn ticket<H: DeserializeOwned>(
        &self,
        realm: &str,
        secret: &str,
    ) -> Result<Option<H>> {
        let sql = "SELECT holder FROM console_tickets WHERE digest = $1 AND expires > $2";
        self.ticket_holder(sql, realm, secret).await
    }

    /// Uses the ticket up. Of several that race, one gets it.
    pub async fn take_ticket<H: DeserializeOwned>(
        &self,
        realm: &str,
        secret: &str,
    ) -> Result<Option<H>> {
        let sql = "DELETE FROM console_tickets WHERE digest = $1 AND expires > $2 RETURNING holder";
        self.ticket_holder(sql, realm, secret).await
    }

    /// A ticket that carries its holder, unreadably, so that a stranger can be given one without
    /// anything being stored. It cannot be taken back.
    pub fn seal_ticket(
        &self,
        realm: &str,
        holder: &impl Serialize,
        lifetime: Duration,
    ) -> Result<String> {
        let content = serde_json::to_vec(&(realm, now_millis() + millis(lifetime), holder))?;
        let sealed = self.keys.encrypt(&content);
        sealed.ok_or_else(|| StoreError::Database("cannot encrypt a ticket".into()))
    }

    pub fn unseal_ticket<H: DeserializeOwned>(&self, realm: &str, sealed: &str) -> Option<H> {
        let (own_realm, expires, holder): (String, i64, H) =
            serde_json::from_slice(&self.keys.decrypt(sealed)?).ok()?;
        (own_realm == realm && expires > now_millis()).then_some(holder)
    }

    async fn ticket_holder<H: DeserializeOwned>(
        &self,
        sql: &'static str,
        realm: &str,
        secret: &str,
    ) -> Result<Option<H>> {
        let query = sqlx::query_scalar(sql).bind(self.ticket_digest(realm, secret));
        let holders: Vec<String> = query.bind(now_millis()).fetch_all(&self.pool).await?;
        Ok(holders.first().map(|holder| serde_json::from_str(holder)).transpose()?)
    }

    fn ticket_digest(&self, realm: &str, secret: &str) -> String {
        let key = self.keys.derive("console tickets");
        blake3::keyed_hash(&key, format!("{realm:?} {secret}").as_bytes()).to_string()
    }
}
