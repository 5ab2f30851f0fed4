//! What has been approved of each server, and what it offered last. An offer that is not among the
//! pins awaits a review, so there is no queue that could fall out of step.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use kordon_wire::{Json, Object};
use serde::Serialize;
use sqlx::FromRow;
use sqlx::any::AnyRow;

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
    Instructions,
    Code,
}

#[derive(Debug, Clone, Serialize)]
pub struct Pin {
    pub server: String,
    pub kind: PinKind,
    pub name: String,
    pub digest: String,
    pub pinned: Timestamp,
    pub definition: Json,
}

/// All of one kind that a server showed to one sort of client.
#[derive(Debug, Clone)]
pub struct Offer {
    pub server: String,
    pub kind: PinKind,
    /// Tells apart servers that different configurations call by the same name.
    pub origin: String,
    /// The client's capabilities, between spaces.
    pub audience: String,
    /// Each with its name.
    pub definitions: Vec<(String, Json)>,
    /// What came with them.
    pub rest: Object,
    pub seen: Timestamp,
}

/// Something that is offered and not approved.
#[derive(Debug, Clone, Serialize)]
pub struct Review {
    pub server: String,
    pub kind: PinKind,
    pub name: String,
    /// Of what is offered.
    pub digest: String,
    /// `None` for what is new.
    pub pinned: Option<Json>,
    pub offered: Json,
}

impl Store {
    /// The newest pin under each name.
    pub async fn pins(&self, server: Option<&str>) -> Result<Vec<Pin>> {
        let mut pins = self.approved(server, None).await?;
        pins.dedup_by(|a, b| (&a.server, a.kind, &a.name) == (&b.server, b.kind, &b.name));
        Ok(pins)
    }

    /// Every approved version, the newest of a name first. Earlier ones stay, since a server may
    /// show each to a different sort of client.
    pub async fn approved(&self, server: Option<&str>, kind: Option<PinKind>) -> Result<Vec<Pin>> {
        let select = "SELECT server, kind, name, digest, pinned, definition FROM pins";
        let rows = self.rows_of(select, server, kind, "server, kind, name, pinned DESC").await?;
        rows.map(|(server, kind, name, digest, pinned, definition): (_, String, _, _, _, _)| {
            let (kind, definition) = (kind.parse().map_err(damaged)?, parse(definition)?);
            Ok(Pin { server, kind, name, digest, pinned: from_millis(pinned), definition })
        })
        .collect()
    }

    /// Goes up with each approval.
    pub async fn approval_count(&self, server: &str, kind: PinKind) -> Result<usize> {
        let query = sqlx::query_scalar("SELECT COUNT(*) FROM pins WHERE server = $1 AND kind = $2");
        let count: i64 = query.bind(server).bind(<&str>::from(kind)).fetch_one(&self.pool).await?;
        Ok(count.try_into().unwrap_or_default())
    }

    pub async fn pin(&self, server: &str, kind: PinKind, named: &[(String, Json)]) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        for (name, definition) in named {
            sqlx::query(
                "INSERT INTO pins (server, kind, name, digest, definition, pinned)
                 VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
            )
            .bind(server)
            .bind(<&str>::from(kind))
            .bind(name)
            .bind(definition.digest().to_string())
            .bind(definition.text())
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The newest first.
    pub async fn offers(&self, server: Option<&str>, kind: Option<PinKind>) -> Result<Vec<Offer>> {
        let select = "SELECT server, kind, origin, audience, definitions, rest, seen FROM offers";
        let rows = self.rows_of(select, server, kind, "seen DESC").await?;
        let named =
            |pair: Json| Some((pair.get("name")?.as_str()?.into(), pair.get("definition")?));
        rows.map(
            |(server, kind, origin, audience, definitions, rest, seen): (
                _,
                String,
                _,
                _,
                _,
                _,
                _,
            )| {
                Ok(Offer {
                    server,
                    kind: kind.parse().map_err(damaged)?,
                    origin,
                    audience,
                    definitions: parse(definitions)?.items().filter_map(named).collect(),
                    rest: parse(rest)?.to_object().unwrap_or_default(),
                    seen: from_millis(seen),
                })
            },
        )
        .collect()
    }

    pub async fn save_offer(&self, offer: &Offer) -> Result<()> {
        let pair = |(name, definition): &(String, Json)| {
            Object::new().with("name", &**name).with("definition", definition.clone())
        };
        sqlx::query(
            "INSERT INTO offers (server, kind, origin, audience, definitions, rest, seen)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (server, kind, origin, audience)
             DO UPDATE SET definitions = $5, rest = $6, seen = $7",
        )
        .bind(&offer.server)
        .bind(<&str>::from(offer.kind))
        .bind(&offer.origin)
        .bind(&offer.audience)
        .bind(offer.definitions.iter().map(pair).collect::<Json>().text())
        .bind(offer.rest.to_json().text())
        .bind(offer.seen.as_millisecond())
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Makes a server's offers too old to be listed without asking it. Their order stays.
    pub async fn outdate_offers(&self, server: &str, origin: &str) -> Result<()> {
        let query =
            sqlx::query("UPDATE offers SET seen = seen / 2 WHERE server = $1 AND origin = $2");
        query.bind(server).bind(origin).execute(&self.pool).await?;
        Ok(())
    }

    /// In the order in which they were seen, so that approving them all leaves the latest on top.
    pub async fn reviews(&self, server: Option<&str>) -> Result<Vec<Review>> {
        let (mut offers, pins) =
            (self.offers(server, None).await?, self.approved(server, None).await?);
        offers.sort_by_key(|offer| offer.seen);
        let mut versions = HashMap::<_, Vec<&Pin>>::new();
        for pin in &pins {
            versions.entry((&pin.server, pin.kind, &pin.name)).or_default().push(pin);
        }
        let (mut reviews, mut listed) = (Vec::new(), HashSet::new());
        for Offer { server, kind, definitions, .. } in &offers {
            for (name, offered) in definitions {
                let pins =
                    versions.get(&(server, *kind, name)).map_or([].as_slice(), Vec::as_slice);
                // Comparing the texts is far cheaper than a digest.
                if pins.iter().any(|pin| pin.definition == *offered) {
                    continue;
                }
                let digest = offered.digest().to_string();
                if pins.iter().all(|pin| pin.digest != digest)
                    && listed.insert((server, kind, name, digest.clone()))
                {
                    reviews.push(Review {
                        server: server.clone(),
                        kind: *kind,
                        name: name.clone(),
                        digest,
                        pinned: pins.first().map(|pin| pin.definition.clone()),
                        offered: offered.clone(),
                    });
                }
            }
        }
        Ok(reviews)
    }

    /// A condition that a parameter could switch off would keep the database from using its index.
    async fn rows_of<Row: for<'r> FromRow<'r, AnyRow> + Send + Unpin>(
        &self,
        select: &'static str,
        server: Option<&str>,
        kind: Option<PinKind>,
        order: &'static str,
    ) -> Result<std::vec::IntoIter<Row>> {
        let [on_server, on_kind] =
            [server.is_some(), kind.is_some()].map(|is_given| if is_given { "=" } else { ">=" });
        let sql =
            format!("{select} WHERE server {on_server} $1 AND kind {on_kind} $2 ORDER BY {order}");
        let query = sqlx::query_as(sqlx::AssertSqlSafe(sql));
        let query = query.bind(server.unwrap_or_default()).bind(kind.map_or("", Into::into));
        Ok(query.fetch_all(&self.pool).await?.into_iter())
    }
}

fn parse(text: String) -> Result<Json> {
    Json::parse(text).map_err(damaged)
}

fn damaged(error: impl std::fmt::Display) -> StoreError {
    StoreError::Database(format!("a pin is damaged: {error}"))
}
