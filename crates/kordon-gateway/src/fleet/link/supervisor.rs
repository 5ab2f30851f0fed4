//! Keeps a link's server running: starts it, listens to it, and starts it again after a pause.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use kordon_inspect::inert;
use kordon_upstream::{Connection, Endpoint, Unsolicited};
use kordon_wire::Object;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};

use super::{CLOSE_LIMIT, Link, Ready, State, Unavailable, set_log_level};
use crate::catalog::Kind;
use crate::settings::Resolved;

/// Long enough for `npx` to download a server.
const START_LIMIT: Duration = Duration::from_secs(120);
const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// A server that ran this long starts its back-off afresh.
const STABLE: Duration = Duration::from_secs(10);

impl Link {
    pub(super) async fn supervise(self: Arc<Self>) {
        let mut delay = FIRST_DELAY;
        let mut last_cause = None;
        loop {
            let started = Instant::now();
            let (cause, was_up) = match self.connect().await {
                Ok((connection, unsolicited)) => {
                    (self.serve(connection, unsolicited, last_cause.take().is_some()).await, true)
                }
                Err(cause) => (cause, false),
            };
            self.held.lock().clear();
            if !was_up && last_cause.is_none() {
                self.outdate_offers().await;
                self.confirm_remembered();
            }
            if was_up && started.elapsed() > STABLE {
                delay = FIRST_DELAY;
            }
            if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                tracing::warn!("{} is unavailable: {cause}", inert(&self.server.name));
            }
            // An attempt that a login overtook says nothing about the server.
            if let Some(bearer) = self.bearer.as_ref().filter(|_| !was_up)
                && bearer.has_login_since(started).await
            {
                self.expect_restart();
                continue;
            }
            // A server that failed to start is unlikely to be worth waiting for.
            self.state.send_replace(State::Down {
                cause,
                restart: was_up.then(|| Instant::now() + delay),
            });
            if timeout(delay, self.until_login()).await.is_ok() {
                self.expect_restart();
            }
            delay = LONGEST_DELAY.min(delay * 2);
            if was_up || self.core().until_released(&self.server.name).await {
                self.state.send_replace(State::Starting);
            }
        }
    }

    async fn until_login(&self) {
        match &self.bearer {
            Some(bearer) => bearer.until_login().await,
            None => std::future::pending().await,
        }
    }

    /// Has requests wait for the next attempt to connect, unless there will be none.
    pub(super) fn expect_restart(&self) {
        if self.supervisor.lock().is_some() && matches!(*self.state.borrow(), State::Down { .. }) {
            self.state.send_replace(State::Starting);
        }
    }

    async fn connect(&self) -> Result<(Connection, mpsc::Receiver<Unsolicited>), Unavailable> {
        if let Some(hold) = self.core().hold_on(None, &self.server.name).await? {
            return Err(Unavailable::new(hold.reason));
        }
        let credentials = self.bearer.clone().map(|bearer| bearer as _);
        let endpoint = match self.server.resolve(credentials).await.map_err(Unavailable::new)? {
            Resolved::Local(program) => {
                let program = self.hold_to_code(program).await?;
                Endpoint::Process(self.confine(program).await.map_err(Unavailable::new)?)
            }
            Resolved::Remote(endpoint) => endpoint,
        };
        let profile = self.hub.audience.profile(&self.server, self.hub.client_info());
        let opened =
            timeout(START_LIMIT, Connection::open(&self.server.name, &endpoint, profile)).await;
        let too_slow = || format!("it did not answer within {} s", START_LIMIT.as_secs());
        Ok(opened.map_err(|_| Unavailable::new(too_slow()))??)
    }

    async fn serve(
        self: &Arc<Self>,
        connection: Connection,
        mut unsolicited: mpsc::Receiver<Unsolicited>,
        is_restart: bool,
    ) -> Unavailable {
        let ready = Ready(Arc::new(connection));
        let level = *self.log_level.lock();
        if let Some(level) = level {
            set_log_level(&ready.0, level).await;
        }
        let _changes = self.watch_lists(&ready).await;
        self.shelves.invalidate(|_| true);
        self.state.send_replace(State::Ready(ready.0.clone()));
        if self.was_missed.swap(false, Ordering::Relaxed) || is_restart {
            for kind in [Kind::Tools, Kind::Prompts, Kind::Resources] {
                self.hub.announce(self, kind.change_notice(), Object::new());
            }
        }
        self.confirm_remembered();
        if let Err(cause) = self.instructions(&self.greeting_offer(&ready)).await {
            tracing::warn!("{cause}");
        }
        let mut held = std::pin::pin!(self.core().until_held(None, &self.server.name));
        loop {
            tokio::select! {
                hold = &mut held => {
                    // The calls in flight hear of the hold first, so that they can name it.
                    sleep(FIRST_DELAY).await;
                    let _ = timeout(CLOSE_LIMIT, ready.0.close()).await;
                    return Unavailable::new(hold.reason);
                }
                Some(message) = unsolicited.recv() => self.hub.receive(self, &ready, message),
                () = self.until_login() => self.hub.announce_lists(),
                cause = ready.0.closed() => return cause.into(),
            }
        }
    }
}
