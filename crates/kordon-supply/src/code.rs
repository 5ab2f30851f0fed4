//! The identity of a server's code.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Ecosystem;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Code {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<Package>,
    /// The digest of each script or executable, under its name in the command.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub ecosystem: Ecosystem,
    pub name: String,
    /// The tag or range that was resolved; the pin does not answer for another one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub wanted: String,
    /// For an image, the reference by digest under which it runs.
    pub version: String,
    /// One for each file of the release.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hashes: BTreeSet<String>,
}

impl Code {
    /// One sentence for each way in which `now` is other code.
    pub fn changes(&self, now: &Self) -> Vec<String> {
        let package = match (&self.package, &now.package) {
            (None, None) => None,
            (Some(old), None) => Some(format!("it no longer runs {old}")),
            (None, Some(new)) => Some(format!("it now runs {new}")),
            (Some(old), Some(new)) if old.to_string() != new.to_string() => {
                Some(format!("{old} became {new}"))
            }
            (Some(old), Some(new)) => {
                (old.hashes != new.hashes).then(|| format!("{old} now has other contents"))
            }
        };
        package.into_iter().chain(changed_digests("file", &self.files, &now.files)).collect()
    }
}

pub(crate) fn changed_digests(
    kind: &str,
    old: &BTreeMap<String, String>,
    new: &BTreeMap<String, String>,
) -> Vec<String> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let changes = names.into_iter().filter_map(|name| match (old.get(name), new.get(name)) {
        (None, _) => Some(format!("{kind} {name} is new")),
        (_, None) => Some(format!("{kind} {name} is gone")),
        (old, new) => (old != new).then(|| format!("{kind} {name} changed")),
    });
    changes.collect()
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ecosystem {
            Ecosystem::Npm => write!(f, "npm package {} {}", self.name, self.version),
            Ecosystem::Pypi => write!(f, "PyPI package {} {}", self.name, self.version),
            Ecosystem::Image => write!(f, "image {}", self.version),
        }
    }
}
