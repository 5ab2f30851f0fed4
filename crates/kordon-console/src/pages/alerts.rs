//! What was unusual, what is held because of it, and letting that back in.

use askama::Template;
use axum::Form;
use axum::response::Redirect;
use jiff::Timestamp;
use kordon_config::console::Role;
use kordon_gateway::response::{HOLD_DELAY, Plea, Readmission, describe_hold};
use kordon_store::audit::CallId;
use kordon_store::{Alert, Hold, HoldKind};
use serde::Deserialize;

use super::chart::Period;
use crate::problem::{Problem, Result};
use crate::text::{Time, Words};
use crate::visit::{Page, Visit};

const ROWS: u32 = 100;
const MAX_REASON: usize = 500;

#[derive(Template)]
#[template(path = "alerts.html")]
struct Alerts {
    holds: Vec<Hold>,
    alerts: Vec<Alert>,
    /// The readmission that was asked for just now.
    attempt: Option<Attempt>,
    is_admin: bool,
}

struct Attempt {
    hold: Hold,
    request: Request,
    outcome: Readmission,
}

#[derive(Deserialize)]
pub(super) struct Order {
    kind: HoldKind,
    #[serde(default)]
    name: String,
    reason: String,
    #[serde(default)]
    incident: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Request {
    /// Names the very hold that was shown.
    key: String,
    reason: String,
    incident: String,
    source: String,
    overrides: Option<String>,
}

pub(super) async fn show(visit: Visit) -> Page {
    describe(&visit, None).await
}

pub(super) async fn hold(visit: Visit, Form(order): Form<Order>) -> Result<Redirect> {
    let Order { kind, name, reason, incident } = order;
    visit.require(if kind == HoldKind::Session { Role::Approver } else { Role::Admin })?;
    let hold = Hold {
        kind,
        name: if kind == HoldKind::Everything { String::new() } else { name },
        since: Timestamp::now(),
        by: visit.person.name.clone(),
        reason: checked_reason(&reason)?.into(),
        call: checked_id(&incident)?.unwrap_or_default().into(),
    };
    if !visit.gateway().hold(&hold).await? {
        let text = format!("As before, {}.", describe_hold(&hold));
        return Err(Problem::outdated(text).leading_to("alerts", "See the holds"));
    }
    tokio::time::sleep(HOLD_DELAY).await;
    Ok(visit.done("alerts", "held"))
}

pub(super) async fn readmit(visit: Visit, Form(request): Form<Request>) -> Page {
    visit.require(Role::Admin)?;
    let hold = visit.store().holds().await?.into_iter().find(|hold| key_of(hold) == request.key);
    let hold = hold.ok_or_else(|| {
        Problem::outdated("This hold has been lifted already.")
            .leading_to("alerts", "Back to alerts")
    })?;
    let plea = Plea {
        by: &visit.person.name,
        reason: checked_reason(&request.reason)?,
        incident: checked_id(&request.incident)?,
        source: checked_id(&request.source)?,
        overrides: request.overrides.is_some(),
    };
    let outcome = visit.gateway().readmit(&hold, plea).await?;
    if outcome.readmitted {
        tokio::time::sleep(HOLD_DELAY).await;
    }
    describe(&visit, Some(Attempt { hold, request, outcome })).await
}

async fn describe(visit: &Visit, attempt: Option<Attempt>) -> Page {
    let page = Alerts {
        holds: visit.store().holds().await?,
        alerts: visit.store().alerts(Period::named("month").start(), ROWS).await?,
        attempt,
        is_admin: visit.is_admin(),
    };
    visit.page("Alerts", &page).await
}

fn checked_reason(reason: &str) -> Result<&str> {
    let reason = reason.trim();
    let fits = (1..=MAX_REASON).contains(&reason.chars().count()) && !reason.contains('\0');
    let refusal = || Problem::invalid(format!("Give a reason, in up to {MAX_REASON} characters."));
    fits.then_some(reason).ok_or_else(refusal)
}

fn checked_id(id: &str) -> Result<Option<&str>> {
    match id.trim() {
        "" => Ok(None),
        id => match id.parse::<CallId>() {
            Ok(_) => Ok(Some(id)),
            Err(cause) => Err(Problem::invalid(format!("That names no call: {cause}."))),
        },
    }
}

fn key_of(Hold { kind, name, since, .. }: &Hold) -> String {
    blake3::hash(format!("{kind} {name:?} {since}").as_bytes()).to_string()
}

impl Alerts {
    fn attempt_on(&self, hold: &Hold) -> Option<&Attempt> {
        self.attempt.as_ref().filter(|attempt| attempt.hold == *hold)
    }

    fn is_stopped(&self) -> bool {
        self.holds.iter().any(|hold| hold.kind == HoldKind::Everything)
    }
}
