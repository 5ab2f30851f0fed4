//! Fetches a server's lists and keeps the latest of each.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use kordon_inspect::inert;
use kordon_store::PinKind;
use kordon_wire::{Json, Object};
use parking_lot::Mutex;

use super::pages::walk;
use super::{Link, Unavailable};
use crate::Task;
use crate::catalog::{Kind, List};

/// A call rests on no older list, since a server may change one without saying so.
const FRESH: Duration = Duration::from_secs(3);
/// A server that has not run for this long is started to see whether it still can be.
const REMEMBERED: SignedDuration = SignedDuration::from_hours(7 * 24);
const REVIEW_POLL: Duration = Duration::from_millis(500);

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
    list: Option<Arc<List>>,
    /// `None` while the list is one from an earlier run.
    asked: Option<Instant>,
    changed: Option<Instant>,
    /// The server's answer, while all of it is approved. The same answer needs no second look.
    settled: Option<(Vec<Json>, Json)>,
    review: Option<Task>,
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
        self.list.clone().filter(|_| self.asked.is_some() && self.asked >= time.max(self.changed))
    }
}

impl Link {
    /// The list, unless it is old or the server has said that it changed.
    pub(crate) fn current(&self, kind: Kind) -> Option<Arc<List>> {
        // A server that waits for a client's answer may give none of its own meanwhile.
        let is_waiting = Arc::strong_count(&self.open_questions) > 1;
        let oldest = Instant::now().checked_sub(FRESH).filter(|_| !is_waiting);
        self.shelves.of(kind).stock.lock().since(oldest)
    }

    /// The list of an earlier run, for a server that nothing has needed yet. A client that asks
    /// again wants news, unless it `may_reuse`.
    pub(crate) async fn remembered(
        self: &Arc<Self>,
        kind: Kind,
        may_reuse: bool,
    ) -> Option<Arc<List>> {
        if self.started.get().is_some() {
            return None;
        }
        if let Some(list) = self.last_seen(kind) {
            return may_reuse.then_some(list);
        }
        let recent = async |kind| {
            let offer = self.last_offer(kind).await?;
            let is_recent = Timestamp::now().duration_since(offer.seen) < REMEMBERED;
            (is_recent && offer.audience == self.audience()).then_some(offer)
        };
        let offer = match kind.pin_kind() {
            Some(kind) => recent(kind).await,
            None => None,
        };
        let list = match offer {
            Some(offer) => List::of_offer(kind, self, offer).await.ok()?,
            None => {
                let capabilities = recent(PinKind::Instructions).await?.rest.object("capabilities");
                (kind != Kind::Tools && !capabilities.has(kind.capability())).then(List::default)?
            }
        };
        // A call may have started the server meanwhile.
        let (list, mut stock) = (Arc::new(list), self.shelves.of(kind).stock.lock());
        self.started.get().is_none().then(|| {
            self.shelve(kind, &mut stock, &list);
            list
        })
    }

    /// Checks the lists that were given from memory, and has clients told of a difference.
    pub(super) fn confirm_remembered(self: &Arc<Self>) {
        for kind in Kind::ALL.into_iter().filter(|&kind| self.is_remembered(kind)) {
            let link = self.clone();
            tokio::spawn(async move {
                if link.list(kind).await.is_err() {
                    link.hub.announce(&link, kind.change_notice(), Object::new());
                }
            });
        }
    }

    /// The list as it was last seen, however long ago.
    pub(crate) fn last_seen(&self, kind: Kind) -> Option<Arc<List>> {
        self.shelves.of(kind).stock.lock().list.clone()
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
        let answer = Some((listed.clone(), rest.to_json()));
        let unchanged = {
            let stock = shelf.stock.lock();
            stock.list.clone().filter(|_| stock.settled == answer)
        };
        let sends_headers = ready.is_modern() && ready.0.is_http();
        let list = match unchanged {
            Some(list) => list,
            None => Arc::new(List::admit(kind, self, listed, rest, sends_headers).await?),
        };
        let is_news = {
            let mut stock = shelf.stock.lock();
            let was_told = stock.asked.is_some() && stock.changed > stock.asked;
            let differs = stock.list.as_ref().is_some_and(|before| !before.looks_like(&list));
            let is_news =
                differs && !was_told && (kind.pin_kind().is_some() || stock.asked.is_none());
            self.shelve(kind, &mut stock, &list);
            stock.asked = Some(asked);
            stock.settled = answer.filter(|_| list.awaits_review.is_none());
            is_news
        };
        if is_news {
            self.hub.announce(self, kind.change_notice(), Object::new());
        }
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
        let is_first_start =
            self.if_ready().is_none() && self.shelves.of(kind).stock.lock().asked.is_none();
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
        let list = List::of_offer(kind, self, self.last_offer(kind.pin_kind()?).await?).await;
        list.ok().filter(|list| !list.entries.is_empty()).map(Arc::new)
    }

    fn is_remembered(&self, kind: Kind) -> bool {
        let stock = self.shelves.of(kind).stock.lock();
        stock.list.is_some() && stock.asked.is_none()
    }

    fn shelve(self: &Arc<Self>, kind: Kind, stock: &mut Stock, list: &Arc<List>) {
        let before = stock.list.replace(list.clone()).unwrap_or_default();
        self.report_news(&before, list);
        let review = |pins| Task::spawn(await_review(Arc::downgrade(self), kind, pins));
        stock.review = list.awaits_review.map(review);
    }

    fn report_news(&self, before: &List, list: &List) {
        let server = inert(&self.server.name);
        let reported: HashSet<_> = before.withheld.iter().collect();
        for (name, why) in list.withheld.iter().filter(|entry| !reported.contains(entry)) {
            tracing::warn!("{server}: {} is withheld: {why}", inert(name));
        }
        for entry in list.entries.iter().filter(|entry| entry.has_changed) {
            if !before.get(&entry.name, false).is_some_and(|before| before.has_changed) {
                let name = inert(&entry.name);
                tracing::warn!(
                    "{server}: {name} has changed, and stays as pinned; see `kordon pins diff`"
                );
            }
        }
    }
}

/// Lists again once another process has approved something.
async fn await_review(link: Weak<Link>, kind: Kind, pins: usize) {
    loop {
        tokio::time::sleep(REVIEW_POLL).await;
        let (Some(link), Some(pin_kind)) = (link.upgrade(), kind.pin_kind()) else { return };
        let count = link.hub.core.store.approval_count(&link.server.name, pin_kind).await;
        if count.is_ok_and(|count| count > pins) {
            // Listing replaces this task, so it runs in another.
            tokio::spawn(async move { link.list(kind).await });
            return;
        }
    }
}
