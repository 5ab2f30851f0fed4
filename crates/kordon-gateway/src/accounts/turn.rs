//! Lets one process at a time do something.

use std::time::Duration;

use kordon_store::credentials::Name;
use kordon_store::{Result, SLOT_LIFETIME, Store};
use tokio::time::sleep;

use crate::Task;

const POLL: Duration = Duration::from_millis(50);

/// One that is dropped, or whose process dies, ends by itself a little later.
#[derive(Debug)]
pub struct Turn {
    store: Store,
    holder: String,
    _keeper: Task,
}

impl Turn {
    /// Calls `waiting` if another has the turn.
    pub(super) async fn take(store: &Store, name: &Name, waiting: impl FnOnce()) -> Result<Self> {
        let mut waiting = Some(waiting);
        loop {
            if let Some(holder) = store.take_slot(name.as_str(), 1).await? {
                let _keeper = Task::spawn(keep(store.clone(), holder.clone()));
                return Ok(Self { store: store.clone(), holder, _keeper });
            }
            waiting.take().into_iter().for_each(|waiting| waiting());
            sleep(POLL).await;
        }
    }

    pub async fn end(self) {
        let _ = self.store.keep_slot(&self.holder, Duration::ZERO).await;
    }
}

async fn keep(store: Store, holder: String) {
    loop {
        sleep(SLOT_LIFETIME / 5).await;
        let _ = store.keep_slot(&holder, SLOT_LIFETIME).await;
    }
}
