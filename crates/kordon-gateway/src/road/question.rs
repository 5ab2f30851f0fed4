//! Requests from a server to the client take the same road as calls.

use kordon_policy::{Action, Facts};
use kordon_wire::{Method, Object, RpcError};

use super::{Entry, Notes, Receipt, Refusal};
use crate::fleet::{Hub, Link};
use crate::memory::View;

/// A server's request that may be put to the client.
#[derive(Debug)]
pub(crate) struct Vetted {
    pub method: Method,
    pub params: Object,
    pub receipt: Receipt,
}

impl Hub {
    pub(crate) fn vet_question(
        &self,
        link: &Link,
        method: &Method,
        params: &Object,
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
        let facts = Facts::bare(&self.audience.principal, &subject);
        let (params, receipt) =
            self.core.admit(&settings.policy, (entry, Notes::default()), &facts, None, params)?;
        Ok(Vetted { method: method.clone(), params, receipt })
    }
}
