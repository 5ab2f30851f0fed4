//! Who is there. Only the console's own cookie counts: no bearer token is ever looked at.

mod local;
mod team;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use kordon_config::Config;
use kordon_config::console::Role;
use serde::{Deserialize, Serialize};

pub(crate) use self::local::link;
pub(crate) use self::team::Entrance;
use crate::problem::{Problem, Result};
use crate::visit::Visit;
use crate::{Console, ROOT};

const COOKIE_NAME: &str = "kordon-console";
/// A change of groups at the provider takes this long to count.
const TEAM_LIFETIME: Duration = Duration::from_secs(8 * 3600);
/// A local sign-in also ends with its process.
const LOCAL_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Person {
    /// The identity that their agents have too.
    pub name: String,
    /// Those that their provider names.
    pub groups: Vec<String>,
}

/// The ways in, which lie directly under `/console`.
pub(crate) fn routes(console: &Console) -> Router<Arc<Console>> {
    let signed_out =
        async |State(console): State<Arc<Console>>| (StatusCode::OK, console.sign_in_needed(None));
    let routes = if console.is_local { local::routes() } else { team::routes() };
    routes.route("/signed-out", get(signed_out))
}

pub(crate) fn way_out() -> Router {
    Router::new().route("/sign-out", post(sign_out))
}

/// Lets a request through to the pages with its [`Visit`].
pub(crate) async fn admit(
    State(console): State<Arc<Console>>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let Some((person, ticket)) = console.signed_in(request.headers()).await? else {
        return Err(console.sign_in_needed(request.method().is_safe().then(|| request.uri())));
    };
    let visit = Visit::new(console, person, ticket, request.uri())?;
    request.extensions_mut().insert(visit.clone());
    let mut response = next.run(request).await;
    let is_malformed = matches!(response.status().as_u16(), 400 | 413 | 415 | 422);
    let malformed = || Problem::invalid("Part of the address or form is missing, or not valid.");
    let problem = response.extensions_mut().remove::<Problem>();
    Ok(match problem.or_else(|| is_malformed.then(malformed)) {
        Some(problem) => {
            (problem.status, visit.page(problem.title(), &problem).await?).into_response()
        }
        None => response,
    })
}

async fn sign_out(visit: Visit) -> Result<impl IntoResponse> {
    let console = &visit.console;
    visit.store().take_ticket::<Person>(&console.realm("sign-in"), &visit.ticket).await?;
    let cookie = console.cookie(COOKIE_NAME, "", Duration::ZERO);
    Ok((AppendHeaders([(SET_COOKIE, cookie)]), Redirect::to(&format!("{ROOT}/signed-out"))))
}

impl Person {
    /// With those that the configuration puts them in.
    pub(crate) fn all_groups(&self, config: &Config) -> Vec<String> {
        [self.groups.clone(), config.groups_of(&self.name)].concat()
    }
}

impl Console {
    pub(crate) fn sign_in_needed(&self, page: Option<&Uri>) -> Problem {
        if self.is_local { local::link_needed() } else { team::sign_in_needed(page) }
    }

    pub(crate) async fn holder_of(&self, ticket: &str) -> kordon_store::Result<Option<Person>> {
        self.gateway.store().ticket(&self.realm("sign-in"), ticket).await
    }

    pub(crate) fn role_of(&self, config: &Config, person: &Person) -> Result<Role> {
        let groups = person.all_groups(config);
        let role = if self.is_local { Some(Role::Admin) } else { config.console.role_of(&groups) };
        role.ok_or_else(|| {
            Problem::forbidden(format!(
                "You are `{}`, and none of your groups ({}) is among `console.viewers`, \
                 `console.approvers` or `console.admins`.",
                person.name,
                if groups.is_empty() { "you have none".into() } else { groups.join(", ") }
            ))
        })
    }

    /// Signs `person` in, and leads them to a page.
    async fn welcome(&self, person: &Person, page: &str) -> Result<Response> {
        let lifetime = if self.is_local { LOCAL_LIFETIME } else { TEAM_LIFETIME };
        let ticket =
            self.gateway.store().issue_ticket(&self.realm("sign-in"), person, lifetime).await?;
        let cookie = self.cookie(COOKIE_NAME, &ticket, lifetime);
        Ok((AppendHeaders([(SET_COOKIE, cookie)]), Redirect::to(&format!("{}/{page}", self.base)))
            .into_response())
    }

    async fn signed_in(&self, headers: &HeaderMap) -> Result<Option<(Person, String)>> {
        let Some(ticket) = cookie_in(headers, COOKIE_NAME) else { return Ok(None) };
        Ok(self.holder_of(ticket).await?.map(|person| (person, ticket.into())))
    }

    /// A ticket of one local console is worth nothing in another, or in a team's.
    fn realm(&self, purpose: &str) -> String {
        format!("{purpose} {}", self.base)
    }

    fn cookie(&self, name: &str, value: &str, lifetime: Duration) -> String {
        let is_secure = !self.is_local
            && self.gateway.config().serve.url.is_some_and(|url| url.scheme() == "https");
        let (base, seconds, secure) =
            (&self.base, lifetime.as_secs(), if is_secure { "; Secure" } else { "" });
        format!("{name}={value}; Path={base}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }
}

/// The first of that name, which is the one with the longest path.
fn cookie_in<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // Another program's cookie on this host need not be ASCII.
    let cookies =
        headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    cookies
        .filter_map(|cookie| str::from_utf8(cookie).ok())
        .find_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
}
