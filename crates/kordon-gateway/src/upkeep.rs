//! What a gateway does besides calls.

use std::sync::Weak;
use std::time::Duration;

use jiff::Timestamp;
use kordon_policy::{Ground, Outcome};
use kordon_store::Result;
use kordon_store::audit::Pruned;
use tokio::time::sleep;

use crate::Gateway;

const TICK: Duration = Duration::from_secs(10);
const TICKS_AN_HOUR: u64 = 360;

pub(crate) async fn keep_up(gateway: Weak<Gateway>) {
    for tick in 0.. {
        sleep(TICK).await;
        let Some(gateway) = gateway.upgrade() else { return };
        gateway.parked.expire();
        gateway.sweep();
        if let Err(error) = gateway.tend_store(tick).await {
            tracing::warn!("cannot tend the database: {error}");
        }
    }
}

impl Gateway {
    /// Deletes the records from before `cutoff`, and records which those were.
    pub async fn prune_audit(&self, by: &str, cutoff: Timestamp) -> Result<Vec<Pruned>> {
        let pruned = self.store().prune_audit(cutoff).await?;
        for part in &pruned {
            let ground = Ground {
                outcome: Outcome::Allow,
                rule: "audit.keep".into(),
                reason: String::new(),
            };
            let details = serde_json::json!(part).into();
            self.core.note_action(by, "prune", ("", &part.journal.to_string()), &details, &ground);
        }
        Ok(pruned)
    }

    async fn tend_store(&self, tick: u64) -> Result<()> {
        self.core.save_histories().await?;
        if self.store().is_shared() {
            // Takes up what a replica that died has left in its journal.
            self.store().index_audit().await?;
        }
        if tick.is_multiple_of(TICKS_AN_HOUR) {
            self.store().tidy().await?;
            let keep = self.core.settings().config.audit.keep;
            if let Some(cutoff) = keep.and_then(|keep| Timestamp::now().checked_sub(keep.0).ok()) {
                self.prune_audit("retention", cutoff).await?;
            }
        }
        Ok(())
    }
}
