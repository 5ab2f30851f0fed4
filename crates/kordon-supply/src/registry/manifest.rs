//! A `server.json`, as far as Kordon reads it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::{Result, SupplyError};

#[derive(Debug, Clone, Deserialize)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
    pub(super) packages: Option<Vec<Package>>,
    pub(super) remotes: Option<Vec<Transport>>,
    /// All of it, to be scanned.
    #[serde(skip)]
    pub document: Value,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Package {
    pub registry_type: String,
    pub registry_base_url: Option<String>,
    pub identifier: String,
    pub version: String,
    pub transport: Transport,
    pub runtime_arguments: Vec<Input>,
    pub package_arguments: Vec<Input>,
    pub environment_variables: Vec<Input>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Transport {
    #[serde(rename = "type")]
    pub kind: String,
    pub url: String,
    pub headers: Vec<Input>,
    pub variables: BTreeMap<String, Input>,
}

/// An argument, a variable or a header.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Input {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub value_hint: String,
    pub description: String,
    pub value: Option<String>,
    pub default: Option<String>,
    pub is_required: bool,
    pub is_secret: bool,
    pub variables: BTreeMap<String, Input>,
}

impl Manifest {
    /// Takes a `server.json`, bare or in the envelope of the Registry's API.
    pub fn parse(document: &Value) -> Result<Self> {
        let document = document.get("server").filter(|it| it.is_object()).unwrap_or(document);
        match Self::deserialize(document) {
            Ok(manifest) => Ok(Self { document: document.clone(), ..manifest }),
            Err(error) => Err(SupplyError::Unusable(format!("this is no server.json: {error}"))),
        }
    }

    /// The part of the name after the publisher, fit to be a server's name in `kordon.toml`.
    pub fn short_name(&self) -> String {
        let name = self.name.rsplit('/').next().unwrap_or_default();
        name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
    }
}
