//! A value from the database that may be used for a short while before it is read again.

use std::time::Duration;

use kordon_store::{Result, StoreError};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

/// A database that says nothing for this long is taken to be unreachable.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Leased<T> {
    /// With the time at which it was last known to be current.
    known: Mutex<Option<(T, Instant)>>,
    turn: tokio::sync::Mutex<()>,
}

impl<T: Clone> Leased<T> {
    /// A value that was current at most `lease` before this call. `read` is given the one before.
    pub(crate) async fn get<F: Future<Output = Result<T>>>(
        &self,
        lease: Duration,
        read: impl FnOnce(Option<T>) -> F,
    ) -> Result<T> {
        let now = Instant::now();
        let current = || {
            self.known
                .lock()
                .as_ref()
                .filter(|(_, checked)| now < *checked + lease)
                .map(|(value, _)| value.clone())
        };
        if let Some(value) = current() {
            return Ok(value);
        }
        let renew = async {
            let _turn = self.turn.lock().await;
            if let Some(value) = current() {
                return Ok(value);
            }
            let (checked, before) = (Instant::now(), self.known.lock().clone());
            let value = read(before.map(|(value, _)| value)).await?;
            *self.known.lock() = Some((value.clone(), checked));
            Ok(value)
        };
        let silence = |_| StoreError::Database("it does not answer".into());
        Box::pin(timeout(PATIENCE, renew)).await.map_err(silence)?
    }

    pub(crate) fn expire(&self) {
        self.known.lock().take();
    }
}

impl<T> Default for Leased<T> {
    fn default() -> Self {
        Self { known: Mutex::default(), turn: tokio::sync::Mutex::default() }
    }
}
