//! What an authorization server says about itself: RFC 8414 and OpenID Connect Discovery.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::web::Web;
use crate::{Error, Result, clipped};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub issuer: String,
    pub authorization_endpoint: Option<Url>,
    pub token_endpoint: Option<Url>,
    pub registration_endpoint: Option<Url>,
    pub revocation_endpoint: Option<Url>,
    pub jwks_uri: Option<Url>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

impl Metadata {
    pub(crate) async fn discover(web: &Web, issuer: &Url) -> Result<Self> {
        let mut appended = issuer.clone();
        let path = issuer.path().trim_end_matches('/');
        appended.set_path(&format!("{path}/.well-known/openid-configuration"));
        let mut places = vec![
            well_known(issuer, "oauth-authorization-server"),
            well_known(issuer, "openid-configuration"),
            appended,
        ];
        places.dedup();
        let mut failure =
            Error::invalid(format!("{} publishes no OAuth metadata", clipped(issuer.as_str())));
        for place in places {
            match web.document::<Self>(&place).await? {
                Some(found) if is_same_issuer(&found.issuer, issuer) => return Ok(found),
                Some(found) => {
                    let (ours, theirs) = (clipped(issuer.as_str()), clipped(&found.issuer));
                    failure = Error::invalid(format!("the issuer {ours} calls itself {theirs:?}"));
                }
                None => {}
            }
        }
        Err(failure)
    }

    pub(crate) fn endpoint<'a>(&self, url: &'a Option<Url>, what: &str) -> Result<&'a Url> {
        url.as_ref()
            .ok_or_else(|| Error::invalid(format!("{:?} has no {what}", clipped(&self.issuer))))
    }
}

pub(crate) fn has(list: &Option<Vec<String>>, wanted: &str) -> bool {
    list.iter().flatten().any(|item| item == wanted)
}

/// A final slash makes no difference to where the metadata is, and lists of issuers often add one.
pub(crate) fn is_same_issuer(written: &str, issuer: &Url) -> bool {
    written.trim_end_matches('/') == issuer.as_str().trim_end_matches('/')
}

/// The well-known name goes between the host and the path.
pub(crate) fn well_known(url: &Url, name: &str) -> Url {
    let mut place = url.clone();
    place.set_path(&format!("/.well-known/{name}{}", url.path().trim_end_matches('/')));
    place.set_query(None);
    place.set_fragment(None);
    place
}
