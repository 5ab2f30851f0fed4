//! Limits on calls, bytes and concurrency, for each identity and tool, in all processes together.

use std::time::Duration;

use kordon_labels::glob_matches;
use kordon_policy::Action;
use kordon_store::{Result, SLOT_LIFETIME, Store};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::case::{Case, Finding};
use crate::gateway::Core;

/// A call's place among those that may run at once. Dropping it frees the place soon after.
#[derive(Debug)]
pub(super) struct Slot {
    in_use: oneshot::Sender<()>,
    keeper: JoinHandle<()>,
}

impl Core {
    /// Charges the call. Fails with the rule and the reason, if a limit is reached.
    pub(super) async fn enforce_limits(
        &self,
        finding: &Finding<'_>,
    ) -> Result<Result<Vec<Slot>, (String, String)>> {
        let Case { entry, guard, subject, .. } = finding.case;
        let mut slots = Vec::new();
        for (pattern, limit) in &guard.config().limits {
            if subject.action != Action::Call || !glob_matches(pattern, entry.name) {
                continue;
            }
            let name = format!(
                "{:?} {:?} {:?} {pattern}",
                entry.view.principal.identity, entry.server, entry.name
            );
            let reached = |what: String| {
                Ok(Err((
                    format!("servers.{}.limits[{pattern}]", entry.server),
                    format!("the limit of {what} is reached"),
                )))
            };
            if let Some(most) = limit.concurrent {
                match Box::pin(self.store.take_slot(&name, most)).await? {
                    Some(holder) => slots.push(Slot::keep(self.store.clone(), holder)),
                    None => return reached(format!("{most} calls at once")),
                }
            }
            let (calls, bytes) = (limit.calls.unwrap_or(u32::MAX), limit.bytes.unwrap_or(u64::MAX));
            let size = entry.arguments.as_bytes().len() as u64;
            if (limit.calls.is_some() || limit.bytes.is_some())
                && !Box::pin(self.store.spend(&name, size, calls, bytes, limit.per.0)).await?
            {
                let parts = [
                    limit.calls.map(|n| format!("{n} calls")),
                    limit.bytes.map(|n| format!("{n} bytes")),
                ];
                let amounts = parts.into_iter().flatten().collect::<Vec<_>>().join(" or ");
                return reached(format!("{amounts} in {} s", limit.per.0.as_secs_f64()));
            }
        }
        Ok(Ok(slots))
    }
}

impl Slot {
    fn keep(store: Store, holder: String) -> Self {
        let (in_use, mut ended) = oneshot::channel();
        let keeper = tokio::spawn(async move {
            while timeout(SLOT_LIFETIME / 3, &mut ended).await.is_err() {
                let _ = store.keep_slot(&holder, SLOT_LIFETIME).await;
            }
            let _ = store.keep_slot(&holder, Duration::ZERO).await;
        });
        Self { in_use, keeper }
    }

    /// Returns once the caller's next call can have the place.
    pub(super) async fn free(self) {
        drop(self.in_use);
        let _ = self.keeper.await;
    }
}
