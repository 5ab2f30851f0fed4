//! Fetches a server's lists and keeps the latest of each.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use kordon_inspect::inert;
use kordon_store::PinKind;
use kordon_upstream::Outgoing;
use kordon_wire::{Json, Object, RpcError};
use parking_lot::Mutex;

use super::link::Ready;
use super::{Link, Unavailable};
use crate::catalog::{Kind, List};

const LIST_LIMIT: Duration = Duration::from_secs(60);
const MAX_PAGES: usize = 10_000;
const MAX_BYTES: usize = 128 << 20;

#[derive(Debug, Default)]
pub(super) struct Shelves {
    tools: Shelf,
    prompts: Shelf,
    resources: Shelf,
    templates: Shelf,
}

#[derive(Debug, Default)]
struct Shelf {
    stock: Mutex<Stock>,
    /// Held while fetching, so that a crowd of requests causes one fetch.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Debug, Default)]
struct Stock {
    /// With the time at which it was asked for.
    list: Option<(Arc<List>, Instant)>,
    changed: Option<Instant>,
}

impl Shelves {
    pub(super) fn invalidate(&self, is_changed: impl Fn(Kind) -> bool) {
        for kind in Kind::ALL.into_iter().filter(|&kind| is_changed(kind)) {
            self.of(kind).stock.lock().changed = Some(Instant::now());
        }
    }

    fn of(&self, kind: Kind) -> &Shelf {
        match kind {
            Kind::Tools => &self.tools,
            Kind::Prompts => &self.prompts,
            Kind::Resources => &self.resources,
            Kind::Templates => &self.templates,
        }
    }
}

impl Stock {
    fn since(&self, time: Option<Instant>) -> Option<Arc<List>> {
        let (list, asked) = self.list.as_ref()?;
        (Some(*asked) >= time.max(self.changed)).then(|| list.clone())
    }
}

impl Link {
    /// The list, unless the server has said that it changed.
    pub(crate) fn current(&self, kind: Kind) -> Option<Arc<List>> {
        self.shelves.of(kind).stock.lock().since(None)
    }

    /// The list as it was last seen, however long ago.
    pub(crate) fn last_seen(&self, kind: Kind) -> Option<Arc<List>> {
        self.shelves.of(kind).stock.lock().list.as_ref().map(|(list, _)| list.clone())
    }

    /// Asks the server, since many change their lists without saying so.
    pub(crate) async fn list(self: &Arc<Self>, kind: Kind) -> Result<Arc<List>, Unavailable> {
        let (shelf, wanted) = (self.shelves.of(kind), Instant::now());
        let _turn = shelf.turn.lock().await;
        if let Some(list) = shelf.stock.lock().since(Some(wanted)) {
            return Ok(list);
        }
        let mut ready = self.ready().await?;
        let mut asked = Instant::now();
        let mut pages = walk(&ready, kind).await;
        if pages.is_err() && ready.0.is_closed() {
            (ready, asked) = (self.ready().await?, Instant::now());
            pages = walk(&ready, kind).await;
        }
        let (listed, rest) = pages?;
        let sends_headers = ready.is_modern() && ready.0.is_http();
        let list =
            List::admit(kind, &self.server, &self.hub.core.store, listed, rest, sends_headers)
                .await;
        let list = Arc::new(list.map_err(|error| Unavailable::new(error.to_string()))?);
        self.report_news(kind, &list);
        shelf.stock.lock().list = Some((list.clone(), asked));
        Ok(list)
    }

    /// Like [`Self::list`], but settles for the last list, the pins or nothing rather than hold up
    /// other servers' entries. A server's start is waited for only once.
    pub(crate) async fn list_within(
        self: &Arc<Self>,
        kind: Kind,
        patience: Duration,
    ) -> Result<Arc<List>, Unavailable> {
        self.start();
        let is_first_start = self.if_ready().is_none() && self.last_seen(kind).is_none();
        let waited = self.started.get().filter(|_| is_first_start).map(|start| start.elapsed());
        let patience = patience.saturating_sub(waited.unwrap_or_default()).max(patience / 100);

        let (link, (done, listed)) = (self.clone(), tokio::sync::oneshot::channel());
        tokio::spawn(async move {
            let before = link.last_seen(kind);
            if let Err(Ok(_)) = done.send(link.list(kind).await)
                && before.is_none()
            {
                link.hub.announce(&link, kind.change_notice(), Object::new());
            }
        });
        match tokio::time::timeout(patience, listed).await {
            Ok(Ok(list)) => list,
            _ => match self.last_seen(kind) {
                Some(list) => Ok(list),
                None => self.pinned(kind).await.ok_or(Unavailable::new("it has not answered yet")),
            },
        }
    }

    /// Has clients told when this server's entries can be listed after all.
    pub(crate) fn note_missed(&self) {
        self.was_missed.store(true, Ordering::Relaxed);
    }

    /// What the server offered in earlier runs. Some clients ask for a list only once.
    async fn pinned(&self, kind: Kind) -> Option<Arc<List>> {
        let wanted = match kind {
            Kind::Tools => PinKind::Tool,
            Kind::Prompts => PinKind::Prompt,
            Kind::Resources | Kind::Templates => return None,
        };
        let store = &self.hub.core.store;
        let pins = store.pins(Some(&self.server.name)).await.ok()?.into_iter();
        // Admitting the latest sighting again leaves a change that awaits review as it is.
        let seen = pins.filter(|pin| pin.kind == wanted).map(|p| p.offered.unwrap_or(p.definition));
        let list = List::admit(kind, &self.server, store, seen.collect(), Object::new(), false);
        list.await.ok().filter(|list| !list.entries.is_empty()).map(Arc::new)
    }

    fn report_news(&self, kind: Kind, list: &List) {
        let (before, server) = (self.last_seen(kind).unwrap_or_default(), inert(&self.server.name));
        for (name, why) in list.withheld.iter().filter(|entry| !before.withheld.contains(entry)) {
            tracing::warn!("{server}: {} is withheld: {why}", inert(name));
        }
        for entry in list.entries.iter().filter(|entry| entry.has_changed) {
            if !before.get(&entry.name, false).is_some_and(|before| before.has_changed) {
                let name = inert(&entry.name);
                tracing::warn!(
                    "{server}: {name} has changed, and stays as pinned; see `kordon pins list`"
                );
            }
        }
    }
}

/// Every entry on every page, and the other fields of the first page.
async fn walk(ready: &Ready, kind: Kind) -> Result<(Vec<Json>, Object), Unavailable> {
    let fault = |what: &str| Unavailable::new(format!("its {} {what}", kind.method()));
    let has_none = |error: &RpcError| {
        error.code() == RpcError::METHOD_NOT_FOUND || !ready.offers(kind.capability())
    };
    let pages = async {
        let (mut entries, mut first, mut cursors) = (Vec::new(), None, HashSet::new());
        let (mut params, mut bytes) = (Object::new(), 0);
        loop {
            let mut page =
                match ready.0.request(Outgoing::new(kind.method(), params)).reply().await? {
                    Ok(page) => page,
                    Err(error) if first.is_none() && has_none(&error) => {
                        return Ok(Default::default());
                    }
                    Err(error) => return Err(fault(&format!("failed: {error}"))),
                };
            bytes += page.encoded_length();
            // Go writes an empty list as `null`.
            let listed = page.remove(kind.field()).filter(|list| list.is_array() || list.is_null());
            entries.extend(listed.ok_or_else(|| fault("holds no list"))?.items());
            let next =
                page.remove("nextCursor").filter(|cursor| cursor.is_string() && !cursor.is(""));
            let rest = first.get_or_insert(page);
            let Some(next) = next else { return Ok((entries, std::mem::take(rest))) };
            if !cursors.insert(next.clone()) || cursors.len() > MAX_PAGES || bytes > MAX_BYTES {
                return Err(fault("never ends"));
            }
            params = Object::new().with("cursor", next);
        }
    };
    if kind != Kind::Tools && !ready.offers(kind.capability()) {
        return Ok(Default::default());
    }
    tokio::time::timeout(LIST_LIMIT, pages).await.unwrap_or_else(|_| Err(fault("took too long")))
}
