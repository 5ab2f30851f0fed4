//! The calls of a period: searched, filtered, charted and exported.

use std::time::Duration;

use askama::Template;
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use jiff::Timestamp;
use kordon_store::audit::Filter;
use kordon_store::console::{Cursor, Facet, Search};
use serde::Deserialize;

use super::chart::{Chart, PERIODS, Period};
use crate::export::{csv, json_lines};
use crate::problem::{Problem, Result};
use crate::record::Record;
use crate::text::{Number, Time, address};
use crate::visit::{Page, Visit};

const ROWS: usize = 50;
/// After this long a page shows what has been found, and its script asks for the rest.
pub(super) const PATIENCE: Duration = Duration::from_millis(60);
const EXPORT_ROWS: usize = 10_000;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    q: String,
    identity: String,
    session: String,
    server: String,
    tool: String,
    verdict: String,
    period: String,
    before: String,
}

#[derive(Template)]
#[template(path = "activity.html")]
struct Activity {
    asked: Asked,
    period: Period,
    servers: Vec<String>,
    chart: Chart,
    /// Says what the chart counts, where that is more than the list shows.
    charted: Option<String>,
    calls: Vec<Record>,
    before: Option<Timestamp>,
    next: Option<Cursor>,
}

pub(super) async fn show(visit: Visit, Query(asked): Query<Asked>) -> Page {
    let (period, search) = (Period::named(&asked.period), asked.search()?);
    let (filter, facets) = (&search.filter, search.filter.facets());
    let facet = facets.first().copied().unwrap_or(Facet::All);
    let mut hours = visit.store().hourly(facet, filter.since).await?;
    hours.values_mut().for_each(|calls| *calls = calls.only(&filter.verdict));
    let is_wider = facets.len() > 1
        || !asked.q.trim().is_empty()
        || (asked.server.is_empty() && !asked.tool.is_empty());
    let found = visit.store().search(&search, ROWS, PATIENCE).await?;
    let mut servers: Vec<_> = visit.config.servers.keys().cloned().collect();
    servers.extend(
        Some(asked.server.clone())
            .filter(|it| !it.is_empty() && !visit.config.servers.contains_key(it)),
    );
    let page = Activity {
        period,
        servers,
        chart: Chart::new(period, &hours),
        charted: is_wider.then(|| match facet {
            Facet::All => "among all calls".into(),
            Facet::Identity(name)
            | Facet::Session(name)
            | Facet::Server(name)
            | Facet::Tool { tool: name, .. } => {
                format!("among all calls of {name}")
            }
        }),
        calls: Record::all(found.calls),
        before: (!asked.before.is_empty()).then(|| search.before.time()),
        next: found.next,
        asked,
    };
    visit.page("Activity", &page).await
}

pub(super) async fn export(
    visit: Visit,
    Path(file): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<impl IntoResponse> {
    let found = async || {
        Ok::<_, Problem>(
            visit.store().search(&asked.search()?, EXPORT_ROWS, Duration::MAX).await?.calls,
        )
    };
    let (kind, text) = match file.as_str() {
        "calls.csv" => ("text/csv; charset=utf-8", csv(&found().await?)),
        "calls.jsonl" => ("application/jsonl", json_lines(&found().await?)),
        _ => return Err(Problem::missing("An export is calls.csv or calls.jsonl.")),
    };
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, "attachment")], text))
}

impl Asked {
    fn search(&self) -> Result<Search> {
        let Self { q: words, identity, session, server, tool, verdict, period, before } =
            self.clone();
        if !matches!(&*verdict, "" | "allow" | "ask" | "deny") {
            return Err(Problem::invalid("A verdict is allow, ask or deny."));
        }
        let before = if before.is_empty() { Ok(Cursor::default()) } else { before.parse() };
        let filter = Filter {
            identity,
            session,
            server,
            tool,
            verdict,
            since: Period::named(&period).start(),
        };
        Ok(Search {
            filter,
            words,
            before: before.map_err(|_| Problem::invalid("This is no place in the log."))?,
        })
    }

    /// The address of `page` with the same filters, but for one that is changed.
    fn at(&self, page: &str, name: &str, value: &str) -> String {
        let Self { q, identity, session, server, tool, verdict, period, .. } = self;
        let mut parameters = vec![
            ("q", &**q),
            ("identity", identity),
            ("session", session),
            ("server", server),
            ("tool", tool),
            ("verdict", verdict),
            ("period", period),
        ];
        parameters.retain(|(other, _)| *other != name);
        parameters.push((name, value));
        address(page, &parameters)
    }

    /// The filters that have no field of their own in the form.
    fn chips(&self) -> Vec<(&'static str, &str)> {
        let chips = [("session", &*self.session), ("tool", &*self.tool)];
        chips.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}
