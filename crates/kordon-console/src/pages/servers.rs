//! The servers: their health, findings, confinement and cost.

use std::sync::Arc;

use askama::Template;
use axum::extract::Query;
use kordon_config::console::Role;
use kordon_gateway::overview::{Confined, Health, ServerOverview, state_of};
use kordon_store::console::{Facet, Verdicts};
use kordon_store::{Hold, HoldKind, PinKind};
use serde::Deserialize;

use super::appraisal::Appraisal;
use super::chart::Period;
use crate::problem::Result;
use crate::text::{Number, Time, Words};
use crate::visit::{Page, Visit};

#[derive(Template)]
#[template(path = "servers.html")]
struct Servers {
    rows: Vec<Row>,
}

struct Row {
    server: ServerOverview,
    appraisal: Option<Arc<Appraisal>>,
    /// In the last week.
    calls: Verdicts,
    quarantine: Option<Hold>,
}

#[derive(Template)]
#[template(path = "server.html")]
struct Server {
    row: Row,
    tools: Vec<Tool>,
    changes: usize,
    /// What came of starting it just now.
    checked: Option<Result<(), String>>,
    is_admin: bool,
}

struct Tool {
    name: String,
    description: String,
    /// `None` if it is as approved.
    state: Option<&'static str>,
    tokens: Option<usize>,
    calls: Verdicts,
}

#[derive(Deserialize)]
pub(super) struct Asked {
    name: String,
}

pub(super) async fn list(visit: Visit) -> Page {
    let rows = rows_of(&visit, visit.session(None)?.overview().await?).await?;
    visit.page("Servers", &Servers { rows }).await
}

pub(super) async fn show(visit: Visit, Query(asked): Query<Asked>) -> Page {
    describe(&visit, &asked.name, None).await
}

/// Starts the server if need be, and holds what it offers against its pins.
pub(super) async fn check(visit: Visit, Query(asked): Query<Asked>) -> Page {
    visit.require(Role::Admin)?;
    let (_, mut unavailable) = visit.session(Some(&asked.name))?.lock().await?;
    describe(&visit, &asked.name, Some(unavailable.pop().map_or(Ok(()), |(_, cause)| Err(cause))))
        .await
}

async fn describe(visit: &Visit, name: &str, checked: Option<Result<(), String>>) -> Page {
    let server = visit.server(name).await?;
    let appraisal =
        visit.console.appraisals.of(std::slice::from_ref(&server)).await.pop().flatten();
    let row = Row::new(visit, server, appraisal).await?;
    let reviews = visit.store().reviews(Some(name)).await?;
    let mut tools = Vec::new();
    for (tool, definition) in row.offered_tools() {
        let review = reviews.iter().rfind(|it| (it.kind, &it.name) == (PinKind::Tool, tool));
        tools.push(Tool {
            name: tool.clone(),
            description: definition
                .get("description")
                .and_then(|it| {
                    Some(format!("{:.300}", it.as_str()?.lines().find(|line| !line.is_empty())?))
                })
                .unwrap_or_default(),
            state: review.map(state_of),
            tokens: row.appraisal.as_ref().and_then(|it| it.tokens.get(tool).copied()),
            calls: calls_of(visit, Facet::Tool { server: name, tool }).await?,
        });
    }
    visit
        .page(
            name,
            &Server { row, tools, changes: reviews.len(), checked, is_admin: visit.is_admin() },
        )
        .await
}

async fn rows_of(visit: &Visit, servers: Vec<ServerOverview>) -> Result<Vec<Row>> {
    let (appraisals, mut rows) = (visit.console.appraisals.of(&servers).await, Vec::new());
    for (server, appraisal) in servers.into_iter().zip(appraisals) {
        rows.push(Row::new(visit, server, appraisal).await?);
    }
    Ok(rows)
}

async fn calls_of(visit: &Visit, facet: Facet<'_>) -> Result<Verdicts> {
    Ok(visit.store().total(facet, Period::named("week").start()).await?)
}

impl Row {
    async fn new(
        visit: &Visit,
        server: ServerOverview,
        appraisal: Option<Arc<Appraisal>>,
    ) -> Result<Self> {
        let calls = calls_of(visit, Facet::Server(&server.name)).await?;
        let mut holds = visit.store().holds().await?.into_iter();
        let quarantine = holds.find(|it| it.kind == HoldKind::Server && it.name == server.name);
        Ok(Self { server, appraisal, calls, quarantine })
    }

    fn offered_tools(&self) -> &[(String, kordon_wire::Json)] {
        let offer = self.server.offers.iter().find(|offer| offer.kind == PinKind::Tool);
        offer.map_or(&[], |offer| &offer.definitions)
    }
}
