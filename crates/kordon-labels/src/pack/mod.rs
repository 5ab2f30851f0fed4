//! Labels for popular servers, shipped as data.

mod launch;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

pub use self::launch::Launch;
use crate::text::{Words, glob_matches};
use crate::{ArgumentPath, Effect, LabelSpec, Role, Visibility};

macro_rules! packs {
    ($($name:literal: $origins:literal,)*) => {
        &[$(($name, Words($origins), include_str!(concat!("../../packs/", $name, ".toml")))),*]
    };
}

/// Each pack's name, the origins of its server, and its text, which is parsed only when chosen.
const PACKS: &[(&str, Words, &str)] = packs! {
    "atlassian": "pypi:mcp-atlassian image:ghcr.io/sooperset/mcp-atlassian program:mcp-atlassian",
    "brave": "npm:@brave/brave-search-mcp-server image:mcp/brave-search",
    "context7": "npm:@upstash/context7-mcp url:mcp.context7.com program:context7-mcp",
    "desktop-commander": "npm:@wonderwhy-er/desktop-commander program:desktop-commander",
    "everything": "npm:@modelcontextprotocol/server-everything image:mcp/everything program:mcp-server-everything",
    "fetch": "pypi:mcp-server-fetch image:mcp/fetch program:mcp-server-fetch",
    "filesystem": "npm:@modelcontextprotocol/server-filesystem image:mcp/filesystem program:mcp-server-filesystem",
    "git": "pypi:mcp-server-git image:mcp/git program:mcp-server-git",
    "github": "github:github/github-mcp-server image:ghcr.io/github/github-mcp-server url:api.githubcopilot.com
               program:github-mcp-server",
    "github-reference": "npm:@modelcontextprotocol/server-github program:mcp-server-github",
    "google-workspace": "pypi:workspace-mcp program:workspace-mcp",
    "kubernetes": "npm:mcp-server-kubernetes program:mcp-server-kubernetes",
    "memory": "npm:@modelcontextprotocol/server-memory image:mcp/memory program:mcp-server-memory",
    "notion": "npm:@notionhq/notion-mcp-server image:mcp/notion program:notion-mcp-server",
    "playwright": "npm:@playwright/mcp image:mcr.microsoft.com/playwright/mcp program:playwright-mcp",
    "postgres": "npm:@modelcontextprotocol/server-postgres image:mcp/postgres program:mcp-server-postgres",
    "sequential-thinking": "npm:@modelcontextprotocol/server-sequential-thinking image:mcp/sequentialthinking
                            program:mcp-server-sequential-thinking",
    "slack": "npm:@modelcontextprotocol/server-slack image:mcp/slack program:mcp-server-slack",
    "time": "pypi:mcp-server-time image:mcp/time program:mcp-server-time",
};

/// What Kordon knows about one popular server.
#[derive(Clone, Debug)]
pub struct Pack {
    name: &'static str,
    file: PackFile,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no label pack `{0}`; the packs are {names}", names = Pack::names().collect::<Vec<_>>().join(", "))]
pub struct UnknownPack(String);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct PackFile {
    networked: bool,
    trusted: bool,
    /// Tools whose results are public.
    #[serde(default)]
    public: Names,
    /// Roles for every known tool that declares the argument.
    #[serde(default)]
    roles: BTreeMap<ArgumentPath, Role>,
    #[serde(default)]
    effects: BTreeMap<Effect, Names>,
    #[serde(default)]
    tools: BTreeMap<String, LabelSpec>,
}

/// Tool names and globs, separated by white space.
#[derive(Clone, Debug, Default, Deserialize)]
struct Names(String);

impl Pack {
    pub fn names() -> impl Iterator<Item = &'static str> {
        PACKS.iter().map(|&(name, ..)| name)
    }

    pub fn named(name: &str) -> Result<Self, UnknownPack> {
        Self::find(|listed, _| listed == name).ok_or_else(|| UnknownPack(name.to_owned()))
    }

    /// Takes an origin such as `npm:@playwright/mcp` or `pypi:mcp-server-git`; later words are ignored.
    pub fn for_package(package: &str) -> Option<Self> {
        let package = package.split_whitespace().next()?;
        Self::find(|_, origins| origins.has(package))
    }

    /// Goes by what the user launches, never by what a server says of itself.
    pub fn for_launch(launch: Launch<'_>) -> Option<Self> {
        Self::for_package(&launch.origin()?)
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether arguments leave this machine.
    pub fn is_networked(&self) -> bool {
        self.file.networked
    }

    /// Whether those who receive the arguments already keep the user's private data.
    pub fn is_trusted(&self) -> bool {
        self.file.trusted
    }

    /// `None` for a tool that the pack does not know.
    pub(crate) fn spec(&self, tool: &str, schema: &Value, inferred: Effect) -> Option<LabelSpec> {
        let listed = self.listed_effect(tool, inferred);
        let mut spec =
            self.file.tools.get(tool).cloned().or_else(|| listed.map(|_| LabelSpec::default()))?;
        spec.effect = spec.effect.or(listed);
        if self.file.public.matches(tool) {
            spec.results.get_or_insert(Visibility::Public);
        }
        for (path, &role) in &self.file.roles {
            if path.0.first().and_then(|key| schema.get("properties")?.get(key)).is_some() {
                spec.roles.entry(path.clone()).or_insert(role);
            }
        }
        Some(spec)
    }

    fn listed_effect(&self, tool: &str, inferred: Effect) -> Option<Effect> {
        let worst_first = || self.file.effects.iter().rev();
        let named = worst_first().find(|(_, names)| names.iter().any(|name| name == tool));
        // A glob also catches tools added since it was written; `get_*` must not excuse `get_and_delete`.
        let caught = || {
            worst_first().find(|&(&effect, names)| {
                names.matches(tool) && (inferred <= effect || inferred.is_read())
            })
        };
        named.or_else(caught).map(|(&effect, _)| effect)
    }

    fn find(is_wanted: impl Fn(&str, Words) -> bool) -> Option<Self> {
        let &(name, _, text) =
            PACKS.iter().find(|&&(name, origins, _)| is_wanted(name, origins))?;
        #[expect(
            clippy::expect_used,
            reason = "the text is compiled in, and a test parses every pack"
        )]
        Some(Self { name, file: toml::from_str(text).expect("a shipped pack is valid") })
    }
}

impl Names {
    fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    fn matches(&self, tool: &str) -> bool {
        self.iter().any(|glob| glob_matches(glob, tool))
    }
}
