//! Scans a server's definitions and counts their tokens, off the thread that relays calls and only
//! once for the same definitions.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kordon_gateway::findings_in;
use kordon_gateway::overview::ServerOverview;
use kordon_scan::Finding;
use kordon_store::{Offer, PinKind};
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::time::{Instant, timeout_at};

/// After this long a page goes out without them, and its script asks again.
const PATIENCE: Duration = Duration::from_millis(60);

type Slot = Arc<SetOnce<Arc<Appraisal>>>;

/// For each server, with the digest of what was appraised.
#[derive(Debug, Default)]
pub(crate) struct Appraisals(Mutex<HashMap<String, (blake3::Hash, Slot)>>);

#[derive(Debug, Default)]
pub(super) struct Appraisal {
    /// The worst first.
    pub findings: Vec<Finding>,
    /// By tool.
    pub tokens: HashMap<String, usize>,
}

impl Appraisals {
    /// `None` stands for one that is not finished.
    pub(super) async fn of(&self, servers: &[ServerOverview]) -> Vec<Option<Arc<Appraisal>>> {
        let slots: Vec<_> = servers.iter().map(|server| self.start(server)).collect();
        let (deadline, mut finished) = (Instant::now() + PATIENCE, Vec::new());
        for slot in slots {
            finished.push(timeout_at(deadline, slot.wait()).await.ok().cloned());
        }
        finished
    }

    fn start(&self, server: &ServerOverview) -> Slot {
        let mut hasher = blake3::Hasher::new();
        for (_, definition) in server.offers.iter().flat_map(|offer| &offer.definitions) {
            hasher.update(definition.as_bytes());
        }
        let (digest, mut known) = (hasher.finalize(), self.0.lock());
        if let Some((_, slot)) = known.get(&server.name).filter(|(of, _)| *of == digest) {
            return slot.clone();
        }
        let (slot, offers) = (Slot::default(), server.offers.clone());
        known.insert(server.name.clone(), (digest, slot.clone()));
        let result = slot.clone();
        tokio::task::spawn_blocking(move || result.set(Appraisal::of(&offers).into()));
        slot
    }
}

impl Appraisal {
    fn of(offers: &[Offer]) -> Self {
        let mut appraisal = Self::default();
        for Offer { server, kind, definitions, .. } in offers {
            for (name, definition) in definitions {
                appraisal.findings.extend(findings_in(server, *kind, definition));
                if *kind == PinKind::Tool {
                    let tokens = tiktoken_rs::o200k_base_singleton()
                        .encode_ordinary(&definition.to_value().to_string());
                    appraisal.tokens.insert(name.clone(), tokens.len());
                }
            }
        }
        appraisal.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        appraisal
    }

    pub(super) fn all_tokens(&self) -> usize {
        self.tokens.values().sum()
    }
}
