//! Who may come in: the token, and the guard against DNS rebinding.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::{self, AUTHORIZATION, HOST, ORIGIN};
use http::{HeaderMap, HeaderValue, StatusCode};
use jiff::Timestamp;
use kordon_oauth::{Person, Providers};
use kordon_policy::Principal;
use kordon_store::{Token, TokenDigest};
use parking_lot::Mutex;

use super::body::{Response, empty, refusal};
use super::oauth::{Fault, challenge, suffix};
use crate::gateway::Core;

/// A revoked token works for at most this long.
const RECHECK: Duration = Duration::from_millis(500);

const MAX_VERIFIED: usize = 16_384;

pub(super) type Holder = Token<Arc<Principal>>;

pub(super) struct Access {
    core: Arc<Core>,
    pub providers: Providers,
    verified: Mutex<HashMap<TokenDigest, Verified>>,
}

struct Verified {
    token: Arc<Holder>,
    /// The one server that it is meant for.
    only: Option<String>,
    until: Instant,
}

impl Access {
    pub(super) fn new(core: Arc<Core>) -> Self {
        Self { core, providers: Providers::default(), verified: Mutex::default() }
    }

    /// Returns the origin of the page that made the request, if a page did.
    pub(super) fn check_origin(
        &self,
        headers: &HeaderMap,
    ) -> Result<Option<HeaderValue>, &'static str> {
        let settings = self.core.settings();
        let serve = &settings.config.serve;
        let is_ours = |host: &str| {
            is_loopback(host)
                || serve
                    .url
                    .as_ref()
                    .and_then(|url| url.host_str())
                    .is_some_and(|ours| host_of(ours).eq_ignore_ascii_case(host))
                || serve.hosts.iter().any(|known| host_of(known).eq_ignore_ascii_case(host))
        };
        // An attacker can point a name at this machine, but not an address.
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).map(host_of);
        if !host.is_some_and(|host| is_ours(host) || host.parse::<IpAddr>().is_ok()) {
            return Err("This Host is not allowed; list it under serve.hosts");
        }
        let Some(origin) = headers.get(ORIGIN) else { return Ok(None) };
        let is_allowed = |origin: &str| {
            serve
                .origins
                .iter()
                .any(|known| known.trim_end_matches('/').eq_ignore_ascii_case(origin))
                || origin
                    .split_once("://")
                    .is_some_and(|(_, authority)| is_ours(host_of(authority)))
        };
        if origin.to_str().is_ok_and(is_allowed) {
            Ok(Some(origin.clone()))
        } else {
            Err("This Origin is not allowed; list it under serve.origins")
        }
    }

    /// `server` is the one that the path names.
    pub(super) async fn authenticate(
        &self,
        headers: &HeaderMap,
        server: Option<&str>,
    ) -> Result<Arc<Holder>, Box<Response>> {
        let secret =
            bearer(headers).ok_or_else(|| challenge(&self.core, server, Fault::NoToken))?;
        self.holder_of(secret, server).await
    }

    pub(super) async fn holder_of(
        &self,
        secret: &str,
        server: Option<&str>,
    ) -> Result<Arc<Holder>, Box<Response>> {
        let (digest, asked) = (TokenDigest::of(secret), Instant::now());
        if let Some(Verified { token, only, until }) = self.verified.lock().get(&digest)
            && asked < *until
            && (only.is_none() || only.as_deref() == server)
        {
            return Ok(token.clone());
        }
        let (token, only) = match is_jwt(secret) {
            true => Box::pin(self.verify(secret, server)).await?,
            false => (Box::pin(self.look_up(digest, server)).await?, None),
        };
        let left = token.expires.map(|expires| expires.duration_since(Timestamp::now()));
        let until =
            asked + left.map_or(RECHECK, |left| RECHECK.min(left.try_into().unwrap_or_default()));
        let (token, mut verified) = (Arc::new(token), self.verified.lock());
        if verified.len() > MAX_VERIFIED {
            verified.clear();
        }
        verified.insert(digest, Verified { token: token.clone(), only, until });
        Ok(token)
    }

    async fn look_up(
        &self,
        digest: TokenDigest,
        server: Option<&str>,
    ) -> Result<Holder, Box<Response>> {
        let fault = Fault::Invalid("the token is unknown, expired or revoked");
        let token = self.core.store.token(digest).await.map_err(|error| unchecked(&error))?;
        token.ok_or_else(|| challenge(&self.core, server, fault))
    }

    /// Also returns the server, if the token is meant for that one alone.
    async fn verify(
        &self,
        jwt: &str,
        server: Option<&str>,
    ) -> Result<(Holder, Option<String>), Box<Response>> {
        let config = &self.core.settings().config;
        let (mut verdict, mut only) = (self.providers.verify(config, jwt, "").await, None);
        if let (Err(kordon_oauth::Error::OtherAudience(_)), Some(server)) = (&verdict, server) {
            verdict = self.providers.verify(config, jwt, &suffix(Some(server))).await;
            only = Some(server.into());
        }
        let Person { provider, identity, groups, scopes, client, agent, expires } = verdict
            .map_err(|error| match error {
                kordon_oauth::Error::Unreachable(_) => unchecked(&error),
                error => challenge(&self.core, server, Fault::Invalid(&error.to_string())),
            })?;
        let needed = config.providers.get(&provider).map_or([].as_slice(), |it| &it.scopes);
        if !needed.iter().all(|scope| scopes.contains(&scope.0)) {
            return Err(challenge(&self.core, server, Fault::LacksScope(needed)));
        }
        let (name, root) = (identity.clone(), identity.clone());
        let holder = Arc::new(Principal { identity, client, groups, scopes, agent, task: None });
        Ok((Token { name, root, holder, created: Timestamp::now(), expires: Some(expires) }, only))
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) =
        str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// Kordon's own tokens have no dot.
pub(super) fn is_jwt(secret: &str) -> bool {
    secret.contains('.')
}

pub(super) fn preflight(request: &HeaderMap) -> Response {
    let mut response = empty(StatusCode::NO_CONTENT);
    let headers = response.headers_mut();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    if let Some(wanted) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    response
}

pub(super) fn allow_page(origin: HeaderValue, headers: &mut HeaderMap) {
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    let exposed = HeaderValue::from_static("mcp-session-id, www-authenticate");
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
}

fn unchecked(cause: &dyn std::fmt::Display) -> Box<Response> {
    tracing::error!("cannot check a token: {cause}");
    refusal(StatusCode::SERVICE_UNAVAILABLE, "Tokens cannot be checked at the moment").into()
}

/// The host of `host[:port]`, without the brackets of an IPv6 address.
fn host_of(authority: &str) -> &str {
    let is_port = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| is_port(port))
        .map_or(authority, |(host, _)| host);
    host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host)
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
