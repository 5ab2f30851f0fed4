//! Sign-in with OpenID Connect. No replica remembers a sign-in that is under way, so any can finish it.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, RawQuery, State};
use axum::http::header::SET_COOKIE;
use axum::http::uri::PathAndQuery;
use axum::http::{HeaderMap, Uri};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::get;
use kordon_config::Config;
use kordon_config::oauth::Provider;
use kordon_oauth::{Client, SignIn};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Person, cookie_in};
use crate::problem::{Problem, Result};
use crate::text::address;
use crate::{Console, ROOT};

const COOKIE_NAME: &str = "kordon-sign-in";
const LIFETIME: Duration = Duration::from_secs(600);
/// A cookie holds 4 KiB.
const MAX_PAGE: usize = 1000;

/// Where people open the console, and who vouches for them.
pub(crate) struct Entrance<'a> {
    pub url: &'a Url,
    name: &'a str,
    provider: &'a Provider,
}

#[derive(Deserialize)]
struct Wish {
    #[serde(default)]
    page: String,
}

/// What the browser carries to the provider and back, sealed.
#[derive(Serialize, Deserialize)]
struct Journey {
    sign_in: SignIn,
    page: String,
}

pub(super) fn routes() -> Router<Arc<Console>> {
    Router::new().route("/sign-in", get(begin)).route("/callback", get(finish))
}

/// `page` is where the person was going.
pub(super) fn sign_in_needed(page: Option<&Uri>) -> Problem {
    let page = page.and_then(Uri::path_and_query).map_or("", PathAndQuery::as_str);
    let start = address(&format!("{ROOT}/sign-in"), &[("page", page.trim_start_matches('/'))]);
    Problem::signed_out("Sign in with your organisation's account.").leading_to(start, "Sign in")
}

async fn begin(State(console): State<Arc<Console>>, Query(wish): Query<Wish>) -> Result<Response> {
    let config = console.gateway.config();
    let entrance = Entrance::of(&config)?;
    let callback = entrance.url.join(&format!("{ROOT}/callback")).map_err(Problem::invalid)?;
    let client = entrance.client().await?;
    let sign_in =
        console.providers.begin_sign_in(entrance.name, entrance.provider, &client, &callback);
    let sign_in = sign_in.await?;
    let onward = Redirect::to(sign_in.attempt.url.as_str());
    let page = Some(wish.page).filter(|page| page.len() <= MAX_PAGE && is_page(page));
    let journey = Journey { sign_in, page: page.unwrap_or_default() };
    let sealed = console.gateway.store().seal_ticket(COOKIE_NAME, &journey, LIFETIME)?;
    let cookie = console.cookie(COOKIE_NAME, &sealed, LIFETIME);
    Ok((AppendHeaders([(SET_COOKIE, cookie)]), onward).into_response())
}

async fn finish(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> impl IntoResponse {
    let welcome = async {
        let config = console.gateway.config();
        let entrance = Entrance::of(&config)?;
        let journey = cookie_in(&headers, COOKIE_NAME)
            .and_then(|sealed| console.gateway.store().unseal_ticket(COOKIE_NAME, sealed))
            .filter(|journey: &Journey| journey.sign_in.provider == entrance.name);
        let Journey { sign_in, page } = journey.ok_or_else(|| {
            Problem::signed_out("This sign-in took too long, or was begun in another browser.")
        })?;
        let (client, query) = (entrance.client().await?, query.unwrap_or_default());
        let person = console.providers.finish_sign_in(sign_in, entrance.provider, &client, &query);
        let kordon_oauth::Person { identity: name, groups, .. } = person.await?;
        let person = Person { name, groups };
        console.role_of(&config, &person)?;
        console.welcome(&person, &page).await
    };
    let again = |problem: Problem| problem.leading_to(format!("{ROOT}/sign-in"), "Sign in again");
    let spent = console.cookie(COOKIE_NAME, "", Duration::ZERO);
    (AppendHeaders([(SET_COOKIE, spent)]), welcome.await.map_err(again))
}

/// Whether the address stays under the console's base.
fn is_page(page: &str) -> bool {
    let path = page.split('?').next().unwrap_or_default();
    path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-".contains(&byte))
        && page.bytes().all(|byte| byte.is_ascii_graphic())
}

impl<'a> Entrance<'a> {
    pub(crate) fn of(config: &'a Config) -> Result<Self> {
        let lacking =
            |what: &str| Problem::missing(format!("This gateway has no console. It needs {what}."));
        let url = config.serve.url.as_ref().ok_or_else(|| lacking("`serve.url`"))?;
        let mut providers = config.providers.iter().filter(|(name, provider)| {
            provider.client_id.is_some()
                && config.console.provider.as_ref().is_none_or(|chosen| chosen == *name)
        });
        match (providers.next(), providers.next()) {
            (Some((name, provider)), None) => Ok(Self { url, name, provider }),
            (None, _) => Err(lacking("a provider with a `client_id`")),
            _ => Err(lacking("`console.provider`, to choose among the providers")),
        }
    }

    async fn client(&self) -> Result<Client> {
        let client = Client::at(self.provider).await.map_err(Problem::unexpected)?;
        client.ok_or_else(|| Problem::missing("The provider has no `client_id`."))
    }
}
