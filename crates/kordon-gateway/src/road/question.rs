//! Requests from a server to the client take the same road as calls.

use kordon_policy::Action;
use kordon_wire::{Method, Object, RpcError};

use super::{Entry, Receipt, Refusal};
use crate::fleet::{Hub, Link};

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
            principal: &self.audience.principal,
            method,
            server: &link.server.name,
            name: "",
            definition: None,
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
        let (params, receipt) =
            self.core.admit(entry, &link.server.subject(action), params.clone())?;
        Ok(Vetted { method: method.clone(), params, receipt })
    }
}
