//! Definitions as they were first seen.

use std::collections::HashMap;

use jiff::Timestamp;
use kordon_wire::{Json, Object};
use serde::Serialize;

use crate::{Result, Store, StoreError, from_millis, now_millis};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PinKind {
    Tool,
    Prompt,
}

#[derive(Debug, Clone, Serialize)]
pub struct Pin {
    pub server: String,
    pub kind: PinKind,
    pub name: String,
    pub digest: String,
    pub pinned: Timestamp,
    pub definition: Json,
    /// What the server offers now, if that differs.
    pub offered: Option<Json>,
}

type Row = (String, String, String, String, i64, String, Option<String>);

impl Store {
    /// Pins what is new, notes what has changed, and returns the pin of each definition in order.
    pub async fn pin(
        &self,
        server: &str,
        kind: PinKind,
        seen: &[(String, Json)],
    ) -> Result<Vec<Pin>> {
        let stored = async || -> Result<HashMap<_, _>> {
            let pins = self.pins(Some(server)).await?.into_iter().filter(|pin| pin.kind == kind);
            Ok(pins.map(|pin| (pin.name.clone(), pin)).collect())
        };
        let mut pins = stored().await?;
        let is_news = |(name, definition): &&(String, Json)| {
            pins.get(name).is_none_or(|pin| {
                let last_seen = pin.offered.as_ref().unwrap_or(&pin.definition);
                last_seen != definition && last_seen.digest() != definition.digest()
            })
        };
        let news: Vec<_> = seen.iter().filter(is_news).collect();
        if !news.is_empty() {
            self.record_sightings(server, kind, &news).await?;
            pins = stored().await?;
        }
        Ok(seen.iter().filter_map(|(name, _)| pins.remove(name)).collect())
    }

    pub async fn pins(&self, server: Option<&str>) -> Result<Vec<Pin>> {
        let rows = sqlx::query_as::<_, Row>(
            "SELECT server, kind, name, digest, pinned, definition, offered FROM pins
             WHERE server = $1 OR $1 = '' ORDER BY server, kind, name",
        );
        rows.bind(server.unwrap_or_default())
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(from_row)
            .collect()
    }

    /// Makes the offered definition the pinned one, unless the offer has changed since it was read.
    pub async fn accept_pin(&self, pin: &Pin) -> Result<bool> {
        let Some(offered) = &pin.offered else { return Ok(false) };
        let updated = sqlx::query(
            "UPDATE pins SET definition = offered, digest = $1, pinned = $2, offered = NULL
             WHERE server = $3 AND kind = $4 AND name = $5 AND offered = $6",
        )
        .bind(offered.digest().to_string())
        .bind(now_millis())
        .bind(&pin.server)
        .bind(<&str>::from(pin.kind))
        .bind(&pin.name)
        .bind(offered.text())
        .execute(&self.pool)
        .await?;
        Ok(updated.rows_affected() == 1)
    }

    pub async fn greeting(&self, server: &str) -> Result<Option<Object>> {
        let query = sqlx::query_scalar("SELECT greeting FROM greetings WHERE server = $1");
        let text: Option<String> = query.bind(server).fetch_optional(&self.pool).await?;
        Ok(text.and_then(|text| Json::parse(text).ok()?.to_object()))
    }

    pub async fn save_greeting(&self, server: &str, greeting: &Object) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO greetings (server, greeting) VALUES ($1, $2)
             ON CONFLICT (server) DO UPDATE SET greeting = $2",
        );
        query.bind(server).bind(greeting.to_json().text()).execute(&self.pool).await?;
        Ok(())
    }

    async fn record_sightings(
        &self,
        server: &str,
        kind: PinKind,
        news: &[&(String, Json)],
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        for (name, definition) in news {
            sqlx::query(
                "INSERT INTO pins (server, kind, name, definition, digest, pinned)
                 VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (server, kind, name) DO UPDATE
                 SET offered = CASE WHEN pins.digest = $5 THEN NULL ELSE $4 END",
            )
            .bind(server)
            .bind(<&str>::from(kind))
            .bind(name)
            .bind(definition.text())
            .bind(definition.digest().to_string())
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }
}

fn from_row((server, kind, name, digest, pinned, definition, offered): Row) -> Result<Pin> {
    let damaged = || StoreError::Database(format!("the pin of {server}'s {name:?} is damaged"));
    let parse = |text: String| Json::parse(text).map_err(|_| damaged());
    let (definition, offered) = (parse(definition)?, offered.map(parse).transpose()?);
    let kind = kind.parse().map_err(|_| damaged())?;
    Ok(Pin { server, kind, name, digest, pinned: from_millis(pinned), definition, offered })
}
