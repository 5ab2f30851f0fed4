//! Bearer tokens for `kordon serve`. Only their digests are kept.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde::Serialize;

use crate::{Result, Store, from_millis, now_millis, random};

#[derive(Debug, Clone, Serialize)]
pub struct Token {
    pub name: String,
    pub created: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenDigest(blake3::Hash);

impl TokenDigest {
    pub fn of(secret: &str) -> Self {
        Self(blake3::hash(secret.as_bytes()))
    }
}

impl Store {
    /// Returns the new token's secret, or `None` if the name is taken.
    pub async fn create_token(&self, name: &str) -> Result<Option<String>> {
        let secret = format!("kordon_{}", BASE64_URL_SAFE_NO_PAD.encode(random::<32>()));
        let inserted = sqlx::query(
            "INSERT INTO tokens (digest, name, created) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        )
        .bind(TokenDigest::of(&secret).0.to_string())
        .bind(name)
        .bind(now_millis())
        .execute(&self.pool)
        .await?;
        Ok((inserted.rows_affected() == 1).then_some(secret))
    }

    pub async fn token(&self, digest: TokenDigest) -> Result<Option<Token>> {
        let query = sqlx::query_as("SELECT name, created FROM tokens WHERE digest = $1");
        Ok(query.bind(digest.0.to_string()).fetch_optional(&self.pool).await?.map(from_row))
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let query = sqlx::query_as("SELECT name, created FROM tokens ORDER BY name");
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(from_row).collect())
    }

    /// Returns whether there was such a token.
    pub async fn revoke_token(&self, name: &str) -> Result<bool> {
        let query = sqlx::query("DELETE FROM tokens WHERE name = $1").bind(name);
        Ok(query.execute(&self.pool).await?.rows_affected() > 0)
    }
}

fn from_row((name, created): (String, i64)) -> Token {
    Token { name, created: from_millis(created) }
}
