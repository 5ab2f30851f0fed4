//! The latest sessions, and one of them as a flow.

use askama::Template;
use axum::extract::Query;
use jiff::Timestamp;
use kordon_store::audit::Filter;
use kordon_store::console::{Cursor, Facet, Search, Total, Verdicts};
use kordon_store::{Hold, HoldKind, MarkKind};
use serde::Deserialize;

use super::activity::PATIENCE;
use super::flow::Flow;
use crate::problem::Problem;
use crate::record::Record;
use crate::text::{Number, Time, Words};
use crate::visit::{Page, Visit};

const SESSIONS: usize = 50;
const STEPS: usize = 80;

#[derive(Template)]
#[template(path = "sessions.html")]
struct Sessions {
    sessions: Vec<Total>,
    holds: Vec<Hold>,
}

#[derive(Template)]
#[template(path = "session.html")]
struct Session {
    name: String,
    total: Verdicts,
    sources: Vec<String>,
    flow: Flow,
    earlier: Option<Cursor>,
    is_latest: bool,
    hold: Option<Hold>,
    may_suspend: bool,
}

#[derive(Deserialize)]
pub(super) struct Asked {
    name: String,
    before: Option<String>,
}

pub(super) async fn list(visit: Visit) -> Page {
    let sessions = visit.store().latest_sessions(SESSIONS).await?;
    visit.page("Sessions", &Sessions { sessions, holds: visit.store().holds().await? }).await
}

pub(super) async fn show(visit: Visit, Query(Asked { name, before }): Query<Asked>) -> Page {
    let store = visit.store();
    let total = store.total(Facet::Session(&name), Timestamp::UNIX_EPOCH).await?;
    if total.all() == 0 || name.is_empty() {
        return Err(Problem::missing(format!("No call of a session called {name} is recorded.")));
    }
    let cursor = before.as_deref().map(str::parse).transpose().map_err(Problem::invalid)?;
    let filter = Filter { session: name.clone(), ..Filter::default() };
    let search = Search { filter, before: cursor.unwrap_or_default(), ..Search::default() };
    let found = store.search(&search, STEPS, PATIENCE).await?;
    let calls = Record::all(found.calls);

    let mut sources = Vec::new();
    if let Some(Record { identity, .. }) = calls.first() {
        let marks = store
            .restrictions_after(identity, 0)
            .await?
            .into_iter()
            .filter(|mark| mark.kind == MarkKind::Source);
        let own = marks.filter(|it| {
            format!("{identity}/{}/{}", it.client, it.conversation).trim_end_matches('/') == name
        });
        sources.extend(own.map(|mark| mark.note));
    }
    let is_whole = i64::try_from(calls.len()) == Ok(total.all());
    let earlier = found.next.filter(|_| !is_whole);
    let hold = store.holds().await?.into_iter().find(|hold| suspends(hold, &name));
    let page = Session {
        may_suspend: visit.is_approver() && hold.is_none(),
        hold,
        total,
        sources,
        flow: Flow::new(calls),
        earlier,
        is_latest: before.is_none(),
        name,
    };
    visit.page(&page.name, &page).await
}

impl Sessions {
    fn is_suspended(&self, session: &str) -> bool {
        self.holds.iter().any(|hold| suspends(hold, session))
    }
}

impl Session {
    /// The last call that was stopped, which a readmission will be checked against.
    fn incident(&self) -> &str {
        let stopped = self.flow.steps.iter().rfind(|step| step.call.verdict != "allow");
        stopped.map_or("", |step| &step.call.id)
    }
}

pub(super) fn suspends(hold: &Hold, session: &str) -> bool {
    let rest = session.strip_prefix(&hold.name);
    hold.kind == HoldKind::Session && rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
}
