//! The authorization code flow with PKCE.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::{Deserialize, Serialize};
use url::{Url, form_urlencoded};

use crate::client::Tokens;
use crate::metadata::Metadata;
use crate::web::Web;
use crate::{Client, Error, Result, Secret};

/// A visit to the authorization endpoint. It must stay out of the browser's sight, be given to only
/// the browser that began it, and be used once.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    /// Where to send the browser.
    pub url: Url,
    /// Comes back in the callback's query.
    pub state: String,
    redirect: Url,
    verifier: Secret,
}

/// 256 random bits, safe in a URL or a cookie.
pub fn unguessable() -> Result<String> {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Error::Unreachable("no randomness".into()))?;
    Ok(BASE64.encode(bytes))
}

/// The value of a parameter that a query or a form holds exactly once.
pub fn parameter(query: &str, name: &str) -> Option<String> {
    let mut found = form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key == name);
    found.next().filter(|_| found.next().is_none()).map(|(_, value)| value.into())
}

impl Attempt {
    /// Leaves out those of `extra` that are empty.
    pub(crate) fn begin(
        web: &Web,
        server: &Metadata,
        client: &Client,
        redirect: &Url,
        extra: &[(&str, &str)],
    ) -> Result<Self> {
        let mut url = server.endpoint(&server.authorization_endpoint, "page to sign in")?.clone();
        web.check(&url)?;
        let (state, verifier) = (unguessable()?, Secret(unguessable()?));
        url.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &client.id)
            .append_pair("redirect_uri", redirect.as_str())
            .append_pair("state", &state)
            .append_pair("code_challenge", &BASE64.encode(digest(&SHA256, verifier.0.as_bytes())))
            .append_pair("code_challenge_method", "S256")
            .extend_pairs(extra.iter().filter(|(_, value)| !value.is_empty()));
        Ok(Self { url, state, redirect: redirect.clone(), verifier })
    }

    /// Whether this callback is the answer to this attempt.
    pub fn is_answered_by(&self, query: &str) -> bool {
        let is_ours = |state: String| {
            verify_slices_are_equal(state.as_bytes(), self.state.as_bytes()).is_ok()
        };
        parameter(query, "state").is_some_and(is_ours)
    }

    pub(crate) async fn finish(
        &self,
        web: &Web,
        server: &Metadata,
        client: &Client,
        query: &str,
        resource: &str,
    ) -> Result<Tokens> {
        if !self.is_answered_by(query) {
            return Err(Error::invalid("the answer belongs to another sign-in"));
        }
        // RFC 9207. Not even an error is believed from another issuer.
        let must_name_issuer = server.authorization_response_iss_parameter_supported == Some(true)
            || form_urlencoded::parse(query.as_bytes()).any(|(key, _)| key == "iss");
        if must_name_issuer && parameter(query, "iss").as_ref() != Some(&server.issuer) {
            return Err(Error::invalid("the answer does not name the issuer that was asked"));
        }
        if let Some(code) = parameter(query, "error") {
            return Err(Error::refused(
                &code,
                &parameter(query, "error_description").unwrap_or_default(),
            ));
        }
        let code =
            parameter(query, "code").ok_or_else(|| Error::invalid("the answer holds no code"))?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", self.redirect.as_str()),
            ("code_verifier", &self.verifier.0),
            ("resource", resource),
        ];
        client.tokens(web, server, &form).await
    }
}
