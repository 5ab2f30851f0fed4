//! Reads a Python index's simple API, in its JSON form or its HTML one.

use std::collections::{BTreeMap, BTreeSet};

use pep440_rs::{Version, VersionSpecifiers};
use serde::Deserialize;
use serde_json::Value;

use super::{Release, indexes};
use crate::{Launch, Reference, Result, SupplyError, http};

const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";

#[derive(Deserialize)]
struct Project {
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    hashes: BTreeMap<String, String>,
    /// `true`, or the reason.
    #[serde(default)]
    yanked: Value,
}

pub(super) fn release(reference: &Reference, launch: &Launch) -> Result<Release> {
    let name = reference.name.to_lowercase().replace(['_', '.'], "-");
    let unknown = || SupplyError::Unknown(reference.to_string());
    // As uv does, stop at the first index that knows the name, so a later one cannot outbid it.
    for index in indexes::of(reference, launch)? {
        if let Some(page) = http::get(&http::below(&index, &[&name, ""]), ACCEPT)? {
            let files =
                serde_json::from_str(&page).map_or_else(|_| links(&page), |it: Project| it.files);
            return choose(reference, &files).ok_or_else(unknown);
        }
    }
    Err(unknown())
}

fn choose(reference: &Reference, files: &[File]) -> Option<Release> {
    let range: VersionSpecifiers = match reference.wanted.as_str() {
        "" | "latest" => VersionSpecifiers::empty(),
        wanted if wanted.starts_with(char::is_numeric) => format!("=={wanted}").parse().ok()?,
        wanted => wanted.parse().ok()?,
    };
    let offered = files.iter().filter(|file| {
        reference.is_versioned() || matches!(file.yanked, Value::Null | Value::Bool(false))
    });
    let fitting = offered.filter_map(File::version).filter(|version| range.contains(version));
    let version = fitting.max_by_key(|version| (!version.any_prerelease(), version.clone()))?;
    let of_release = files.iter().filter(|file| file.version().as_ref() == Some(&version));
    let hashes =
        of_release.filter_map(|file| Some(format!("sha256:{}", file.hashes.get("sha256")?)));
    Some((version.to_string(), hashes.collect::<BTreeSet<_>>()))
}

impl File {
    fn version(&self) -> Option<Version> {
        let name = &self.filename;
        let version = match name.strip_suffix(".tar.gz").or(name.strip_suffix(".zip")) {
            Some(source) => source.rsplit('-').next(),
            None => name.strip_suffix(".whl")?.split('-').nth(1),
        };
        version?.parse().ok()
    }
}

fn links(page: &str) -> Vec<File> {
    let file = |anchor: &str| {
        let (tag, filename) = anchor.split_once("</a")?.0.rsplit_once('>')?;
        let hash = tag.split_once("#sha256=").and_then(|(_, rest)| rest.get(..64));
        Some(File {
            filename: filename.trim().into(),
            hashes: hash.map(|hash| ("sha256".into(), hash.into())).into_iter().collect(),
            yanked: tag.contains("data-yanked").into(),
        })
    };
    page.split("<a ").skip(1).filter_map(file).collect()
}
