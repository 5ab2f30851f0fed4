//! The settings of a gateway that many people share.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use url::Url;

use crate::{Config, ConfigError, Period, Template};

/// How `kordon serve` is reached.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Serve {
    /// The address under which callers reach it, such as `https://mcp.example.com`.
    #[serde(deserialize_with = "web_address")]
    pub url: Option<Url>,
    /// Names in the `Host` header, on top of loopback, addresses and the host of `url`.
    pub hosts: Vec<String>,
    /// Origins of web pages, on top of those on the hosts above.
    pub origins: Vec<String>,
    pub tls: Option<Tls>,
    /// Allows plain HTTP beyond loopback, for use behind a proxy that speaks TLS.
    pub plain_http: bool,
    /// How long calls in flight may go on after SIGTERM. The default is 25 s.
    pub drain: Option<Period>,
}

/// PEM files, relative to the configuration.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub certificate: Template,
    pub key: Template,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    /// How long a question waits for an answer, and an answer for its call.
    pub expire: Period,
    /// The group that answers questions in the callers' place.
    pub by: Option<String>,
    /// Is told of each question and alert.
    pub webhook: Option<Webhook>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: Template,
    /// The key that signs each message.
    pub secret: Template,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Telemetry {
    /// The address of the health, readiness and metrics pages, apart from the one for callers.
    pub listen: Option<Template>,
    /// The OTLP/HTTP endpoint that receives traces, such as `http://localhost:4318`.
    #[serde(deserialize_with = "web_address")]
    pub traces: Option<Url>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    /// The size at which a journal goes on in a new file.
    pub rotate_bytes: u64,
    /// How long records are kept. The default is for ever.
    pub keep: Option<Period>,
}

impl Config {
    /// No error quotes the URL, which may hold a password.
    pub fn database_url(&self) -> Result<Option<String>, ConfigError> {
        let url = self.database.as_ref().map(Template::resolve).transpose();
        url.map_err(|error| ConfigError::new(&self.path, format!("database: {error}")))
    }
}

impl Approvals {
    /// Whether `person`, a member of `groups`, may answer a question about a call by `caller`.
    pub fn may_answer(&self, person: &str, groups: &[String], caller: &str) -> bool {
        self.by.as_ref().is_none_or(|approvers| groups.contains(approvers) && person != caller)
    }
}

impl Webhook {
    /// Its address and its key.
    pub fn resolve(&self) -> Result<(Url, Vec<u8>), String> {
        let fill = |template: &Template| template.resolve().map_err(|error| error.to_string());
        let (url, secret) = (parse_web_address(&fill(&self.url)?)?, fill(&self.secret)?);
        let key = match secret.strip_prefix("whsec_") {
            Some(text) => BASE64_STANDARD.decode(text).map_err(|_| "its secret is not base64")?,
            None => secret.into(),
        };
        if key.is_empty() {
            return Err("its secret is empty, so anyone could sign a message".into());
        }
        Ok((url, key))
    }
}

/// `localhost:4318` is a valid URL too, of the scheme `localhost`.
fn parse_web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected an address that starts with https:// or http://")
}

fn web_address<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Url>, D::Error> {
    parse_web_address(&String::deserialize(input)?).map(Some).map_err(de::Error::custom)
}

impl Default for Approvals {
    fn default() -> Self {
        Self { expire: Period(Duration::from_secs(3600)), by: None, webhook: None }
    }
}

impl Default for Audit {
    fn default() -> Self {
        Self { rotate_bytes: 64 << 20, keep: None }
    }
}
