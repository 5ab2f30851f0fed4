//! All that is recorded about one call.

use askama::Template;
use axum::extract::Path;
use kordon_store::{Alert, State};

use super::sessions::suspends;
use crate::problem::Problem;
use crate::record::Record;
use crate::text::{Layout, Number, Time, Words};
use crate::visit::{Page, Visit};

#[derive(Template)]
#[template(path = "call.html")]
struct Call {
    call: Record,
    is_waiting: bool,
    alerts: Vec<Alert>,
    may_suspend: bool,
}

pub(super) async fn show(visit: Visit, Path(id): Path<String>) -> Page {
    let missing = || Problem::missing(format!("No call has the id {id}."));
    let call = visit.store().call(id.parse().map_err(|_| missing())?).await?.ok_or_else(missing)?;
    let is_waiting =
        visit.store().approval(&id).await?.is_some_and(|it| it.state == State::Pending);
    let (call, alerts) = (Record::from(call), visit.store().alerts_of(&id).await?);
    let is_held = visit.store().holds().await?.iter().any(|hold| suspends(hold, &call.session));
    let page = Call { call, is_waiting, alerts, may_suspend: visit.is_approver() && !is_held };
    visit.page(&format!("Call {id}"), &page).await
}
