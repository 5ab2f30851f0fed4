//! What popular servers need from the sandbox.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::Deserialize;

use crate::{Grants, Program};

const NEEDS: &str = include_str!("needs.toml");

/// Where programs that follow conventions keep things, below the server's own cache folder.
const REDIRECTED: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "{cache}"),
    ("XDG_STATE_HOME", "{cache}/state"),
    ("npm_config_cache", "{cache}/npm"),
    ("npm_config_update_notifier", "false"),
    ("UV_CACHE_DIR", "{cache}/uv"),
    ("UV_TOOL_DIR", "{cache}/uv-tools"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Needs {
    sandbox: Grants,
    /// Defaults, in which `{cache}` and `{home}` stand for those folders.
    env: BTreeMap<String, String>,
    /// Variables and options with which the user names a place that the server writes.
    writes_to: Vec<String>,
    /// The same for a file that it replaces by renaming, and so needs the folder of.
    writes_beside: Vec<String>,
    pub browser: bool,
    /// It uses no network at all.
    pub offline: bool,
}

impl Needs {
    pub(super) fn of(pack: Option<&str>) -> io::Result<Self> {
        let Some(pack) = pack else { return Ok(Self::default()) };
        Ok(all()?.remove(pack).unwrap_or_default())
    }

    pub(super) fn grants(&self, program: &Program) -> Grants {
        let value_of = |name: &String| {
            let mut from_option = program.args.iter().skip_while(|arg| *arg != name);
            let joined =
                || program.args.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
            program.env.get(name).or(from_option.nth(1)).map(String::as_str).or_else(joined)
        };
        let mut grants = self.sandbox.clone();
        grants.write.extend(self.writes_to.iter().filter_map(value_of).map(Into::into));
        let folders = self
            .writes_beside
            .iter()
            .filter_map(value_of)
            .filter_map(|file| Path::new(file).parent());
        grants.write.extend(folders.filter(|folder| folder.parent().is_some()).map(Into::into));
        grants
    }

    pub(super) fn variables(&self, home: &Path, cache: &Path) -> Vec<(String, String)> {
        let (home, cache) = (home.to_string_lossy(), cache.to_string_lossy());
        let own = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        own.chain(REDIRECTED.iter().copied())
            .map(|(name, value)| {
                (name.into(), value.replace("{cache}", &cache).replace("{home}", &home))
            })
            .collect()
    }
}

fn all() -> io::Result<BTreeMap<String, Needs>> {
    toml::from_str(NEEDS).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_entry_belongs_to_a_pack() {
        for name in super::all().unwrap().keys() {
            assert!(kordon_labels::Pack::named(name).is_ok(), "{name}");
        }
    }
}
