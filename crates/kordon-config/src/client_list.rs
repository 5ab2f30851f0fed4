//! The server lists of MCP clients, in each one's dialect.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::server::Table;
use crate::{ConfigError, Server, Source, Template, Transport};

type Entries = IndexMap<String, Entry>;

/// The servers in a client's file, or `None` if the file is Kordon's own.
pub(crate) fn servers(source: &Source) -> Result<Option<IndexMap<String, Server>>, ConfigError> {
    let entries = if source.is_json() {
        let missing = || {
            ConfigError::new(&source.path, "it lists no MCP servers")
                .with_hint(r#"they belong under "mcpServers", "servers" or "context_servers""#)
        };
        source.json::<JsonFile>()?.entries().ok_or_else(missing)?
    } else {
        match source.toml::<CodexFile>()? {
            CodexFile { mcp_servers: Some(entries), servers: None } => entries,
            _ => return Ok(None),
        }
    };
    Ok(Some(entries.into_iter().filter_map(|(name, entry)| Some((name, entry.0?))).collect()))
}

/// One entry of such a list. `None` if it is switched off, or the client provides it itself.
pub fn server_in(entry: &serde_json::Value) -> Result<Option<Server>, serde_json::Error> {
    Entry::deserialize(entry).map(|entry| entry.0)
}

#[derive(Deserialize)]
struct JsonFile {
    #[serde(rename = "mcpServers")]
    most_clients: Option<Entries>,
    /// VS Code's `mcp.json`.
    servers: Option<Entries>,
    /// Zed.
    context_servers: Option<Entries>,
    /// VS Code's `settings.json`.
    mcp: Option<Box<JsonFile>>,
}

#[derive(Deserialize)]
struct CodexFile {
    mcp_servers: Option<Entries>,
    servers: Option<IgnoredAny>,
}

impl JsonFile {
    fn entries(self) -> Option<Entries> {
        let nested = self.mcp.and_then(|nested| nested.entries());
        let lists = [self.most_clients, self.servers, self.context_servers, nested];
        lists.into_iter().flatten().reduce(|all, more| all.into_iter().chain(more).collect())
    }
}

/// `None` for a server that the client provides itself, such as a Zed extension.
#[derive(Deserialize)]
#[serde(try_from = "Fields")]
struct Entry(Option<Server>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    command: Option<Command>,
    args: Option<Vec<Template>>,
    env: Option<BTreeMap<String, Option<Template>>>,
    /// Codex: variables to pass on by name.
    env_vars: Vec<Passed>,
    cwd: Option<Template>,
    #[serde(alias = "serverUrl")]
    url: Option<Template>,
    #[serde(rename = "httpUrl")]
    http_url: Option<Template>,
    #[serde(rename = "type")]
    kind: Option<String>,
    transport: Option<Carrier>,
    #[serde(alias = "http_headers")]
    headers: Option<BTreeMap<String, Template>>,
    env_http_headers: BTreeMap<String, String>,
    bearer_token_env_var: Option<String>,
    enabled: Option<bool>,
    disabled: bool,
    #[serde(alias = "disabledTools", alias = "excludeTools", alias = "disabled_tools")]
    deny: Vec<String>,
    #[serde(alias = "includeTools", alias = "enabled_tools")]
    only: Option<Vec<String>>,
    settings: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string")]
enum Command {
    Program(Template),
    /// Older versions of Zed.
    Nested {
        path: Template,
        args: Option<Vec<Template>>,
        env: Option<BTreeMap<String, Option<Template>>>,
    },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a transport's name or settings")]
enum Carrier {
    /// Windsurf's word for `type`.
    Kind(String),
    /// Cline's command line keeps the launch here.
    Launch(Box<Fields>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a variable's name")]
enum Passed {
    Name(String),
    Table { name: String },
}

impl TryFrom<Fields> for Entry {
    type Error = &'static str;

    fn try_from(mut fields: Fields) -> Result<Self, Self::Error> {
        match fields.transport.take() {
            Some(Carrier::Launch(launch)) => {
                fields = Fields { disabled: fields.disabled, ..*launch }
            }
            Some(Carrier::Kind(kind)) => fields.kind = fields.kind.or(Some(kind)),
            None => {}
        }
        let variable = |prefix: &str, name: &str| Template::from(format!("{prefix}${{{name}}}"));
        let (command, args, env) = match fields.command {
            Some(Command::Nested { path, args, env }) => (Some(path), args, env),
            Some(Command::Program(program)) => (Some(program), fields.args, fields.env),
            None => (None, None, None),
        };
        let url = fields.http_url.or(fields.url).filter(|_| command.is_none());
        let is_off = fields.disabled || fields.enabled == Some(false);
        if is_off || (command.is_none() && url.is_none() && fields.settings.is_some()) {
            return Ok(Self(None));
        }

        let mut table = Table { deny: fields.deny, only: fields.only, ..Table::default() };
        if command.is_some() {
            let names = fields.env_vars.into_iter();
            let names = names.map(|(Passed::Name(name) | Passed::Table { name })| name);
            let passed_on = names.filter(|name| std::env::var_os(name).is_some());
            table.env.extend(passed_on.map(|name| (name.clone(), variable("", &name).into())));
            table.env.extend(
                env.into_iter().flatten().filter_map(|(name, value)| Some((name, value?.into()))),
            );
            table = Table { command, args: args.unwrap_or_default(), cwd: fields.cwd, ..table };
        } else {
            table.headers.extend(
                fields.headers.into_iter().flatten().map(|(name, value)| (name, value.into())),
            );
            let named = fields.env_http_headers.into_iter();
            table.headers.extend(named.map(|(header, name)| (header, variable("", &name).into())));
            let bearer = fields.bearer_token_env_var.map(|name| variable("Bearer ", &name));
            table.headers.extend(bearer.map(|value| ("Authorization".into(), value.into())));
            let is_sse = fields.kind.as_deref() == Some("sse");
            table = Table {
                url,
                transport: if is_sse { Transport::Sse } else { Transport::Http },
                ..table
            };
        }
        Ok(Self(Some(table.try_into()?)))
    }
}
