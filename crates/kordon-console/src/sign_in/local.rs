//! Sign-in by a link that works once.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method};
use axum::response::Response;
use axum::routing::get;

use super::Person;
use crate::problem::{Problem, Result};
use crate::{Console, ROOT};

const LIFETIME: Duration = Duration::from_secs(300);

pub(super) fn routes() -> Router<Arc<Console>> {
    Router::new().route("/enter/{code}", get(enter))
}

pub(crate) async fn link(console: &Console, user: &str) -> kordon_store::Result<String> {
    let (store, person) = (console.gateway.store(), Person { name: user.into(), groups: vec![] });
    let code = store.issue_ticket(&console.realm("link"), &person, LIFETIME).await?;
    Ok(format!("{ROOT}/enter/{code}"))
}

pub(super) fn link_needed() -> Problem {
    Problem::signed_out(
        "Press Enter in the terminal where `kordon console` runs, for a new link. Each works once.",
    )
}

async fn enter(
    State(console): State<Arc<Console>>,
    method: Method,
    headers: HeaderMap,
    Path(code): Path<String>,
) -> Result<Response> {
    // A browser may fetch an address while it is being pasted, and then again.
    if method != Method::GET || headers.contains_key("sec-purpose") {
        return Err(link_needed());
    }
    let person = console.gateway.store().take_ticket(&console.realm("link"), &code).await?;
    console.welcome(&person.ok_or_else(link_needed)?, "").await
}
