//! The Python indexes that the user has chosen for uv or pip.

use std::path::PathBuf;

use serde::Deserialize;
use url::Url;

use crate::{Launch, Reference, Result, SupplyError};

const PYPI: &str = "https://pypi.org/simple/";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct UvSettings {
    index: Vec<UvIndex>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UvIndex {
    url: String,
    default: bool,
    explicit: bool,
}

/// In the order in which they are asked.
pub(super) fn of(reference: &Reference, launch: &Launch) -> Result<Vec<Url>> {
    let options = |names| reference.option(names).map(String::from).collect::<Vec<_>>();
    let variables = |names: &[&str]| {
        let values = names.iter().filter_map(|name| launch.variable(name));
        values.flat_map(str::split_whitespace).map(String::from).collect::<Vec<_>>()
    };
    let mut extra = options(&["--index", "--extra-index-url"]);
    let mut main = options(&["--default-index", "--index-url", "-i"]);
    if launch.command.contains("pipx") {
        main.extend(variables(&["PIP_INDEX_URL"]));
        let files =
            settings(launch, launch.variable("PIP_CONFIG_FILE"), "pip/pip.conf", "pip.conf");
        main.extend(files.iter().flat_map(|file| file.lines()).filter_map(|line| {
            let (key, url) = line.split_once('=')?;
            (key.trim().replace('_', "-") == "index-url").then(|| url.trim().into())
        }));
    } else {
        extra.extend(variables(&["UV_INDEX", "UV_EXTRA_INDEX_URL"]));
        main.extend(variables(&["UV_DEFAULT_INDEX", "UV_INDEX_URL"]));
        let named =
            reference.option(&["--config-file"]).next().or(launch.variable("UV_CONFIG_FILE"));
        for file in settings(launch, named, "uv/uv.toml", "uv/uv.toml") {
            // Going on to the public index would pin a stranger's package of the same name.
            let file: UvSettings = toml::from_str(&file).map_err(|_| unusable("uv.toml"))?;
            for index in file.index.into_iter().filter(|index| !index.explicit) {
                if index.default { &mut main } else { &mut extra }.push(index.url);
            }
            extra.extend(file.extra_index_url);
            main.extend(file.index_url);
        }
    }
    extra.push(main.into_iter().next().unwrap_or(PYPI.into()));
    let parse = |index: &String| {
        // An index may be given as NAME=URL.
        let url = index.split_once('=').filter(|(name, _)| !name.contains(':'));
        Url::parse(url.map_or(index, |(_, url)| url)).map_err(|_| unusable("an index's address"))
    };
    extra.iter().map(parse).collect()
}

/// The named file, the user's and the system's, as far as they exist.
fn settings(launch: &Launch, named: Option<&str>, of_user: &str, of_system: &str) -> Vec<String> {
    let home = launch.variable("HOME").map(|home| PathBuf::from(home).join(".config"));
    let config = launch.variable("XDG_CONFIG_HOME").map(PathBuf::from).or(home);
    let paths = [
        named.map(|path| launch.cwd.join(path)),
        config.map(|folder| folder.join(of_user)),
        Some(PathBuf::from("/etc").join(of_system)),
    ];
    paths.into_iter().filter_map(|path| std::fs::read_to_string(path?).ok()).collect()
}

fn unusable(what: &str) -> SupplyError {
    SupplyError::Unusable(format!("{what} is not valid, so the package's index is not known"))
}
