//! Decide, record, and only then let a call go.

mod cleared;
mod excerpt;
mod question;
mod refusal;

use std::sync::Arc;

use kordon_policy::{Facts, Ground, Principal, Subject, Verdict};
use kordon_store::audit::{CallId, Decision};
use kordon_wire::{Json, Method};

pub(crate) use self::cleared::{Call, Cleared, Receipt, Step};
pub(crate) use self::question::Vetted;
pub(crate) use self::refusal::Refusal;
use crate::gateway::Core;

/// What the journal is told about a request.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub principal: &'a Arc<Principal>,
    pub method: &'a Method,
    pub server: &'a str,
    pub name: &'a str,
    pub definition: Option<&'a str>,
    pub arguments: &'a Json,
}

impl Core {
    /// The one decision function. `cargo` comes back only if it is allowed and that is on record.
    fn admit<C>(
        self: &Arc<Self>,
        entry: Entry<'_>,
        subject: &Subject,
        cargo: C,
    ) -> Result<(C, Receipt), Refusal> {
        let verdict =
            self.settings().policy.decide(&Facts { principal: entry.principal, subject }, cargo);
        let id = self.record(entry, verdict.ground())?;
        match verdict {
            Verdict::Permitted(permit) => Ok((permit.into_call(), Receipt::new(self.clone(), id))),
            Verdict::Stopped(ground) => Err(Refusal::new(Some(id), ground)),
        }
    }

    /// Refuses a request that there is nothing to decide about.
    pub(crate) fn reject(
        &self,
        entry: Entry<'_>,
        rule: &str,
        reason: impl Into<String>,
    ) -> Refusal {
        let ground = Ground::denial(rule, reason);
        self.record(entry, &ground)
            .map_or_else(|refusal| refusal, |id| Refusal::new(Some(id), ground.into()))
    }

    fn record(&self, entry: Entry<'_>, ground: &Ground) -> Result<CallId, Refusal> {
        let Principal { identity, client } = &**entry.principal;
        let decision = Decision {
            identity,
            client,
            session: &[identity, "/", client].concat(),
            method: entry.method.name(),
            server: entry.server,
            tool: &excerpt::of_text(entry.name),
            definition: entry.definition,
            arguments: &excerpt::of_arguments(entry.arguments),
            verdict: ground.outcome.into(),
            rule: &ground.rule,
            reason: &excerpt::of_text(&ground.reason),
        };
        self.journal.decision(&decision).map_err(|error| {
            tracing::error!("a call was stopped because it could not be recorded: {error}");
            let reason = format!("the audit journal cannot be written ({error})");
            Refusal::new(None, Ground::denial("audit.unwritable", reason).into())
        })
    }
}
