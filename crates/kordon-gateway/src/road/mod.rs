//! The road of a call: examine it, decide, record, and only then let it go.

mod aftermath;
mod approval;
mod arguments;
mod case;
mod cleared;
mod excerpt;
mod host;
mod limits;
mod passage;
mod question;
mod receipt;
mod refusal;
mod trial;
mod watched;

use std::sync::Arc;

use kordon_policy::{Consent, Facts, Ground, Policy, Principal, Verdict};
use kordon_store::audit::{CallId, Decision};
use kordon_wire::{Json, Method};
use serde_json::{Map, Value};

pub use self::approval::describe;
pub(crate) use self::cleared::{Call, Cleared, Step};
pub(crate) use self::passage::Stopped;
pub(crate) use self::question::Vetted;
pub(crate) use self::receipt::Receipt;
pub(crate) use self::refusal::Refusal;
pub use self::trial::{Recall, Trial};
use crate::gateway::Core;
use crate::memory::View;

/// How the reason starts when arguments are refused by the schema.
pub(crate) const MISFIT: &str = "the arguments do not fit the tool's schema";
const MAX_SESSIONS: usize = 4096;

/// What the journal is told about a request.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub view: &'a View,
    pub method: &'a Method,
    pub server: &'a str,
    pub name: &'a str,
    pub definition: &'a str,
    pub arguments: &'a Json,
}

/// What a record says beyond the request itself.
#[derive(Debug, Default)]
struct Notes {
    effect: Option<String>,
    /// Takes the place of the rule's own, general reason.
    reason: Option<String>,
    details: Map<String, Value>,
}

impl Core {
    /// The one decision function. `cargo` comes back only if it is allowed and that is on record.
    fn admit<C>(
        self: &Arc<Self>,
        policy: &Policy,
        (entry, notes): (Entry<'_>, Notes),
        facts: &Facts<'_>,
        consent: Option<Consent>,
        cargo: C,
    ) -> Result<(C, Receipt), Refusal> {
        match policy.decide(facts, consent, cargo) {
            Verdict::Permitted(permit) => {
                let id = self.record(entry, permit.ground(), notes)?;
                Ok((
                    permit.into_call(),
                    Receipt::new(self.clone(), id, facts.subject.server.clone()),
                ))
            }
            Verdict::Stopped(ground) => Err(self.stop(entry, (*ground).clone(), notes)),
        }
    }

    /// Refuses a request without asking the policy, which could only be more lenient.
    pub(crate) fn reject(
        &self,
        entry: Entry<'_>,
        rule: &str,
        reason: impl Into<String>,
    ) -> Refusal {
        self.stop(entry, Ground::denial(rule, reason), Notes::default())
    }

    /// Records what happened outside any call, and returns the record's id.
    pub(crate) fn note(&self, entry: Entry<'_>, ground: &Ground) -> Option<String> {
        self.record(entry, ground, Notes::default()).ok().map(|id| id.to_string())
    }

    /// Records what a person or a rule did to `name` on `server`, and returns whether that worked.
    pub(crate) fn note_action(
        &self,
        by: &str,
        action: &str,
        (server, name): (&str, &str),
        arguments: &Json,
        ground: &Ground,
    ) -> bool {
        let who =
            Principal { identity: by.into(), client: "operator".into(), ..Principal::default() };
        let (view, method) = (&View::blank(who.into()), &Method::from(action));
        self.note(Entry { view, method, server, name, definition: "", arguments }, ground).is_some()
    }

    fn stop(&self, entry: Entry<'_>, mut ground: Ground, mut notes: Notes) -> Refusal {
        ground.reason =
            excerpt::of_length(&notes.reason.take().unwrap_or(ground.reason), 2000).into();
        self.record(entry, &ground, notes)
            .map_or_else(|refusal| refusal, |id| Refusal::new(Some(id), ground))
    }

    fn record(
        &self,
        entry: Entry<'_>,
        ground: &Ground,
        mut notes: Notes,
    ) -> Result<CallId, Refusal> {
        let (who, session) = (&entry.view.principal, entry.view.session());
        for (key, names) in [("groups", &who.groups), ("scopes", &who.scopes)] {
            notes.details.extend((!names.is_empty()).then(|| (key.into(), names.clone().into())));
        }
        notes
            .details
            .extend((!who.agent.is_empty()).then(|| ("agent".into(), who.agent.clone().into())));
        let mut last_calls = self.memory.last_calls.lock();
        let decision = Decision {
            identity: &who.identity,
            client: &who.client,
            session: &session,
            method: entry.method.name(),
            server: entry.server,
            tool: &excerpt::of_text(entry.name),
            definition: Some(entry.definition).filter(|digest| !digest.is_empty()),
            arguments: &excerpt::of_arguments(entry.arguments),
            verdict: ground.outcome.into(),
            rule: &ground.rule,
            reason: &ground.reason,
            after: last_calls.get(&session).copied(),
            effect: notes.effect.as_deref(),
            details: &notes.details,
        };
        let id = self.journal.decision(&decision).map_err(|error| {
            self.metrics.get().inspect(|metrics| _ = metrics.journal_failures.inc());
            tracing::error!("a call was stopped because it could not be recorded: {error}");
            Refusal::new(
                None,
                Ground::denial(
                    "audit.unwritable",
                    format!("the audit journal cannot be written ({error})"),
                ),
            )
        })?;
        if let Some(metrics) = self.metrics.get() {
            let server = self.settings().guard(entry.server).map_or("", |_| entry.server);
            metrics.decided(server, entry.method, ground.outcome.into());
        }
        if last_calls.len() > MAX_SESSIONS {
            last_calls.clear();
        }
        last_calls.insert(session, id.seq);
        Ok(id)
    }
}
