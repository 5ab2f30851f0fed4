//! The authorization server that guards an MCP server, and what it grants.

use std::collections::HashSet;

use http::Request;
use http::header::CONTENT_TYPE;
use jiff::{SignedDuration, Timestamp};
use kordon_config::oauth::Login;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::client::Tokens;
use crate::metadata::{Metadata, has, is_same_issuer, well_known};
use crate::web::{Web, failed};
use crate::{Attempt, Challenge, Client, Error, Proof, Result, Secret, clipped, reveal};

const OFFLINE: &str = "offline_access";
/// A token is renewed in the last tenth of its life, but no earlier than this.
const EARLIEST_RENEWAL: SignedDuration = SignedDuration::from_secs(30);

/// An MCP server as it is configured.
#[derive(Clone)]
pub struct Site {
    pub url: Url,
    pub login: Login,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Authority {
    server: Metadata,
    /// RFC 8707, exactly as the server publishes it.
    resource: String,
    /// What to ask for.
    pub scopes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grant {
    pub authority: Authority,
    /// A configured client's secret stays in the configuration.
    registered: Option<Client>,
    pub access_token: Secret,
    refresh_token: Option<Secret>,
    /// When the access token should be replaced.
    pub due: Option<Timestamp>,
}

/// RFC 9728.
#[derive(Deserialize)]
struct Protected {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

impl Site {
    /// What the server asks of a caller with no token. No method is called that could do anything.
    pub async fn challenge(&self) -> Result<Challenge> {
        let request = Request::builder().method("POST").header(CONTENT_TYPE, "application/json");
        let probe = r#"{"jsonrpc":"2.0","id":0,"method":"server/discover"}"#;
        Ok(Challenge::of(self.web().send(&self.url, request, Some(probe.into())).await?.headers()))
    }

    pub async fn authority(&self, challenge: &Challenge) -> Result<Authority> {
        let (web, protected) = (self.web(), self.protected(challenge).await?);
        if !covers(&protected.resource, &self.url) {
            let other = clipped(&protected.resource);
            return Err(Error::invalid(format!("it wants a token for another server, {other:?}")));
        }
        let mut issuers = protected.authorization_servers.iter();
        let issuer = match &self.login.issuer {
            Some(ours) => issuers.any(|it| is_same_issuer(it, &ours.0)).then(|| ours.0.clone()),
            None => issuers.find_map(|issuer| issuer.parse().ok()),
        };
        let issuer = issuer.ok_or_else(|| {
            Error::invalid("it names no authorization server, or not the one in `oauth.issuer`")
        })?;
        let scopes = match &self.login.scopes {
            Some(scopes) => scopes.iter().map(|scope| scope.0.clone()).collect(),
            None if challenge.scopes.is_empty() => protected.scopes_supported.unwrap_or_default(),
            None => challenge.scopes.clone(),
        };
        Ok(Authority {
            server: Metadata::discover(&web, &issuer).await?,
            resource: protected.resource,
            scopes,
        })
    }

    async fn protected(&self, challenge: &Challenge) -> Result<Protected> {
        let mut root = self.url.clone();
        root.set_path("");
        root.set_query(None);
        let known = [&self.url, &root].map(|url| well_known(url, "oauth-protected-resource"));
        for place in challenge.resource_metadata.iter().chain(&known) {
            if let Some(found) = self.web().document(place).await? {
                return Ok(found);
            }
        }
        // Before 2025-06-18, a server was its own issuer.
        let issuer = self.login.issuer.as_ref().map_or(&root, |issuer| &issuer.0);
        let resource = self.url[..url::Position::AfterPath].into();
        Ok(Protected {
            resource,
            authorization_servers: vec![issuer.to_string()],
            scopes_supported: None,
        })
    }

    async fn client(&self) -> Result<Option<Client>> {
        let Some(id) = &self.login.client_id else { return Ok(None) };
        let proof = match (&self.login.client_secret, &self.login.private_key) {
            (Some(secret), _) => Some(Proof::Secret(reveal(secret).await?)),
            (_, Some(key)) => Some(Proof::Key(reveal(key).await?)),
            _ => None,
        };
        Ok(Some(Client::new(
            id.resolve().map_err(|error| Error::invalid(error.to_string()))?,
            proof,
        )))
    }

    async fn client_or(&self, registered: Option<&Client>) -> Result<Client> {
        match registered {
            Some(client) => Ok(client.clone()),
            None => self
                .client()
                .await?
                .ok_or_else(|| Error::refused("invalid_client", "`oauth.client_id` is gone")),
        }
    }

    fn web(&self) -> Web {
        let issuer = self.login.issuer.iter().map(|issuer| issuer.0.clone());
        Web::new(issuer.chain([self.url.clone()]), &self.login.hosts)
    }
}

impl Authority {
    pub fn issuer(&self) -> &str {
        &self.server.issuer
    }

    pub fn widen(&mut self, scopes: impl IntoIterator<Item = String>) {
        let mut known: HashSet<_> = self.scopes.iter().cloned().collect();
        self.scopes.extend(scopes.into_iter().filter(|scope| known.insert(scope.clone())));
    }

    /// Also returns the client, unless that is the configured one. `document` is a client metadata
    /// document to fall back on, where there is no other way to register.
    pub async fn begin(
        &self,
        site: &Site,
        redirect: &Url,
        document: Option<&Url>,
    ) -> Result<(Attempt, Option<Client>)> {
        let (server, web) = (&self.server, site.web());
        if !has(&server.code_challenge_methods_supported, "S256") {
            return Err(Error::invalid("its authorization server does not offer PKCE with S256"));
        }
        let fallback = document.filter(|_| server.registration_endpoint.is_none());
        let document = site.login.client_metadata.as_ref().or(fallback);
        let registered =
            match document.filter(|_| server.client_id_metadata_document_supported == Some(true)) {
                _ if site.login.client_id.is_some() => None,
                Some(document) => Some(Client::new(document.as_str(), None)),
                None => Some(Client::register(&web, server, redirect).await?),
            };
        // Without a list of its own, `offline_access` would displace the server's default scopes.
        let is_offline = has(&server.scopes_supported, OFFLINE) && !self.scopes.is_empty();
        let scopes =
            self.scopes.iter().map(String::as_str).filter(|scope| !is_offline || *scope != OFFLINE);
        let scope = scopes.chain(is_offline.then_some(OFFLINE)).collect::<Vec<_>>().join(" ");
        let prompt = if is_offline { "consent" } else { "" };
        let extra = [("resource", &*self.resource), ("scope", &scope), ("prompt", prompt)];
        let client = site.client_or(registered.as_ref()).await?;
        Ok((Attempt::begin(&web, server, &client, redirect, &extra)?, registered))
    }

    pub async fn finish(
        self,
        site: &Site,
        attempt: &Attempt,
        registered: Option<Client>,
        query: &str,
    ) -> Result<Grant> {
        let client = site.client_or(registered.as_ref()).await?;
        let tokens =
            attempt.finish(&site.web(), &self.server, &client, query, &self.resource).await?;
        self.grant(registered, tokens)
    }

    pub async fn client_credentials(self, site: &Site) -> Result<Grant> {
        let scope = self.scopes.join(" ");
        let form =
            [("grant_type", "client_credentials"), ("resource", &self.resource), ("scope", &scope)];
        let tokens = site.client_or(None).await?.tokens(&site.web(), &self.server, &form).await?;
        self.grant(None, tokens)
    }

    fn grant(self, registered: Option<Client>, tokens: Tokens) -> Result<Grant> {
        let Tokens { access_token, token_type, expires_in, refresh_token, .. } = tokens;
        let is_plain =
            !access_token.0.is_empty() && access_token.0.chars().all(|c| c.is_ascii_graphic());
        if !is_plain || token_type.is_some_and(|kind| kind.eq_ignore_ascii_case("dpop")) {
            return Err(Error::invalid("the authorization server gave no bearer token"));
        }
        let seconds = expires_in.and_then(|it| it.as_i64().or_else(|| it.as_str()?.parse().ok()));
        let due = seconds.filter(|seconds| *seconds > 0).map(SignedDuration::from_secs).and_then(
            |life| Timestamp::now().checked_add(life - EARLIEST_RENEWAL.min(life / 10)).ok(),
        );
        Ok(Grant { authority: self, registered, access_token, refresh_token, due })
    }
}

impl Grant {
    pub fn is_due(&self) -> bool {
        self.due.is_some_and(|due| due <= Timestamp::now())
    }

    pub fn is_renewable(&self) -> bool {
        self.refresh_token.is_some()
    }

    /// The same grant, no longer renewable, if only a new login will help. It asks the issuer of
    /// this grant, whichever the server names by now.
    pub async fn refresh(&self, site: &Site) -> Result<Self> {
        let spent = Self { refresh_token: None, due: Some(Timestamp::now()), ..self.clone() };
        let Some(token) = &self.refresh_token else { return Ok(spent) };
        let Authority { server, resource, .. } = &self.authority;
        let form =
            [("grant_type", "refresh_token"), ("refresh_token", &token.0), ("resource", resource)];
        let asked = async {
            site.client_or(self.registered.as_ref()).await?.tokens(&site.web(), server, &form).await
        };
        match asked.await {
            Ok(mut tokens) => {
                tokens.refresh_token.get_or_insert(token.clone());
                self.authority.clone().grant(self.registered.clone(), tokens)
            }
            Err(Error::Refused { code, .. }) if self.is_ended_by(&code) => Ok(spent),
            Err(error) => Err(error),
        }
    }

    /// A configured client can be mended, but a registration that its issuer forgot cannot.
    fn is_ended_by(&self, code: &str) -> bool {
        code == "invalid_grant" || (code == "invalid_client" && self.registered.is_some())
    }

    /// RFC 7009, where the issuer offers it.
    pub async fn revoke(&self, site: &Site) -> Result<()> {
        let server = &self.authority.server;
        let Some(url) = &server.revocation_endpoint else { return Ok(()) };
        let token = self.refresh_token.as_ref().unwrap_or(&self.access_token);
        let client = site.client_or(self.registered.as_ref()).await?;
        let status = client.post(&site.web(), server, url, &[("token", &token.0)]).await?.status();
        if status.is_success() { Ok(()) } else { Err(failed(url, status)) }
    }
}

/// The path and the query may hold credentials.
impl std::fmt::Debug for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}

/// Whether `resource` is `url`, or a folder above it.
fn covers(resource: &str, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.parse().is_ok_and(|resource: Url| {
        resource.origin() == url.origin()
            && resource.fragment().is_none()
            && folder(url).starts_with(&folder(&resource))
    })
}
