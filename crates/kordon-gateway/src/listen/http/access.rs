//! Who may come in: the token, and the guard against DNS rebinding.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::{self, AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, StatusCode};
use kordon_policy::Principal;
use kordon_store::{Token, TokenDigest};
use parking_lot::Mutex;

use super::body::{Response, empty, refusal};
use crate::gateway::Core;

/// A revoked token works for at most this long.
const RECHECK: Duration = Duration::from_millis(500);

const MAX_VERIFIED: usize = 16_384;

pub(super) type Holder = Token<Arc<Principal>>;

pub(super) struct Access {
    core: Arc<Core>,
    verified: Mutex<HashMap<TokenDigest, (Arc<Holder>, Instant)>>,
}

impl Access {
    pub(super) fn new(core: Arc<Core>) -> Self {
        Self { core, verified: Mutex::default() }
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

    pub(super) async fn authenticate(
        &self,
        headers: &HeaderMap,
    ) -> Result<Arc<Holder>, Box<Response>> {
        let credentials =
            headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, secret)) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(challenge(
                "Bearer",
                "A bearer token is needed; `kordon token create NAME` makes one",
            ));
        };
        let digest = TokenDigest::of(secret.trim());
        if let Some((token, checked)) = self.verified.lock().get(&digest)
            && checked.elapsed() < RECHECK
        {
            return Ok(token.clone());
        }
        let asked = Instant::now();
        let token = Box::pin(self.core.store.token(digest)).await.map_err(|error| {
            tracing::error!("cannot check a token: {error}");
            refusal(StatusCode::SERVICE_UNAVAILABLE, "Tokens cannot be checked at the moment")
        })?;
        let Some(token) = token else {
            self.verified.lock().remove(&digest);
            return Err(challenge(
                r#"Bearer error="invalid_token""#,
                "The token is unknown, expired or revoked",
            ));
        };
        let (token, mut verified) = (Arc::new(token), self.verified.lock());
        if verified.len() > MAX_VERIFIED {
            verified.clear();
        }
        verified.insert(digest, (Arc::clone(&token), asked));
        Ok(token)
    }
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

fn challenge(value: &'static str, message: &str) -> Box<Response> {
    let mut response = refusal(StatusCode::UNAUTHORIZED, message);
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static(value));
    response.into()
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
