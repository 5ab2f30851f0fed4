//! Tells an open page when something changes.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::http::Uri;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use jiff::Timestamp;
use kordon_inspect::inert;
use kordon_store::console::Facet;
use kordon_store::{Approval, State, Store};
use serde::Serialize;

use crate::pages::headline;
use crate::problem::Result;
use crate::visit::Visit;

/// A watcher is taken to have gone after two seconds.
const TICK: Duration = Duration::from_millis(400);
/// What costs more to find out is looked at on only some ticks.
const SLOW_TICKS: u64 = 5;
const SLOWEST_TICKS: u64 = 25;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
struct Pulse {
    waiting: Vec<Notification>,
    holds: usize,
    changes: usize,
    /// In this hour. It is there to change.
    calls: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
struct Notification {
    id: String,
    text: String,
    is_mine: bool,
}

struct Watch {
    visit: Visit,
    ticks: u64,
    told: Option<Pulse>,
}

pub(crate) async fn events(visit: Visit) -> impl IntoResponse {
    let events =
        futures_util::stream::unfold(Watch { visit, ticks: 0, told: None }, async |mut watch| {
            let pulse = watch.next().await.ok()??;
            Some((
                Ok::<_, Infallible>(Event::default().data(serde_json::to_string(&pulse).ok()?)),
                watch,
            ))
        });
    // The header keeps nginx from holding events back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
}

/// The open questions, the oldest first.
pub(crate) async fn waiting(store: &Store) -> Result<Vec<Approval>> {
    let mut open = store.open_approvals().await?;
    open.retain(|approval| approval.state == State::Pending);
    Ok(open)
}

impl Watch {
    /// Waits for news. Returns `None` once the person is signed out.
    async fn next(&mut self) -> Result<Option<Pulse>> {
        loop {
            let mut pulse = self.told.clone().unwrap_or_default();
            if self.ticks > 0 {
                tokio::time::sleep(TICK).await;
            }
            if self.ticks.is_multiple_of(SLOW_TICKS) {
                let Visit { console, ticket, .. } = self.visit.clone();
                let Some(person) = console.holder_of(&ticket).await? else { return Ok(None) };
                self.visit = Visit::new(console, person, ticket, &Uri::default())?;
                pulse.holds = self.visit.store().holds().await?.len();
                pulse.calls = self.visit.store().total(Facet::All, Timestamp::now()).await?.all();
            }
            let (visit, store) = (&self.visit, self.visit.store());
            if visit.is_approver() {
                store.keep_watching().await?;
            }
            if self.ticks.is_multiple_of(SLOWEST_TICKS) {
                visit.console.changes.store(store.reviews(None).await?.len(), Ordering::Relaxed);
            }
            let notification = |approval: Approval| {
                let targets = approval.question.targets.iter().take(3).map(|target| inert(target));
                let lines: Vec<_> =
                    std::iter::once(headline(&approval).into()).chain(targets).collect();
                Notification {
                    text: lines.join("\n"),
                    is_mine: visit.may_answer(&approval.identity),
                    id: approval.id,
                }
            };
            pulse.waiting = waiting(store).await?.into_iter().map(notification).collect();
            pulse.changes = visit.console.changes.load(Ordering::Relaxed);
            self.ticks += 1;
            if self.told.replace(pulse.clone()).as_ref() != Some(&pulse) {
                return Ok(Some(pulse));
            }
        }
    }
}
