//! The MCP Registry's API.

mod entry;
mod manifest;

use serde_json::Value;
use url::Url;

pub use self::entry::{Entry, Want};
pub use self::manifest::Manifest;
use crate::{Result, SupplyError, http};

#[derive(Debug, Clone)]
pub struct Registry(Url);

/// One version of a server.
#[derive(Debug, Clone)]
pub struct Listing {
    pub manifest: Manifest,
    pub is_deprecated: bool,
}

impl Registry {
    pub const OFFICIAL: &str = "https://registry.modelcontextprotocol.io";

    pub fn at(address: &str) -> Result<Self> {
        let is_safe = |url: &Url| {
            url.scheme() == "https" || (url.scheme() == "http" && kordon_web::is_loopback(url))
        };
        let url = Url::parse(address).ok().filter(is_safe);
        url.map(Self)
            .ok_or(SupplyError::Unusable("a registry's address starts with https://".into()))
    }

    /// Takes a full name such as `com.example/notes`, and a version or `latest`.
    pub fn listing(&self, name: &str, version: &str) -> Result<Listing> {
        let url = http::below(&self.0, &["v0.1", "servers", name, "versions", version]);
        let asked = format!("{name} {version}");
        let answer = self.get(&url)?.ok_or_else(|| SupplyError::Unknown(asked.clone()))?;
        let manifest = Manifest::parse(&answer)?;
        if manifest.name != name || (version != "latest" && manifest.version != version) {
            return Err(http::unreachable(
                &url,
                format!("it answered with another server than {asked}"),
            ));
        }
        let status = answer.pointer("/_meta/io.modelcontextprotocol.registry~1official/status");
        match status.and_then(Value::as_str) {
            Some("deleted") => Err(SupplyError::Unusable(format!(
                "{asked} was deleted from the registry, which is what happens to malware and spam"
            ))),
            status => Ok(Listing { manifest, is_deprecated: status == Some("deprecated") }),
        }
    }

    /// The first full names that contain `text`. Anyone can publish a name, so a person chooses.
    pub fn search(&self, text: &str) -> Result<Vec<String>> {
        let mut url = http::below(&self.0, &["v0.1", "servers"]);
        url.query_pairs_mut().extend_pairs([
            ("search", text),
            ("version", "latest"),
            ("limit", "20"),
        ]);
        let answer = self.get(&url)?.unwrap_or_default();
        let servers = answer.get("servers").and_then(Value::as_array).into_iter().flatten();
        Ok(servers.filter_map(|it| Some(it.pointer("/server/name")?.as_str()?.into())).collect())
    }

    fn get(&self, url: &Url) -> Result<Option<Value>> {
        let body = http::get(url, "application/json")?;
        let parsed = body.map(|body| serde_json::from_str(&body)).transpose();
        parsed.map_err(|_| http::unreachable(url, "its answer is not JSON"))
    }
}
