//! One server, kept running. Its connection is private to this module and its neighbours, so the
//! only way to send it a client's request is [`Ready::dispatch`], which wants a cleared call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kordon_inspect::{inert, redact};
use kordon_store::StoreError;
use kordon_supply::{Code, SupplyError};
use kordon_upstream::{
    Connection, Endpoint, Exchange, Failure, Greeting, Outgoing, Question, Unsolicited,
};
use kordon_wire::{LogLevel, Method, Object};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};

use super::Hub;
use super::confinement::Confinement;
use super::listing::Shelves;
use super::tallies::Tallies;
use super::watch::Watches;
use crate::Task;
use crate::accounts::{Account, Bearer};
use crate::catalog::Kind;
use crate::gateway::Core;
use crate::road::{Cleared, Step};
use crate::settings::{Resolved, Server};

/// Long enough for `npx` to download a server.
const START_LIMIT: Duration = Duration::from_secs(120);
const CLOSE_LIMIT: Duration = Duration::from_secs(3);
const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// A server that ran this long starts its back-off afresh.
const STABLE: Duration = Duration::from_secs(10);
/// A request waits for a restart that is due within this time, and fails at once otherwise.
const WORTH_WAITING: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Link {
    pub server: Arc<Server>,
    /// The sites that the server's browser may be showing, if it has one.
    pub pages: Mutex<Vec<kordon_labels::Endpoint>>,
    pub confinement: Confinement,
    /// The pinned code that it runs.
    pub code: Mutex<Option<Code>>,
    /// Each question that waits for a modern client's retry holds a clone.
    pub open_questions: Arc<()>,
    pub task_samples: Tallies,
    pub(super) hub: Arc<Hub>,
    /// `None` unless the server could take a login.
    pub(super) bearer: Option<Arc<Bearer>>,
    pub(super) shelves: Shelves,
    pub(super) watches: Watches,
    /// A client has been given a list without this server's entries.
    pub(super) was_missed: AtomicBool,
    /// When it was first asked for.
    pub(super) started: std::sync::OnceLock<Instant>,
    state: watch::Sender<State>,
    supervisor: Mutex<Option<Task>>,
    log_level: Mutex<Option<LogLevel>>,
    /// Asked outside any call, of a modern client, which can only be asked during one.
    pub(super) held: Mutex<Vec<Question>>,
}

#[derive(Debug, Clone)]
enum State {
    Idle,
    Starting,
    Ready(Arc<Connection>),
    Down { cause: Unavailable, restart: Option<Instant> },
}

/// Why a server cannot be used, in words that are safe to show.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unavailable(Arc<str>);

/// A server that is ready for a call.
#[derive(Debug, Clone)]
pub(crate) struct Ready(pub(super) Arc<Connection>);

impl Link {
    pub(super) fn new(server: Arc<Server>, hub: Arc<Hub>) -> Arc<Self> {
        let account = Account::new(&hub.core, &hub.audience.principal.identity, &server);
        Arc::new_cyclic(|link| Self {
            server,
            bearer: account.ok().map(Bearer::new),
            confinement: Confinement::new(link.clone()),
            hub,
            pages: Mutex::default(),
            code: Mutex::default(),
            task_samples: Tallies::default(),
            open_questions: Arc::default(),
            shelves: Shelves::default(),
            watches: Watches::default(),
            was_missed: AtomicBool::new(false),
            started: std::sync::OnceLock::new(),
            state: watch::Sender::new(State::Idle),
            supervisor: Mutex::default(),
            log_level: Mutex::default(),
            held: Mutex::default(),
        })
    }

    pub(crate) fn core(&self) -> &Core {
        &self.hub.core
    }

    pub(crate) fn start(self: &Arc<Self>) {
        if matches!(*self.state.borrow(), State::Idle) {
            self.started.get_or_init(Instant::now);
            self.state.send_replace(State::Starting);
            *self.supervisor.lock() = Some(Task::spawn(self.clone().supervise()));
        }
    }

    pub(crate) fn if_ready(&self) -> Option<Ready> {
        match &*self.state.borrow() {
            State::Ready(connection) if !connection.is_closed() => Some(Ready(connection.clone())),
            _ => None,
        }
    }

    /// Waits for a start that is under way or just about to be.
    pub(crate) async fn ready(self: &Arc<Self>) -> Result<Ready, Unavailable> {
        if let Some(ready) = self.if_ready() {
            return Ok(ready);
        }
        self.start();
        if let Some(bearer) = &self.bearer
            && Box::pin(bearer.look_for_login()).await
        {
            self.expect_restart();
        }
        let deadline = Instant::now() + WORTH_WAITING;
        let mut states = self.state.subscribe();
        loop {
            match states.borrow_and_update().clone() {
                State::Ready(connection) if !connection.is_closed() => {
                    return Ok(Ready(connection));
                }
                State::Down { cause, restart } if restart.is_none_or(|at| at > deadline) => {
                    return Err(cause);
                }
                _ => {}
            }
            let _ = states.changed().await;
        }
    }

    /// Has a legacy server log at least down to `level`. Each client's messages are filtered later.
    pub(crate) async fn want_logs(&self, level: LogLevel) {
        let is_lower = {
            let mut current = self.log_level.lock();
            current.is_none_or(|current| level < current) && current.replace(level) != Some(level)
        };
        if is_lower && let Some(Ready(connection)) = self.if_ready() {
            Box::pin(set_log_level(&connection, level)).await;
        }
    }

    pub(crate) fn roots_changed(&self) {
        if let Some(ready) = self.if_ready().filter(|ready| !ready.is_modern()) {
            ready.0.notify(Method::RootsChanged, Object::new());
        }
    }

    pub(crate) fn take_held_questions(&self) -> Vec<Question> {
        std::mem::take(&mut self.held.lock())
    }

    pub(super) async fn stop(&self) {
        self.supervisor.lock().take();
        self.held.lock().clear();
        let stopped = State::Down { cause: Unavailable::new("it was stopped"), restart: None };
        if let State::Ready(connection) = self.state.send_replace(stopped) {
            let _ = timeout(CLOSE_LIMIT, connection.close()).await;
        }
    }

    async fn supervise(self: Arc<Self>) {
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
    fn expect_restart(&self) {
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

impl Ready {
    pub(crate) fn greeting(&self) -> &Greeting {
        self.0.greeting()
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.greeting().revision.is_modern()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    pub(crate) fn offers(&self, capability: &str) -> bool {
        self.greeting().capabilities.has(capability)
    }

    /// Sends the cleared call, or a step that follows from it.
    pub(crate) fn dispatch(&self, cleared: &Cleared, step: Step) -> Exchange {
        self.0.request(cleared.outgoing(step, self.greeting().revision))
    }
}

impl Unavailable {
    pub(crate) fn new(cause: impl AsRef<str>) -> Self {
        Self(inert(&redact(cause.as_ref()).chars().take(2500).collect::<String>()).into())
    }
}

impl From<Failure> for Unavailable {
    fn from(failure: Failure) -> Self {
        Self::new(failure.to_string())
    }
}

impl From<StoreError> for Unavailable {
    fn from(error: StoreError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<SupplyError> for Unavailable {
    fn from(error: SupplyError) -> Self {
        Self::new(error.to_string())
    }
}

async fn set_log_level(connection: &Connection, level: LogLevel) {
    let greeting = connection.greeting();
    if !greeting.revision.is_modern() && greeting.capabilities.has("logging") {
        let request = Outgoing::new(Method::SetLogLevel, Object::new().with("level", level));
        let _ = timeout(WORTH_WAITING, connection.request(request).reply()).await;
    }
}
