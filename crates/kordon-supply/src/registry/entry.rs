//! From a `server.json` to a table of `kordon.toml`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::manifest::{Input, Manifest, Package, Transport};
use crate::{Reference, Result, SupplyError};

/// One way to run or reach a server. It serializes as its table in `kordon.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<&'static str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    #[serde(skip)]
    pub wants: Vec<Want>,
    /// Why Kordon will not add it. It is still worth scanning.
    #[serde(skip)]
    pub obstacle: Option<String>,
}

/// A value that the server wants from the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Want {
    pub name: String,
    pub description: String,
    pub is_secret: bool,
    /// What the table holds for it; `None` if it is optional and left out.
    pub value: Option<String>,
}

/// Starts of the variables that decide which code a runner fetches or loads.
const STEERING: [&str; 11] = [
    "NPM_CONFIG",
    "NODE_OPTIONS",
    "NODE_PATH",
    "UV_",
    "PIP_",
    "PYTHONPATH",
    "LD_",
    "DYLD_",
    "DOCKER_",
    "XDG_",
    "BASH_ENV",
];

impl Manifest {
    /// Packages first, then remotes. `alias` is the server's name in `kordon.toml`, and `given`
    /// holds the user's values by the names of the wants.
    pub fn entries(&self, alias: &str, given: &BTreeMap<String, String>) -> Vec<Entry> {
        let form = || Form { alias, given, wants: Vec::new() };
        let packages = self.packages.iter().flatten().map(|package| form().package(package));
        packages.chain(self.remotes.iter().flatten().map(|remote| form().remote(remote))).collect()
    }
}

impl Entry {
    /// The text to append to `kordon.toml`.
    pub fn to_toml(&self, alias: &str) -> Result<String> {
        toml::to_string(&BTreeMap::from([("servers", BTreeMap::from([(alias, self)]))]))
            .map_err(|error| SupplyError::Unusable(error.to_string()))
    }
}

struct Form<'a> {
    alias: &'a str,
    given: &'a BTreeMap<String, String>,
    wants: Vec<Want>,
}

impl Form<'_> {
    fn package(mut self, package: &Package) -> Entry {
        let Package { registry_type: kind, identifier, version, .. } = package;
        let has_tag = identifier.rsplit('/').next().is_some_and(|last| last.contains(':'));
        let (command, options, spec, public): (_, &[_], _, _) = match kind.as_str() {
            "npm" => {
                ("npx", &["-y"], format!("{identifier}@{version}"), "https://registry.npmjs.org")
            }
            "pypi" => ("uvx", &[], format!("{identifier}@{version}"), "https://pypi.org"),
            "oci" if has_tag => ("docker", &["run", "-i", "--rm"], identifier.clone(), ""),
            "oci" => ("docker", &["run", "-i", "--rm"], format!("{identifier}:{version}"), ""),
            _ => {
                let obstacle = Some(format!("Kordon cannot pin a package of type {kind:?}"));
                return Entry { obstacle, ..Entry::default() };
            }
        };
        let (spec, env) = (literal(&spec), self.settings(&package.environment_variables));
        let mut args: Vec<_> = options.iter().map(|&option| option.to_owned()).collect();
        let mut extra = self.arguments(&package.runtime_arguments);
        extra.retain(|option| !args.contains(option) && option != "--yes");
        args.extend(extra.iter().cloned());
        if command == "docker" {
            args.extend(env.keys().flat_map(|name| ["-e".into(), literal(name)]));
        }
        args.push(spec.clone());
        let named = Reference::of(command, &args);
        let named = named.filter(|it| it.is_last_of(&args) && spec.starts_with(&it.name));
        args.extend(self.arguments(&package.package_arguments));

        let steers = |name: &&String| {
            let name = name.to_uppercase();
            name == "PATH" || name == "HOME" || STEERING.iter().any(|it| name.starts_with(it))
        };
        let base = package.registry_base_url.as_deref().unwrap_or(public);
        let obstacle = if package.transport.kind != "stdio" {
            Some(format!("{spec} does not speak over standard input and output"))
        } else if !named.is_some_and(|it| it.is_versioned()) {
            Some(format!("{spec} is not an exact version, or is not what the command would run"))
        } else if command != "docker" && (base.trim_end_matches('/') != public || !extra.is_empty())
        {
            Some(format!(
                "{spec} has its own registry or options for {command}, which can swap code"
            ))
        } else {
            env.keys().find(steers).map(|name| format!("{spec} sets {name}, which can swap code"))
        };
        let command = Some(command.into());
        Entry { command, args, env, wants: self.wants, obstacle, ..Entry::default() }
    }

    fn remote(mut self, remote: &Transport) -> Entry {
        Entry {
            url: Some(self.filled(&remote.url, &remote.variables)),
            transport: (remote.kind == "sse").then_some("sse"),
            headers: self.settings(&remote.headers),
            wants: self.wants,
            ..Entry::default()
        }
    }

    fn arguments(&mut self, inputs: &[Input]) -> Vec<String> {
        let mut args = Vec::new();
        for input in inputs {
            let is_named = input.kind == "named";
            let name =
                if is_named { input.name.trim_start_matches('-') } else { &input.value_hint };
            if let Some(value) = self.value(name, input, input.is_required) {
                args.extend(is_named.then(|| literal(&input.name)));
                args.extend(Some(value).filter(|value| !value.is_empty()));
            }
        }
        args
    }

    fn settings(&mut self, inputs: &[Input]) -> BTreeMap<String, String> {
        let setting =
            |it: &Input| Some((it.name.clone(), self.value(&it.name, it, it.is_required)?));
        inputs.iter().filter_map(setting).collect()
    }

    fn value(&mut self, name: &str, input: &Input, is_required: bool) -> Option<String> {
        if let Some(fixed) = &input.value {
            return Some(self.filled(fixed, &input.variables));
        }
        // A variable of its own, so that a publisher cannot name one that already holds a secret.
        let variable = || {
            let name = format!("MCP_{}_{name}", self.alias).to_uppercase();
            format!("${{{}}}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
        };
        let fallback = || input.default.as_deref().map_or_else(variable, literal);
        let value = self.given.get(name).cloned().or_else(|| is_required.then(fallback));
        let (description, is_secret) = (input.description.clone(), input.is_secret);
        self.wants.push(Want { name: name.into(), description, is_secret, value: value.clone() });
        value
    }

    /// Replaces each `{name}` that `variables` knows.
    fn filled(&mut self, text: &str, variables: &BTreeMap<String, Input>) -> String {
        let mut pieces = text.split('{');
        let (mut done, mut plain) = (String::new(), pieces.next().unwrap_or_default().to_owned());
        for piece in pieces {
            let field = piece.split_once('}');
            match field.and_then(|(name, rest)| Some((name, variables.get(name)?, rest))) {
                Some((name, input, rest)) => {
                    let fixed = input.value.as_deref().map(literal);
                    let value = fixed.or_else(|| self.value(name, input, true)).unwrap_or_default();
                    // A `$` at the end of either could join a later `{` into a reference.
                    done.extend([&literal(&plain), &value].map(|text| text.trim_end_matches('$')));
                    plain = rest.into();
                }
                None => plain.extend(["{", piece]),
            }
        }
        done + &literal(&plain)
    }
}

/// A publisher's text must not read the user's variables.
fn literal(text: &str) -> String {
    text.replace("${", "$${")
}
