//! What the rules say of each tool for each caller.

use std::sync::Arc;

use askama::Template;
use axum::extract::Query;
use kordon_gateway::Principal;
use kordon_policy::Ground;
use kordon_store::PinKind;
use serde::Deserialize;

use crate::text::{Number, address};
use crate::visit::{Page, Visit};

const MAX_CALLERS: usize = 8;
/// With more tools than this, servers are shown one at a time.
const MAX_TOOLS: usize = 60;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    server: String,
    identity: String,
    groups: String,
}

#[derive(Template)]
#[template(path = "permissions.html")]
struct Permissions {
    asked: Asked,
    servers: Vec<String>,
    offers_all: bool,
    callers: Vec<Arc<Principal>>,
    known: Vec<Arc<Principal>>,
    rows: Vec<Row>,
}

struct Row {
    server: String,
    tool: String,
    is_withheld: bool,
    grounds: Vec<Arc<Ground>>,
}

pub(super) async fn show(visit: Visit, Query(mut asked): Query<Asked>) -> Page {
    let servers = visit.session(None)?.overview().await?;
    let offers_all = servers.iter().flat_map(|it| it.pins_of(PinKind::Tool)).count() <= MAX_TOOLS;
    let names: Vec<_> = servers.iter().map(|server| server.name.clone()).collect();
    if !names.contains(&asked.server) {
        asked.server = names.first().filter(|_| !offers_all).cloned().unwrap_or_default();
    }
    let known = visit.gateway().known_callers(visit.principal()).await?;
    let callers = match (asked.identity.trim(), asked.groups.trim()) {
        ("", "") => known.iter().take(MAX_CALLERS).cloned().collect(),
        (identity, groups) => vec![caller(&known, identity, groups)],
    };

    let shown =
        servers.into_iter().filter(|server| asked.server.is_empty() || server.name == asked.server);
    let pins: Vec<_> =
        shown.flat_map(|server| server.pins).filter(|pin| pin.kind == PinKind::Tool).collect();
    let (gateway, judged) = (visit.gateway().clone(), callers.clone());
    let withheld = visit.withheld(None).await?;
    let row = move |pin: kordon_store::Pin| Row {
        grounds: gateway.judge_in_general(&judged, &pin.server, &pin.definition),
        is_withheld: withheld.contains(&(pin.server.clone(), pin.name.clone())),
        server: pin.server,
        tool: pin.name,
    };
    let rows = tokio::task::spawn_blocking(move || pins.into_iter().map(row).collect()).await?;
    visit
        .page(
            "Permissions",
            &Permissions { asked, servers: names, offers_all, callers, known, rows },
        )
        .await
}

/// The known caller of that name or else a new one, in `groups` as well.
pub(super) fn caller(known: &[Arc<Principal>], identity: &str, groups: &str) -> Arc<Principal> {
    let found = known.iter().find(|caller| caller.identity == identity);
    let mut caller = found.map_or_else(
        || Principal { identity: identity.into(), ..Principal::default() },
        |it| Principal::clone(it),
    );
    caller.groups.extend(
        groups.split(',').map(str::trim).filter(|group| !group.is_empty()).map(String::from),
    );
    caller.into()
}

impl Permissions {
    fn at(&self, server: &str) -> String {
        let Asked { identity, groups, .. } = &self.asked;
        address("permissions", &[("server", server), ("identity", identity), ("groups", groups)])
    }
}
