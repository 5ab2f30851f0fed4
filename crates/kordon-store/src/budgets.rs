//! What has been spent of each limit. A period starts with its first call.

use std::time::Duration;

use crate::{Result, Store, millis, now_millis};

impl Store {
    /// Spends one call and `bytes`, unless that would exceed `most_calls` or `most_bytes`.
    pub async fn spend(
        &self,
        name: &str,
        bytes: u64,
        most_calls: u32,
        most_bytes: u64,
        period: Duration,
    ) -> Result<bool> {
        if most_calls == 0 || bytes > most_bytes {
            return Ok(false);
        }
        let signed = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
        let query = sqlx::query(
            "INSERT INTO budgets VALUES ($1, 1, $2, $3 + $4) ON CONFLICT (name) DO UPDATE SET
                calls = CASE WHEN budgets.expires <= $3 THEN 1 ELSE budgets.calls + 1 END,
                bytes = CASE WHEN budgets.expires <= $3 THEN $2 ELSE budgets.bytes + $2 END,
                expires = CASE WHEN budgets.expires <= $3 THEN $3 + $4 ELSE budgets.expires END
             WHERE budgets.expires <= $3 OR (budgets.calls < $5 AND budgets.bytes + $2 <= $6)",
        );
        let numbers =
            [signed(bytes), now_millis(), millis(period), most_calls.into(), signed(most_bytes)];
        let query = numbers.into_iter().fold(query.bind(name), |query, number| query.bind(number));
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }
}
