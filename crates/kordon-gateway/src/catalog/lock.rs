//! Asks every server for all that can be pinned.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use kordon_supply::{Lock, ServerPins};
use kordon_wire::RpcError;

use super::{Kind, List};
use crate::Session;
use crate::fleet::{Link, Unavailable};

/// Stands in a lock file where a digest would.
const WITHHELD: &str = "withheld";

impl Session {
    /// What is in service now, and the servers that could not be asked, each with the cause.
    pub async fn lock(&self) -> Result<(Lock, Vec<(String, String)>), RpcError> {
        let links = self.own_fleet()?.links(self.server.as_deref());
        let (mut lock, mut unavailable) = (Lock::default(), Vec::new());
        for (link, pins) in links.iter().zip(join_all(links.iter().map(pins_of)).await) {
            let server = link.server.name.to_string();
            match pins {
                Ok(pins) => _ = lock.servers.insert(server, pins),
                Err(cause) => unavailable.push((server, cause.to_string())),
            }
        }
        Ok((lock, unavailable))
    }

    /// Queues a review of each package that its registry would now hand out differently. Returns
    /// the servers whose registries could not be asked, each with the cause.
    pub async fn look_for_updates(&self) -> Result<Vec<(String, String)>, RpcError> {
        let links = self.own_fleet()?.links(self.server.as_deref());
        let look = async |link: &Arc<Link>| {
            Some((link.server.name.to_string(), link.look_for_update().await.err()?.to_string()))
        };
        Ok(join_all(links.iter().map(look)).await.into_iter().flatten().collect())
    }
}

async fn pins_of(link: &Arc<Link>) -> Result<ServerPins, Unavailable> {
    let (tools, prompts) = (link.list(Kind::Tools).await?, link.list(Kind::Prompts).await?);
    let instructions = link.instructions(&link.greeting_offer(&link.ready().await?)).await?;
    Ok(ServerPins {
        instructions: instructions.map(|approved| approved.digest().to_string()),
        code: link.code.lock().clone(),
        tools: digests(&tools),
        prompts: digests(&prompts),
    })
}

fn digests(list: &List) -> BTreeMap<String, String> {
    let served =
        list.entries.iter().filter_map(|it| Some((it.name.to_string(), it.digest.clone()?)));
    list.withheld.iter().map(|(name, _)| (name.clone(), WITHHELD.into())).chain(served).collect()
}
