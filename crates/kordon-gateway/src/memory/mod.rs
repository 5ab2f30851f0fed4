//! What sessions remember, shared among processes through the database.
//!
//! Restrictions are needed on every call, so each process works from a snapshot that is at most one
//! [`LEASE`] old. A process that adds a restriction holds its result back for that long, and so no
//! process can act on a result without knowing what it restricts.

mod origins;
mod snapshot;
mod view;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kordon_policy::Principal;
use kordon_store::{Mark, MarkKind, Result, Store};
use kordon_wire::Json;
use parking_lot::Mutex;
use tokio::time::Instant;

pub(crate) use self::origins::{Origin, Recent, traces};
use self::snapshot::Snapshot;
pub(crate) use self::view::{Flag, UNNAMED_CLIENTS, View};
use crate::lease::Leased;

pub const LEASE: Duration = Duration::from_millis(20);
const MAX_IDENTITIES: usize = 16_384;

#[derive(Debug)]
pub(crate) struct Memory {
    store: Store,
    key: [u8; 32],
    identities: Mutex<HashMap<String, Arc<Leased<Arc<Snapshot>>>>>,
    pub recent: Recent,
    pub created: Mutex<HashSet<PathBuf>>,
    /// The latest call of each session.
    pub last_calls: Mutex<HashMap<String, i64>>,
}

impl Memory {
    pub(crate) fn new(store: Store) -> Self {
        let (identities, recent, created, last_calls) = Default::default();
        Self {
            key: store.keys().derive("kordon session memory"),
            store,
            identities,
            recent,
            created,
            last_calls,
        }
    }

    /// A keyed digest, from which nobody without the key can guess the value.
    pub(crate) fn digest(&self, value: &str) -> String {
        blake3::keyed_hash(&self.key, value.as_bytes()).to_hex().split_at(32).0.into()
    }

    /// The session's memory, narrowed to a conversation if a task token or a host's hook names one.
    pub(crate) async fn view_of_call(
        &self,
        principal: &Arc<Principal>,
        tool: &str,
        arguments: &Json,
    ) -> Result<View> {
        let view = self.view(principal).await?;
        if principal.task.is_some() || !view.has(Flag::Hooked) {
            return Ok(view);
        }
        let name = self.digest(&arguments.digest().to_string());
        let mut claims =
            Box::pin(self.store.marks_named(&principal.identity, MarkKind::Claim, &[name])).await?;
        let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        claims.retain(|claim| {
            plain(&claim.note).ends_with(&plain(tool)) && view.could_be(&claim.client)
        });
        // Of two conversations that make the same call, neither can be told to be the caller.
        match claims.as_slice() {
            [claim] if self.store.take_mark(&principal.identity, claim).await? => {
                Ok(view.narrowed(claim))
            }
            _ => Ok(view),
        }
    }

    pub(crate) async fn view(&self, principal: &Arc<Principal>) -> Result<View> {
        let conversation = principal.task.as_ref().map(|task| &*task.conversation);
        Ok(View::new(
            principal.clone(),
            conversation.unwrap_or_default(),
            self.snapshot(&principal.identity).await?,
        ))
    }

    /// For a process that takes one look. It reads the other conversations only if they count.
    pub(crate) async fn glance(
        &self,
        principal: &Arc<Principal>,
        conversation: &str,
    ) -> Result<View> {
        let (identity, shared) = (&principal.identity, Flag::HasWritten.name());
        let own = self.store.restrictions_in(identity, conversation, shared).await?;
        let view = View::new(principal.clone(), conversation, Snapshot::of(own).into());
        if view.is_claimed() && !view.inherits() { Ok(view) } else { self.refreshed(view).await }
    }

    pub(crate) async fn refreshed(&self, view: View) -> Result<View> {
        let snapshot = self.snapshot(&view.principal.identity).await?;
        Ok(view.with(snapshot))
    }

    /// Says that the view's conversation is about to make this call.
    pub(crate) fn claim(&self, view: &View, tool: &str, arguments: &Json) -> Mark {
        view.mark(MarkKind::Claim, self.digest(&arguments.digest().to_string()), tool)
    }

    /// Returns the time from which every process knows of the restrictions among `marks`.
    pub(crate) async fn keep(&self, view: &View, mut marks: Vec<Mark>) -> Result<Option<Instant>> {
        marks.retain(|mark| !view.holds(mark));
        if marks.is_empty() {
            return Ok(None);
        }
        marks.sort_by(|a, b| (&a.name, a.kind as u8).cmp(&(&b.name, b.kind as u8)));
        marks.dedup_by(|a, b| (&a.name, a.kind) == (&b.name, b.kind));
        Box::pin(self.store.mark(&view.principal.identity, &marks)).await?;
        Ok(marks.iter().any(|mark| mark.kind.restricts()).then(|| Instant::now() + LEASE))
    }

    /// The view's marks of one kind for any of `keys`, by key.
    pub(crate) async fn find<'k>(
        &self,
        view: &View,
        kind: MarkKind,
        keys: impl IntoIterator<Item = &'k str>,
    ) -> Result<HashMap<&'k str, Mark>> {
        let keys: HashMap<_, _> = keys.into_iter().map(|key| (self.digest(key), key)).collect();
        let names: Vec<_> = keys.keys().cloned().collect();
        let marks = self.store.marks_named(&view.principal.identity, kind, &names).await?;
        let visible = marks.into_iter().rev().filter(|mark| view.sees(mark));
        Ok(visible.filter_map(|mark| Some((*keys.get(&mark.name)?, mark))).collect())
    }

    async fn snapshot(&self, identity: &str) -> Result<Arc<Snapshot>> {
        let slot = {
            let mut identities = self.identities.lock();
            if identities.len() > MAX_IDENTITIES {
                identities.clear();
            }
            identities
                .get(identity)
                .cloned()
                .unwrap_or_else(|| identities.entry(identity.into()).or_default().clone())
        };
        slot.get(LEASE, |known| Snapshot::current(&self.store, identity, known)).await
    }
}
