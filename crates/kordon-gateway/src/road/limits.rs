//! Limits on calls, bytes and concurrency, for each identity and tool.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use kordon_labels::glob_matches;
use kordon_policy::Action;
use kordon_store::Result;
use parking_lot::Mutex;

use super::case::{Case, Finding};
use crate::gateway::Core;

/// Calls in flight are counted by the references to their slot.
#[derive(Debug, Default)]
pub(crate) struct InFlight(Mutex<HashMap<String, Weak<()>>>);

pub(super) type Slot = Option<Arc<()>>;

impl Core {
    /// Charges the call. Fails with the rule and the reason, if a limit is reached.
    pub(super) async fn enforce_limits(
        &self,
        finding: &Finding<'_>,
    ) -> Result<Result<Slot, (String, String)>> {
        let Case { entry, guard, subject, .. } = finding.case;
        let mut slot = None;
        for (pattern, limit) in &guard.config().limits {
            if subject.action != Action::Call || !glob_matches(pattern, entry.name) {
                continue;
            }
            let caller =
                format!("{:?} {:?} {:?}", entry.view.principal.identity, entry.server, entry.name);
            let reached = |what: String| {
                Ok(Err((
                    format!("servers.{}.limits[{pattern}]", entry.server),
                    format!("the limit of {what} is reached"),
                )))
            };
            if let Some(most) = limit.concurrent {
                let own = slot.get_or_insert_with(|| self.in_flight.join(&caller));
                if Arc::strong_count(own) > most {
                    return reached(format!("{most} calls at once"));
                }
            }
            let (calls, bytes) = (limit.calls.unwrap_or(u32::MAX), limit.bytes.unwrap_or(u64::MAX));
            let (name, size) =
                (format!("{caller} {pattern}"), entry.arguments.as_bytes().len() as u64);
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
        Ok(Ok(slot))
    }
}

impl InFlight {
    fn join(&self, caller: &str) -> Arc<()> {
        let mut slots = self.0.lock();
        slots.get(caller).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slot = Arc::new(());
            slots.retain(|_, slot| slot.strong_count() > 0);
            slots.insert(caller.into(), Arc::downgrade(&slot));
            slot
        })
    }
}
