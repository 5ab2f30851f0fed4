//! One server of a fleet. Its connection is private to this module and its neighbours, so the only
//! way to send it a client's request is [`Ready::dispatch`], which wants a cleared call.

mod supervisor;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use kordon_supply::Code;
use kordon_upstream::{Connection, Exchange, Greeting, Outgoing, Question};
use kordon_wire::{LogLevel, Method, Object};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::confinement::Confinement;
use super::listing::Shelves;
use super::tallies::Tallies;
use super::watch::Watches;
use super::{Hub, Unavailable};
use crate::Task;
use crate::accounts::{Account, Bearer};
use crate::gateway::Core;
use crate::road::{Cleared, Step};
use crate::settings::Server;

const CLOSE_LIMIT: Duration = Duration::from_secs(3);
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

async fn set_log_level(connection: &Connection, level: LogLevel) {
    let greeting = connection.greeting();
    if !greeting.revision.is_modern() && greeting.capabilities.has("logging") {
        let request = Outgoing::new(Method::SetLogLevel, Object::new().with("level", level));
        let _ = timeout(WORTH_WAITING, connection.request(request).reply()).await;
    }
}
