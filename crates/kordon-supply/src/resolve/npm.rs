//! Asks npm itself, which knows the user's registries, scopes and logins.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Release;
use crate::{Launch, Reference, Result, SupplyError, helper};

#[derive(Deserialize)]
struct Version {
    version: String,
    #[serde(rename = "dist.integrity")]
    integrity: Option<String>,
    #[serde(rename = "dist.shasum")]
    shasum: Option<String>,
    #[serde(rename = "dist-tags.latest")]
    latest: Option<String>,
}

pub(super) fn release(reference: &Reference, launch: &Launch) -> Result<Release> {
    let sibling = Path::new(&launch.command).with_file_name("npm");
    let npm = launch.find(&sibling.to_string_lossy()).or_else(|_| launch.find("npm"))?;
    let mut view = helper::beside(launch, &npm);
    // A registry that is out of reach would otherwise hold up the server for a minute.
    view.env("npm_config_fetch_retries", "0").env("npm_config_fetch_timeout", "15000");
    view.args(["view", "--json"]);
    for option in ["--registry", "--userconfig"] {
        view.args(reference.option(&[option]).map(|value| format!("{option}={value}")));
    }
    let wanted = if reference.wanted.is_empty() { "latest" } else { &reference.wanted };
    view.args(["--", &format!("{}@{wanted}", reference.name)]);
    view.args(["version", "dist.integrity", "dist.shasum", "dist-tags.latest"]);

    let matching = match serde_json::from_slice(&helper::output(&mut view)?).unwrap_or_default() {
        Value::Array(several) => several,
        one => vec![one],
    };
    let versions = matching.into_iter().filter_map(|it| Version::deserialize(it).ok());
    // As npm chooses within a range: the `latest` tag if it fits, or else the highest.
    let ranked = versions.filter_map(|it| {
        let rank =
            (it.latest.as_ref() == Some(&it.version), semver::Version::parse(&it.version).ok()?);
        Some((rank, it))
    });
    let (_, chosen) = ranked
        .max_by(|a, b| a.0.cmp(&b.0))
        .ok_or_else(|| SupplyError::Unknown(reference.to_string()))?;
    let hash = chosen.integrity.or(chosen.shasum.map(|sum| format!("sha1:{sum}")));
    Ok((chosen.version, hash.into_iter().collect()))
}
