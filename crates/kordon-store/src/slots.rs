//! Numbered slots, which limit how many calls run at once in all processes together.

use std::time::Duration;

use crate::{Result, Store, millis, now_millis, random};

/// The slot of a process that died is free again after this long.
pub const SLOT_LIFETIME: Duration = Duration::from_secs(15);

impl Store {
    /// Returns the holder's id, unless all of the `most` slots are taken.
    pub async fn take_slot(&self, name: &str, most: usize) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT number FROM slots WHERE name = $1 AND expires > $2 ORDER BY number",
        );
        let taken: Vec<i64> = query.bind(name).bind(now_millis()).fetch_all(&self.pool).await?;
        let holder = hex::encode(random::<16>());
        for number in (0..).take(most).filter(|number| taken.binary_search(number).is_err()) {
            let query = sqlx::query(
                "INSERT INTO slots VALUES ($1, $2, $3, $4 + $5) ON CONFLICT (name, number)
                 DO UPDATE SET holder = $3, expires = $4 + $5 WHERE slots.expires <= $4",
            );
            let query = query
                .bind(name)
                .bind(number)
                .bind(&holder)
                .bind(now_millis())
                .bind(millis(SLOT_LIFETIME));
            if query.execute(&self.pool).await?.rows_affected() == 1 {
                return Ok(Some(holder));
            }
        }
        Ok(None)
    }

    /// Keeps the slot for `time` from now. No time at all frees it.
    pub async fn keep_slot(&self, holder: &str, time: Duration) -> Result<()> {
        let expires = if time.is_zero() { 0 } else { now_millis() + millis(time) };
        let query = sqlx::query("UPDATE slots SET expires = $2 WHERE holder = $1 AND expires > 0");
        Ok(query.bind(holder).bind(expires).execute(&self.pool).await.map(drop)?)
    }
}
