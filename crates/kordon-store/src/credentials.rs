//! Secrets that Kordon must be able to read again. They are encrypted, and bound to their names.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, Store, StoreError, millis, now_millis};

/// A keyed digest, which tells nothing of its parts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Name(String);

/// A value as it was read.
#[derive(Debug, Clone)]
pub struct Kept<T> {
    pub value: T,
    /// Differs with each write.
    sealed: String,
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Store {
    pub fn credential_name(&self, parts: &[&str]) -> Name {
        let mut hasher = blake3::Hasher::new_keyed(&self.keys.derive("credential names"));
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
        }
        Name(hasher.finalize().to_string())
    }

    pub async fn credential<T: DeserializeOwned>(&self, name: &Name) -> Result<Option<Kept<T>>> {
        let sql = "SELECT sealed FROM credentials
                   WHERE digest = $1 AND (expires IS NULL OR expires > $2)";
        self.read_credential(sql, name).await
    }

    /// Deletes it. Of several that race, one gets it.
    pub async fn take_credential<T: DeserializeOwned>(&self, name: &Name) -> Result<Option<T>> {
        let sql = "DELETE FROM credentials
                   WHERE digest = $1 AND (expires IS NULL OR expires > $2) RETURNING sealed";
        Ok(self.read_credential(sql, name).await?.map(|kept| kept.value))
    }

    pub async fn keep_credential(
        &self,
        name: &Name,
        value: &impl Serialize,
        lifetime: Option<Duration>,
    ) -> Result<()> {
        let sweep = sqlx::query("DELETE FROM credentials WHERE expires < $1");
        sweep.bind(now_millis()).execute(&self.pool).await?;
        let query = sqlx::query(
            "INSERT INTO credentials VALUES ($1, $2, NULLIF($3, 0))
             ON CONFLICT (digest) DO UPDATE SET sealed = $2, expires = NULLIF($3, 0)",
        );
        let expires = lifetime.map_or(0, |lifetime| now_millis() + millis(lifetime));
        let query = query.bind(&name.0).bind(self.seal_credential(name, value)?).bind(expires);
        Ok(query.execute(&self.pool).await.map(drop)?)
    }

    /// Does nothing if `old` has been replaced or deleted since it was read.
    pub async fn replace_credential<T: Serialize>(
        &self,
        name: &Name,
        old: &Kept<T>,
        new: &T,
    ) -> Result<()> {
        let query =
            sqlx::query("UPDATE credentials SET sealed = $3 WHERE digest = $1 AND sealed = $2");
        let query = query.bind(&name.0).bind(&old.sealed).bind(self.seal_credential(name, new)?);
        Ok(query.execute(&self.pool).await.map(drop)?)
    }

    /// In base64, which is also safe in a cookie.
    pub fn seal_credential(&self, name: &Name, value: &impl Serialize) -> Result<String> {
        let sealed = self.keys.encrypt(&serde_json::to_vec(&(&name.0, value))?);
        sealed.ok_or_else(|| StoreError::Database("cannot encrypt a credential".into()))
    }

    /// `None` unless it was sealed under this name, with this key.
    pub fn open_credential<T: DeserializeOwned>(&self, name: &Name, sealed: &str) -> Option<T> {
        let (owner, value): (String, T) =
            serde_json::from_slice(&self.keys.decrypt(sealed)?).ok()?;
        (owner == name.0).then_some(value)
    }

    async fn read_credential<T: DeserializeOwned>(
        &self,
        sql: &'static str,
        name: &Name,
    ) -> Result<Option<Kept<T>>> {
        let query = sqlx::query_scalar(sql).bind(&name.0).bind(now_millis());
        let sealed: Option<String> = query.fetch_all(&self.pool).await?.pop();
        let open =
            |sealed: String| Some(Kept { value: self.open_credential(name, &sealed)?, sealed });
        Ok(sealed.and_then(open))
    }
}
