//! What a protected resource tells its callers: RFC 9728 and the challenges of RFC 6750.

use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, StatusCode};
use kordon_config::oauth::Scope;
use serde_json::json;

use super::body::{Response, json_text, refusal};
use super::encode_segment;
use crate::gateway::Core;

pub(super) const METADATA: &str = "/.well-known/oauth-protected-resource";

/// Why a caller is turned away.
#[derive(Debug, Clone, Copy)]
pub(super) enum Fault<'a> {
    NoToken,
    Invalid(&'a str),
    /// With all that its provider's tokens need.
    LacksScope(&'a [Scope]),
}

/// What follows `/mcp` in the address of one server, or of all.
pub(super) fn suffix(server: Option<&str>) -> String {
    server.map(|server| format!("/{}", encode_segment(server))).unwrap_or_default()
}

/// `None` without providers.
pub(super) fn metadata(core: &Core, server: Option<&str>) -> Option<Response> {
    let settings = core.settings();
    let providers = &settings.config.providers;
    providers.first()?;
    let mut issuers: Vec<_> = providers.values().map(|provider| provider.issuer.as_str()).collect();
    issuers.dedup();
    let mut document = json!({
        "resource": format!("{}/mcp{}", core.base_url()?, suffix(server)),
        "resource_name": "Kordon",
        "authorization_servers": issuers,
        "bearer_methods_supported": ["header"],
    });
    // Clients take the first issuer.
    if let (_, provider) = providers.first()?
        && !provider.scopes.is_empty()
    {
        document.as_object_mut()?.insert("scopes_supported".into(), words(&provider.scopes).into());
    }
    Some(json_text(StatusCode::OK, document.to_string().into()))
}

pub(super) fn challenge(core: &Core, server: Option<&str>, fault: Fault<'_>) -> Box<Response> {
    let settings = core.settings();
    let provider = settings.config.providers.first().map(|(_, provider)| provider);
    let usual = provider.map_or([].as_slice(), |provider| &provider.scopes);
    let (status, error, scopes, message) = match fault {
        Fault::NoToken if provider.is_none() => (
            StatusCode::UNAUTHORIZED,
            "",
            usual,
            "A bearer token is needed; `kordon token create NAME` makes one".into(),
        ),
        Fault::NoToken => (StatusCode::UNAUTHORIZED, "", usual, "Sign in to get a token".into()),
        Fault::Invalid(cause) => {
            (StatusCode::UNAUTHORIZED, "invalid_token", usual, format!("Refused: {cause}"))
        }
        Fault::LacksScope(scopes) => (
            StatusCode::FORBIDDEN,
            "insufficient_scope",
            scopes,
            format!("The token needs the scopes: {}", words(scopes).join(" ")),
        ),
    };
    let place = provider.and(core.base_url());
    let place = place.map(|base| format!("{base}{METADATA}/mcp{}", suffix(server)));
    let parameters = [
        ("error", error),
        ("scope", &words(scopes).join(" ")),
        ("resource_metadata", &place.unwrap_or_default()),
    ];
    let parameters = parameters.iter().filter(|(_, value)| !value.is_empty());
    let parameters: Vec<_> =
        parameters.map(|(name, value)| format!(r#"{name}="{value}""#)).collect();
    let mut response = refusal(status, &message);
    let value = HeaderValue::try_from(format!("Bearer {}", parameters.join(", ")).trim_end());
    response.headers_mut().extend(value.ok().map(|value| (WWW_AUTHENTICATE, value)));
    response.into()
}

fn words(scopes: &[Scope]) -> Vec<&str> {
    scopes.iter().map(|scope| &*scope.0).collect()
}
