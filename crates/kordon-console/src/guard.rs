//! Keeps other sites out: no rebinding, no forged request, no framing, nothing loaded from elsewhere.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::Url;

use crate::Console;
use crate::problem::Problem;
use crate::sign_in::Entrance;

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // With no referrer at all, a form would send `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) async fn protect(
    State(console): State<Arc<Console>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match check(&console, request.headers(), request.method().is_safe()) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check(console: &Console, headers: &HeaderMap, only_reads: bool) -> Result<(), Problem> {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    let asked = host.and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let own = if console.is_local {
        let own = asked.filter(kordon_web::is_loopback);
        own.ok_or_else(|| Problem::forbidden("The console answers only under a loopback address."))?
    } else {
        let config = console.gateway.config();
        let own = Entrance::of(&config)?.url.clone();
        // A proxy in front may use one of the other names.
        let is_known = |name: &str| {
            own.host_str() == Some(name)
                || config.serve.hosts.iter().any(|it| it.eq_ignore_ascii_case(name))
        };
        if !asked.as_ref().and_then(Url::host_str).is_some_and(is_known) {
            return Err(Problem::forbidden(format!(
                "The console answers only at {}.",
                own.origin().ascii_serialization()
            )));
        }
        own
    };
    // The port counts too, so a page from another port of this host is a stranger.
    match headers.get(ORIGIN) {
        Some(origin) if *origin == own.origin().ascii_serialization() => Ok(()),
        None if only_reads => Ok(()),
        _ => Err(Problem::forbidden("This request did not come from the console's own pages.")),
    }
}
