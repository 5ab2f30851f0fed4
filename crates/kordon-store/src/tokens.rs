//! Bearer tokens for `kordon serve`. Only their digests are kept.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, Store, from_millis, now_millis, random};

/// `H` says who its holder is.
#[derive(Debug, Clone, Serialize)]
pub struct Token<H> {
    pub name: String,
    /// Its own name, or that of the token from which it was delegated.
    #[serde(skip)]
    pub root: String,
    #[serde(flatten)]
    pub holder: H,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenDigest(blake3::Hash);

type Row = (String, String, String, i64, Option<i64>);

impl TokenDigest {
    pub fn of(secret: &str) -> Self {
        Self(blake3::hash(secret.as_bytes()))
    }
}

impl Store {
    /// Returns the new token's secret, or `None` if the name is taken.
    pub async fn create_token(&self, token: &Token<impl Serialize>) -> Result<Option<String>> {
        sqlx::query("DELETE FROM tokens WHERE expires < $1")
            .bind(now_millis())
            .execute(&self.pool)
            .await?;
        let secret = format!("kordon_{}", BASE64_URL_SAFE_NO_PAD.encode(random::<32>()));
        let inserted = sqlx::query(
            "INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        )
        .bind(TokenDigest::of(&secret).0.to_string())
        .bind(&token.name)
        .bind(&token.root)
        .bind(serde_json::to_string(&token.holder)?)
        .bind(token.created.as_millisecond())
        .bind(token.expires.map(Timestamp::as_millisecond))
        .execute(&self.pool)
        .await?;
        Ok((inserted.rows_affected() == 1).then_some(secret))
    }

    pub async fn token<H: DeserializeOwned>(
        &self,
        digest: TokenDigest,
    ) -> Result<Option<Token<H>>> {
        let query = sqlx::query_as(
            "SELECT name, root, holder, created, expires FROM tokens
             WHERE digest = $1 AND (expires IS NULL OR expires > $2)",
        );
        query
            .bind(digest.0.to_string())
            .bind(now_millis())
            .fetch_optional(&self.pool)
            .await?
            .map(from_row)
            .transpose()
    }

    /// All but delegated ones.
    pub async fn tokens<H: DeserializeOwned>(&self) -> Result<Vec<Token<H>>> {
        let query = sqlx::query_as(
            "SELECT name, root, holder, created, expires FROM tokens WHERE name = root ORDER BY name",
        );
        query.fetch_all(&self.pool).await?.into_iter().map(from_row).collect()
    }

    /// Revokes a token and all that was delegated from it. Returns whether there was such a token.
    pub async fn revoke_token(&self, name: &str) -> Result<bool> {
        let query = sqlx::query("DELETE FROM tokens WHERE $1 IN (name, root)").bind(name);
        Ok(query.execute(&self.pool).await?.rows_affected() > 0)
    }
}

fn from_row<H: DeserializeOwned>((name, root, holder, created, expires): Row) -> Result<Token<H>> {
    let holder = serde_json::from_str(&holder)?;
    Ok(Token {
        name,
        root,
        holder,
        created: from_millis(created),
        expires: expires.map(from_millis),
    })
}
