//! A local server's sandbox as the gateway sees it: its folders, and the hosts that it may reach.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use kordon_config::{Home, Machine};
use kordon_labels::Endpoint;
use kordon_policy::{Ground, Outcome};
use kordon_sandbox::{Context, Gate, HostRule, Notice, Plan, Program, Visit};
use kordon_store::{Held, Question, State};
use kordon_wire::{Json, Method};
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::Link;
use crate::memory::View;
use crate::road::Entry;

/// The name under which a server's own connections are recorded and approved.
const CONNECT: &str = "connect";
const ROOTS_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Confinement {
    gate: Gate,
    plan: Mutex<Option<Plan>>,
    /// A host has been refused or approved, so a person's answers matter.
    has_questions: AtomicBool,
    /// Held while a question is queued, so that two refusals make one.
    asking: tokio::sync::Mutex<()>,
}

impl Confinement {
    pub(super) fn new(link: Weak<Link>) -> Self {
        let gate = Gate::new(move |notice| {
            if let Some(link) = link.upgrade() {
                link.confinement
                    .has_questions
                    .fetch_or(matches!(notice, Notice::Refused(_)), Ordering::Relaxed);
                tokio::spawn(async move { link.report(notice).await });
            }
        });
        Self { gate, plan: Mutex::default(), has_questions: false.into(), asking: ().into() }
    }

    /// Keeps the host of an allowed call open while the call lasts.
    pub(crate) fn visit(&self, host: &Endpoint) -> Visit {
        self.gate.visit(host.clone())
    }

    /// Whether the server can reach no host of its own accord.
    pub(crate) fn is_offline(&self) -> bool {
        !self.has_questions.load(Ordering::Relaxed)
            && self.plan.lock().as_ref().is_some_and(Plan::is_offline)
    }

    /// Which setting would have prevented the failure that the server complains of.
    pub(crate) fn explain(&self, complaint: &str) -> Option<String> {
        self.plan.lock().as_ref()?.explain(complaint)
    }
}

impl Link {
    pub(super) async fn confine(&self, program: Program) -> Result<Plan, String> {
        let (core, name) = (&self.hub.core, &*self.server.name);
        let settings = core.settings();
        let guard = settings.guard(name).ok_or("it is not configured any more")?;
        let mut scope: Vec<PathBuf> =
            guard.folders.iter().map(|folder| folder.as_path().into()).collect();
        // This server takes its folders from the client, and a sandbox cannot be widened later.
        if guard.pack_name() == Some("filesystem") && guard.config().scope.paths.is_none() {
            let roots =
                tokio::time::timeout(ROOTS_WAIT, self.hub.local_roots()).await.unwrap_or_default();
            scope.extend(roots.iter().map(|root| root.as_path().to_owned()));
        }
        let clients = Machine::this().map(|machine| machine.files()).unwrap_or_default();
        let protected = settings.protected.iter().map(|path| path.as_path().to_owned());
        // Another file and store may be in use now, but a later run would obey these.
        let home = Home::locate().ok();
        let usual = home
            .iter()
            .flat_map(|it| kordon_store::Store::paths_in(it.state()).chain([it.config_file()]));
        let protect: Vec<_> = protected.chain(clients).chain(usual).collect();
        let mut state = core.store.servers_folder();
        state.push(utf8_percent_encode(name, NON_ALPHANUMERIC).to_string());
        // What a server keeps for one user of a shared gateway is not for another.
        if core.address.get().is_some() {
            let identity = &self.hub.audience.principal.identity;
            state.push(blake3::hash(identity.as_bytes()).to_string());
        }

        self.take_approved_hosts().await;
        let (setting, pack, gate) =
            (&self.server.config.sandbox, guard.pack_name(), &self.confinement.gate);
        let plan = Plan::new(
            program,
            Context { setting, scope: &scope, pack, state: &state, protect: &protect, gate },
        );
        let plan = plan.map_err(|error| format!("cannot confine it: {error}"))?;
        Ok(self.confinement.plan.lock().insert(plan).clone())
    }

    /// Lets a host that was approved or revoked meanwhile count for the next call.
    pub(crate) async fn update_hosts(&self) {
        if self.confinement.has_questions.load(Ordering::Relaxed) {
            // This call uses up each yes. From then on only a standing approval keeps a host open.
            for id in Box::pin(self.take_approved_hosts()).await {
                let spending =
                    self.hub.core.store.move_approval(&id, State::Approved, State::Spent);
                let _ = Box::pin(spending).await;
            }
        }
    }

    /// Returns the ids of the answers that it took.
    async fn take_approved_hosts(&self) -> Vec<String> {
        let (store, identity) = (&self.hub.core.store, &self.hub.audience.principal.identity);
        let own = self.approval_name("");
        let host_in = |name: &String| name.strip_prefix(&own)?.parse::<HostRule>().ok();
        let open = store.open_approvals().await.unwrap_or_default().into_iter();
        let (ids, mut hosts): (Vec<_>, Vec<_>) = open
            .filter(|it| it.identity == *identity && it.state == State::Approved)
            .filter(|it| it.question.tool == CONNECT)
            .filter_map(|it| Some((it.id, host_in(it.question.always.first()?)?)))
            .unzip();
        let standing = store.standing_approvals().await.unwrap_or_default().into_iter();
        hosts.extend(
            standing.filter(|it| it.identity == *identity).filter_map(|it| host_in(&it.name)),
        );
        self.confinement.has_questions.fetch_or(!hosts.is_empty(), Ordering::Relaxed);
        self.confinement.gate.set_approved(hosts);
        ids
    }

    async fn report(self: Arc<Self>, notice: Notice) {
        let (core, who, server) =
            (&self.hub.core, &self.hub.audience.principal, &*self.server.name);
        let (host, outcome, reason) = match &notice {
            Notice::Refused(host) => {
                (host.to_string(), Outcome::Ask, "nothing names this host for the server")
            }
            Notice::Followed(host) => {
                (host.to_string(), Outcome::Allow, "taken for a redirect of a call in flight")
            }
        };
        let (view, method, arguments) =
            (View::blank(who.clone()), Method::from(CONNECT), Json::EMPTY_OBJECT);
        let entry = Entry {
            view: &view,
            method: &method,
            server,
            name: &host,
            definition: "",
            arguments: &arguments,
        };
        let ground = Ground { outcome, rule: "sandbox.hosts".into(), reason: reason.into() };
        let (Some(id), Outcome::Ask) = (core.note(entry, &ground), outcome) else { return };

        let name = self.approval_name(&host);
        let question = Question {
            client: who.client.clone(),
            server: server.into(),
            tool: CONNECT.into(),
            effect: "fetch".into(),
            targets: vec![format!("host {host}")],
            arguments: arguments.to_string(),
            reasons: vec![format!("the server itself tried to connect, and {reason}")],
            always: vec![name.clone()],
        };
        let (identity, lifetime) = (&who.identity, core.settings().config.approvals.expire.0);
        let queued = async {
            let _turn = self.confinement.asking.lock().await;
            // Another process may have asked already, or had its answer since this one started.
            if core.store.approval_for(identity, &name).await?.is_none()
                && core.store.standing_among(identity, &[&name]).await?.is_empty()
            {
                let held = Held {
                    id: &id,
                    identity,
                    fingerprint: &name,
                    question: &question,
                    arguments: &arguments,
                    lifetime,
                };
                core.ask(&held).await?;
            }
            kordon_store::Result::<()>::Ok(())
        };
        match queued.await {
            Ok(()) => tracing::warn!(
                "{server} was refused {}; see `kordon approvals list`",
                kordon_inspect::inert(&host)
            ),
            Err(error) => tracing::error!("cannot keep a question: {error}"),
        }
    }

    fn approval_name(&self, host: &str) -> String {
        format!("the server {:?} reaching {host}", self.server.name)
    }
}
