//! Requests from a server to the client take the same road as calls.

use kordon_policy::{Action, Facts};
use kordon_scan::{SamplingGrant, guard_elicitation, narrow_roots};
use kordon_wire::{Method, Object, Reply, RpcError};

use super::{Entry, Notes, Receipt, Refusal};
use crate::Session;
use crate::fleet::{Hub, Link};
use crate::memory::View;
use crate::session::Outbox;

/// A server's request that may be put to the client.
#[derive(Debug)]
pub(crate) struct Vetted {
    pub method: Method,
    pub params: Object,
    pub receipt: Receipt,
}

impl Hub {
    /// `sampled` counts the sampling requests of the call in flight, if there is one.
    pub(crate) fn vet_question(
        &self,
        link: &Link,
        method: &Method,
        params: &Object,
        sampled: Option<&mut u32>,
    ) -> Result<Vetted, Refusal> {
        let entry = Entry {
            view: &View::blank(self.audience.principal.clone()),
            method,
            server: &link.server.name,
            name: "",
            definition: "",
            arguments: &params.to_json(),
        };
        let (action, capability) = match method {
            Method::Sample => (Action::Sample, "sampling"),
            Method::Elicit => (Action::Elicit, "elicitation"),
            Method::ListRoots => (Action::ListRoots, "roots"),
            _ => {
                let refusal =
                    self.core.reject(entry, "unknown.method", format!("{method} is not known"));
                return Err(refusal.with_error(RpcError::method_not_found(method)));
            }
        };
        if !self.audience.offers(capability) {
            let refusal = self.core.reject(
                entry,
                "client.capability",
                format!("the client offers no {capability}"),
            );
            return Err(refusal.with_error(RpcError::missing_capability(capability)));
        }
        let (settings, subject, mut params) =
            (self.core.settings(), link.server.subject(action), params.clone());
        self.core.mask(&link.server.name, &mut params);
        let guarded = match (action, sampled) {
            (Action::Sample, None) => {
                let reason = "a server may use the model only during a call to it";
                return Err(self.core.reject(entry, "sampling.call", reason));
            }
            (Action::Sample, Some(sampled)) => {
                let guard = settings.guard(&link.server.name);
                let grant = guard.map_or(SamplingGrant(None), |guard| guard.server.config.sampling);
                grant.guard(std::mem::replace(sampled, sampled.saturating_add(1)), params)
            }
            (Action::Elicit, _) => guard_elicitation(&link.server.name, params),
            _ => Ok(params),
        };
        let params = guarded
            .map_err(|refused| self.core.reject(entry, refused.rule(), refused.to_string()))?;
        let facts = Facts::bare(&self.audience.principal, &subject);
        let (params, receipt) =
            self.core.admit(&settings.policy, (entry, Notes::default()), &facts, None, params)?;
        Ok(Vetted { method: method.clone(), params, receipt })
    }
}

impl Link {
    /// Asks a legacy client, and returns the answer as this server is to get it.
    pub(crate) async fn put(&self, session: &Session, outbox: &Outbox, vetted: Vetted) -> Reply {
        session.ask(outbox, self, vetted).await.map(|answer| self.narrowed(answer))
    }

    /// Any answer of a client's, with no roots outside a configured scope.
    pub(crate) fn narrowed(&self, answer: Object) -> Object {
        let settings = self.core().settings();
        match settings.guard(&self.server.name) {
            Some(guard) if answer.has("roots") && guard.config().scope.paths.is_some() => {
                let folders = guard.folders.iter().map(|folder| folder.as_path().into());
                narrow_roots(answer, &Vec::from_iter(folders))
            }
            _ => answer,
        }
    }
}
