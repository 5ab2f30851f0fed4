//! What the console and the command line both show of a gateway. Nothing here starts a server.

mod reviews;
mod servers;

use std::sync::Arc;

use kordon_policy::Principal;
use kordon_wire::Json;

pub use self::reviews::{Reviewed, state_of};
pub use self::servers::{Confined, Health, ServerOverview};
use crate::Gateway;

/// The client's name in calls that a person makes from the console.
pub const CONSOLE: &str = "console";

impl Gateway {
    /// `first`, the holders of tokens, and the other members of configured groups.
    pub async fn known_callers(
        &self,
        first: Arc<Principal>,
    ) -> kordon_store::Result<Vec<Arc<Principal>>> {
        let holders = self.store().tokens().await?.into_iter().map(|token| token.holder);
        let mut callers: Vec<Arc<Principal>> = std::iter::once(first).chain(holders).collect();
        for identity in self.core.settings().config.groups.values().flatten() {
            if callers.iter().all(|caller| caller.identity != *identity) {
                callers
                    .push(Principal { identity: identity.clone(), ..Principal::default() }.into());
            }
        }
        Ok(callers)
    }
}

/// What a person typed for an argument: JSON, unless its schema takes text or is not known.
pub fn typed_argument(text: &str, schema: Option<&Json>) -> Json {
    let takes_json = schema.is_some_and(|schema| !takes_text(schema));
    takes_json.then(|| Json::parse(text.to_owned()).ok()).flatten().unwrap_or(text.into())
}

fn takes_text(schema: &Json) -> bool {
    let mut choices = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema.get(key));
    schema
        .get("type")
        .is_some_and(|kind| kind.is("string") || kind.items().any(|kind| kind.is("string")))
        || choices.any(|choices| choices.items().any(|choice| takes_text(&choice)))
}
