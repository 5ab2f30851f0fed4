//! The pages on which each user connects their own account at a server.
//!
//! The link that an agent is given names nobody, since whoever opened it would hand their account
//! to the one that it named. The browser first proves who is there, and a cookie then ties the
//! login to that browser. Any replica can take any step.

use std::time::Duration;

use askama::Template;
use http::header::{self, COOKIE, LOCATION, ORIGIN, SET_COOKIE};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::Incoming;
use jiff::Timestamp;
use kordon_config::oauth::Provider;
use kordon_oauth::{Attempt, Client, SignIn, client_document, parameter, unguessable};
use kordon_store::credentials::Name;
use url::Url;

use super::body::{Response, empty, json_text};
use super::{Endpoint, READ_LIMIT, decode_segment, encode_segment};
use crate::accounts::{AccountError, PendingLogin};

const LIFETIME: Duration = Duration::from_secs(600);
const MAX_FORM_BYTES: usize = 16 << 10;
const SIGNED_IN: &str = "/oauth/signed-in";

type Result<T> = std::result::Result<T, AccountError>;

#[derive(Template)]
#[template(path = "connect.html")]
struct Page<'a> {
    title: &'a str,
    text: &'a str,
    /// Set on the page that asks who is there.
    providers: Option<Vec<&'a str>>,
}

struct Visit<'a> {
    endpoint: &'a Endpoint,
    head: &'a Parts,
    base: String,
}

/// The path of one of a server's pages.
pub(crate) fn page(kind: &str, server: &str) -> String {
    format!("/oauth/{kind}/{}", encode_segment(server))
}

impl Endpoint {
    /// `None` if the path is none of these pages.
    pub(super) async fn connect(&self, head: &Parts, body: Incoming) -> Option<Response> {
        let visit = Visit { endpoint: self, head, base: self.gateway.core.base_url()? };
        let path = head.uri.path();
        let (kind, server) = path.strip_prefix("/oauth/")?.split_once('/').unwrap_or_default();
        let server = &decode_segment(server);
        let outcome = match (&head.method, kind) {
            (&Method::GET, "connect") => Ok(visit.ask_who(server)),
            (&Method::POST, "connect") => visit.identify(server, body).await,
            (&Method::GET, _) if path == SIGNED_IN => visit.finish_sign_in().await,
            (&Method::GET, "callback") => visit.finish_login(server).await,
            (&Method::GET, "client") => visit.describe_client(server),
            _ => return None,
        };
        let mut response = outcome.unwrap_or_else(|error| {
            let status = match error {
                AccountError::Store(_)
                | AccountError::OAuth(kordon_oauth::Error::Unreachable(_)) => {
                    StatusCode::SERVICE_UNAVAILABLE
                }
                _ => StatusCode::BAD_REQUEST,
            };
            let text = &format!("The cause: {error}.");
            Page { title: "Not connected", text, providers: None }.show(status)
        });
        let policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
        for (name, value) in [
            (header::CONTENT_SECURITY_POLICY, policy),
            (header::REFERRER_POLICY, "same-origin"),
            (header::CACHE_CONTROL, "no-store"),
        ] {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        Some(response)
    }
}

impl Visit<'_> {
    fn ask_who(&self, server: &str) -> Response {
        let settings = self.endpoint.gateway.core.settings();
        let providers = settings.config.providers.iter().filter(|(_, it)| it.client_id.is_some());
        Page {
            title: "Connect your account",
            text: &format!("Say who you are, and then log in at {server:?}. Only your own agents will use that account."),
            providers: Some(providers.map(|(name, _)| name.as_str()).collect()),
        }
        .show(StatusCode::OK)
    }

    async fn identify(&self, server: &str, body: Incoming) -> Result<Response> {
        // Another site could send its own token, and so come by the visitor's account.
        let origin = self.url("")?.origin().ascii_serialization();
        if self.head.headers.get(ORIGIN).is_none_or(|theirs| *theirs != origin) {
            return Err(unfit(format!("the form was not sent from {origin}")));
        }
        let read = tokio::time::timeout(READ_LIMIT, Limited::new(body, MAX_FORM_BYTES).collect());
        let form = read.await.ok().and_then(|form| Some(form.ok()?.to_bytes())).unwrap_or_default();
        let form = String::from_utf8_lossy(&form);
        if let Some(provider) = parameter(&form, "provider") {
            return self.begin_sign_in(server, &provider).await;
        }
        let token = parameter(&form, "token").unwrap_or_default();
        let holder = self.endpoint.access.holder_of(token.trim(), Some(server)).await.ok();
        let holder = holder.filter(|token| token.holder.task.is_none());
        let holder = holder.ok_or_else(|| unfit("that token is not valid, or is a task's"))?;
        self.begin_login(&holder.holder.identity, server).await
    }

    /// Anyone can get this far, so it is the browser that keeps the state.
    async fn begin_sign_in(&self, server: &str, name: &str) -> Result<Response> {
        let (provider, client) = self.provider(name).await?;
        let providers = &self.endpoint.access.providers;
        let sign_in =
            providers.begin_sign_in(name, &provider, &client, &self.url(SIGNED_IN)?).await?;
        let state = (server, &sign_in, Timestamp::now());
        let sealed = self.store().seal_credential(&self.name(&["sign-in"]), &state)?;
        self.send_to(&sign_in.attempt, &sealed)
    }

    async fn finish_sign_in(&self) -> Result<Response> {
        let (server, sign_in, _) = self
            .store()
            .open_credential::<(String, SignIn, Timestamp)>(
                &self.name(&["sign-in"]),
                self.cookie()?,
            )
            .filter(|(.., began)| Timestamp::now().duration_since(*began).unsigned_abs() < LIFETIME)
            .ok_or_else(stale)?;
        let (provider, client) = self.provider(&sign_in.provider).await?;
        let providers = &self.endpoint.access.providers;
        let person = providers.finish_sign_in(sign_in, &provider, &client, self.query()).await?;
        self.begin_login(&person.identity, &server).await
    }

    /// Each server has a callback of its own, so that none can be handed another's code.
    async fn begin_login(&self, identity: &str, server: &str) -> Result<Response> {
        let account = self.endpoint.gateway.account(identity, server)?;
        if account.is_unattended() {
            return Err(unfit(format!("{server} uses client credentials, and needs no login")));
        }
        let callback = self.url(&page("callback", server))?;
        let document = self.url(&page("client", server))?;
        let document = Some(&document).filter(|document| document.scheme() == "https");
        let (login, browser) = (account.begin_login(&callback, document).await?, unguessable()?);
        let name = self.name(&["login", server, &browser]);
        self.store().keep_credential(&name, &(identity, &login), Some(LIFETIME)).await?;
        self.send_to(&login.attempt, &browser)
    }

    async fn finish_login(&self, server: &str) -> Result<Response> {
        let name = self.name(&["login", server, self.cookie()?]);
        let (identity, login): (String, PendingLogin) =
            self.store().take_credential(&name).await?.ok_or_else(stale)?;
        self.endpoint.gateway.account(&identity, server)?.finish_login(login, self.query()).await?;
        let text =
            &format!("The agents of {identity} can now use {server}. You can close this page.");
        Ok(Page { title: "Connected", text, providers: None }.show(StatusCode::OK))
    }

    fn describe_client(&self, server: &str) -> Result<Response> {
        let mut document = client_document(&self.url(&page("callback", server))?);
        let id = self.url(&page("client", server))?;
        document.insert("client_id".into(), id.as_str().into());
        Ok(json_text(StatusCode::OK, serde_json::Value::from(document).to_string().into()))
    }

    async fn provider(&self, name: &str) -> Result<(Provider, Client)> {
        let provider = self.endpoint.gateway.core.settings().config.providers.get(name).cloned();
        let missing = || unfit("that provider has no `client_id` for signing in");
        let provider = provider.ok_or_else(missing)?;
        let client = Client::at(&provider).await?.ok_or_else(missing)?;
        Ok((provider, client))
    }

    fn send_to(&self, attempt: &Attempt, cookie: &str) -> Result<Response> {
        let (name, seconds) = (self.cookie_name(&attempt.state), LIFETIME.as_secs());
        let secure = if self.is_secure() { "; Secure" } else { "" };
        let cookie =
            format!("{name}={cookie}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        let mut response = empty(StatusCode::SEE_OTHER);
        for (name, value) in [(LOCATION, attempt.url.as_str()), (SET_COOKIE, &cookie)] {
            response.headers_mut().insert(name, value.parse().map_err(unfit)?);
        }
        Ok(response)
    }

    /// The one that was set for this callback's `state`.
    fn cookie(&self) -> Result<&str> {
        let name = self.cookie_name(&parameter(self.query(), "state").unwrap_or_default());
        let lines = self.head.headers.get_all(COOKIE).iter();
        let cookies = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        let mut cookies = cookies.filter_map(|cookie| str::from_utf8(cookie).ok());
        cookies.find_map(|it| it.trim().strip_prefix(&name)?.strip_prefix('=')).ok_or_else(stale)
    }

    /// With the prefix, no neighbouring host can plant it.
    fn cookie_name(&self, state: &str) -> String {
        format!("{}kordon-{state}", if self.is_secure() { "__Host-" } else { "" })
    }

    fn is_secure(&self) -> bool {
        self.base.starts_with("https:")
    }

    fn query(&self) -> &str {
        self.head.uri.query().unwrap_or_default()
    }

    fn url(&self, path: &str) -> Result<Url> {
        format!("{}{path}", self.base).parse().map_err(unfit)
    }

    fn store(&self) -> &kordon_store::Store {
        self.endpoint.gateway.store()
    }

    fn name(&self, parts: &[&str]) -> Name {
        self.store().credential_name(&[&["browser"], parts].concat())
    }
}

impl Page<'_> {
    fn show(&self, status: StatusCode) -> Response {
        let html = Full::from(self.render().unwrap_or_default());
        let mut response = empty(status).map(|_| Either::Left(html));
        let kind = HeaderValue::from_static("text/html; charset=utf-8");
        response.headers_mut().insert(header::CONTENT_TYPE, kind);
        response
    }
}

fn unfit(cause: impl ToString) -> AccountError {
    AccountError::Unfit(cause.to_string())
}

fn stale() -> AccountError {
    unfit("this login is over, or was begun in another browser; open your link again")
}
