//! OAuth, towards callers and towards servers.

use std::path::PathBuf;

use kordon_sandbox::EnvValue;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::team::Serve;
use crate::{Config, Template};

/// One `[providers.NAME]` table.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub issuer: Issuer,
    /// What a token's `aud` must hold. The default is the address of the gateway's `/mcp`.
    pub audience: Option<String>,
    /// What every token must have been granted.
    #[serde(default)]
    pub scopes: Vec<Scope>,
    /// The claim that names the user. The default is `sub`.
    pub identity_claim: Option<String>,
    /// The claim that lists the user's groups. The default is `groups`.
    pub groups_claim: Option<String>,
    /// Kordon's own registration there, by which its pages learn who opens them.
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// Private hosts, besides the issuer's, to which its metadata may point.
    #[serde(default)]
    pub hosts: Vec<String>,
}

/// A server's `oauth` table. Most servers need none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Login {
    pub grant: Grant,
    /// The only authorization server that will do.
    pub issuer: Option<Issuer>,
    pub client_id: Option<Template>,
    pub client_secret: Option<Secret>,
    /// A PEM key that signs assertions, in place of a secret.
    pub private_key: Option<Secret>,
    /// The address of a client metadata document.
    pub client_metadata: Option<Url>,
    /// In place of those that the server suggests.
    pub scopes: Option<Vec<Scope>>,
    /// The loopback port to which the browser comes back.
    pub callback_port: Option<u16>,
    /// Private hosts, besides its own, to which the server may point.
    pub hosts: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    #[default]
    AuthorizationCode,
    ClientCredentials,
}

pub type Secret = EnvValue<Template>;

/// The address of an authorization server, also as it was written.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Issuer(pub Url, String);

/// Safe between quotes in a header.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Scope(pub String);

impl Provider {
    /// `None` if the configuration does not say, and then no token will do.
    pub fn audience(&self, serve: &Serve, suffix: &str) -> Option<String> {
        self.audience.clone().or_else(|| Some(format!("{}/mcp{suffix}", serve.base()?)))
    }
}

impl Login {
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let proofs = [&self.client_secret, &self.private_key].into_iter().flatten().count();
        match self.grant {
            _ if proofs > 1 => Err("`oauth` takes either `client_secret` or `private_key`"),
            _ if proofs == 1 && self.client_id.is_none() => Err("`oauth` needs a `client_id`"),
            Grant::ClientCredentials if proofs == 0 => {
                Err("client credentials need a `client_id`, and a `client_secret` or `private_key`")
            }
            _ => Ok(()),
        }
    }
}

impl Issuer {
    /// Clients compare issuers letter by letter, and a URL gains a slash if it has no path.
    pub fn as_str(&self) -> &str {
        &self.1
    }
}

impl Config {
    pub(crate) fn check_providers(&self) -> Result<(), String> {
        let is_vague = |(_, it): &(_, &Provider)| it.audience(&self.serve, "").is_none();
        self.providers.iter().find(is_vague).map_or(Ok(()), |(name, _)| {
            Err(format!("providers.{name} needs `serve.url`, or an `audience` of its own"))
        })
    }

    /// The files that hold the secrets of OAuth clients.
    pub fn oauth_secret_files(&self) -> impl Iterator<Item = PathBuf> {
        let logins = self.servers.values().filter_map(|server| server.oauth.as_ref());
        let secrets = logins.flat_map(|login| [&login.client_secret, &login.private_key]);
        let secrets = secrets.chain(self.providers.values().map(|it| &it.client_secret));
        secrets.filter_map(|secret| secret.as_ref()?.file()?.resolve().ok()).map(PathBuf::from)
    }
}

impl Serve {
    /// `url` without a final `/` or `/mcp`.
    pub fn base(&self) -> Option<&str> {
        let url = self.url.as_ref()?;
        let path = url.path().trim_end_matches('/');
        let length = url[..url::Position::BeforePath].len() + path.trim_end_matches("/mcp").len();
        url.as_str().get(..length)
    }
}

impl TryFrom<String> for Issuer {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url =
            Url::parse(&text).map_err(|_| "an issuer is an address that starts with https://")?;
        let written = text.trim().to_owned();
        let host = kordon_labels::Host::parse(url.host_str().unwrap_or_default());
        let is_local = host.is_ok_and(|host| host.class() == kordon_labels::AddressClass::Loopback);
        match url.scheme() {
            _ if url.path().contains("/.well-known/") || url.query().is_some() => {
                Err("an issuer is the provider's own address, without `/.well-known/…` or a query")
            }
            "https" => Ok(Self(url, written)),
            "http" if is_local => Ok(Self(url, written)),
            _ => Err("an issuer must start with https://, unless it is on loopback"),
        }
    }
}

impl TryFrom<String> for Scope {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain = |c: char| c.is_ascii_graphic() && c != '"' && c != '\\';
        let is_valid = !name.is_empty() && name.chars().all(is_plain);
        is_valid.then_some(Self(name)).ok_or("a scope is one word; list several apart")
    }
}
