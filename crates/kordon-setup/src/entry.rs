//! One server in a client's list: its table for `kordon.toml`, and the entry that takes its place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kordon_config::{Client, Launch, Server, Source, Template, Transport, server_in};
use kordon_inspect::{is_secret_name, secrets};
use kordon_sandbox::EnvValue;
use serde_json::{Map, Value, json};

use crate::document::{at, slot, strings};
use crate::launcher::is_kordon;
use crate::references::{References, is_name};
use crate::{Launcher, search_path};

/// The settings that say how a server is reached, in any dialect.
pub(crate) const LAUNCH: [&str; 10] = [
    "command",
    "args",
    "env",
    "cwd",
    "url",
    "serverUrl",
    "httpUrl",
    "headers",
    "http_headers",
    "transport",
];
/// The keys that lead to a program that is not under `command`: in older versions of Zed, and in
/// what Cline's command line writes.
const PROGRAM: [&[&str]; 2] = [&["command", "path"], &["transport", "command"]];
/// These go with a URL too, and Codex refuses them beside a command.
const SIGN_IN: [&str; 6] =
    ["env_http_headers", "bearer_token_env_var", "oauth", "oauth_resource", "auth", "scopes"];
/// Where lists stand in a file.
const LISTS: [&[&str]; 5] =
    [&["mcpServers"], &["servers"], &["context_servers"], &["mcp", "servers"], &["mcp_servers"]];

const OWN_SIGN_IN: &str = "it signs in by the client's own means; add it to kordon.toml yourself";
const ELSEWHERE: &str = "the client runs it on another machine, or in a sandbox of its own";
const OBSTACLES: [(&str, &str); 11] = [
    ("/headersHelper", OWN_SIGN_IN),
    ("/http_headers_helper", OWN_SIGN_IN),
    ("/authProviderType", OWN_SIGN_IN),
    ("/oauth/clientId", OWN_SIGN_IN),
    ("/oauth/client_id", OWN_SIGN_IN),
    ("/auth/CLIENT_ID", OWN_SIGN_IN),
    ("/oauthClient", OWN_SIGN_IN),
    ("/remoteConfigured", "an administrator manages it"),
    ("/sandboxEnabled", ELSEWHERE),
    ("/remote", ELSEWHERE),
    ("/experimental_environment", ELSEWHERE),
];

#[derive(Clone)]
pub(crate) struct Entry {
    /// The keys that lead to its list.
    pub list: Vec<String>,
    pub name: String,
    pub value: Value,
    /// The project of a list that Claude Code keeps in the user's file.
    pub project: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Import {
    pub table: Value,
    /// What the client must hand to Kordon.
    pub relayed: BTreeMap<String, String>,
    pub needs_client: bool,
    pub is_in_project: bool,
}

pub(crate) fn entries(settings: &Value) -> Vec<Entry> {
    let projects =
        settings.get("projects").and_then(Value::as_object).into_iter().flat_map(Map::keys);
    let of_projects = projects.map(|folder| (vec!["projects", folder, "mcpServers"], Some(folder)));
    let lists = LISTS.into_iter().map(|keys| (keys.to_vec(), None)).chain(of_projects);
    let entries = lists.flat_map(|(keys, project)| {
        let list = at(settings, &keys);
        list.and_then(Value::as_object).into_iter().flatten().map(move |(name, value)| Entry {
            list: keys.iter().map(|key| (*key).into()).collect(),
            name: name.clone(),
            value: value.clone(),
            project: project.map(Into::into),
        })
    });
    entries.collect()
}

/// Whether something other than a list stands where one belongs.
pub(crate) fn has_misshapen_list(settings: &Value) -> bool {
    LISTS
        .iter()
        .filter_map(|keys| at(settings, keys))
        .any(|list| !list.is_object() && !list.is_null())
}

/// Each server's name, with what it starts.
pub(crate) fn launches(settings: &Value) -> Vec<(String, Value)> {
    let launch =
        |value| json!(["command", "path", "args", "url"].map(|key| launch_of(value).get(key)));
    entries(settings).iter().map(|entry| (entry.name.clone(), launch(&entry.value))).collect()
}

pub(crate) fn is_server(value: &Value) -> bool {
    let keys = ["/url", "/serverUrl", "/httpUrl", "/transport/url"];
    let addresses = keys.iter().filter_map(|key| value.pointer(key));
    addresses.chain(at(value, program_keys(value))).any(Value::is_string)
}

/// The program and arguments of an entry that starts Kordon.
pub(crate) fn kordon_launch(value: &Value) -> Option<(&str, Vec<String>)> {
    let program = at(value, program_keys(value))?.as_str()?;
    let args: Vec<String> = strings(launch_of(value).get("args")).map(Into::into).collect();
    let is_by_runner = args.windows(2).any(|pair| pair == ["kordon", "run"]);
    (is_kordon(program) || is_by_runner).then_some((program, args))
}

pub(crate) fn program_keys(value: &Value) -> &'static [&'static str] {
    let is_nested =
        |keys: &&[&str]| keys.first().and_then(|key| value.get(key)).is_some_and(Value::is_object);
    PROGRAM.into_iter().find(is_nested).unwrap_or(&["command"])
}

/// The part of an entry that holds its program, arguments and variables, or its address.
pub(crate) fn launch_of(value: &Value) -> &Value {
    program_keys(value).split_last().and_then(|(_, keys)| at(value, keys)).unwrap_or(value)
}

pub(crate) fn holds_secret(table: &Value) -> bool {
    let settings = ["env", "headers"].into_iter().filter_map(|key| table.get(key)?.as_object());
    let is_secret = |(name, value): (&String, &Value)| {
        is_secret_name(name) && value.as_str().is_some_and(|text| !text.contains("${"))
    };
    settings.flatten().any(is_secret) || secrets(&table.to_string()).next().is_some()
}

impl Entry {
    /// Why it would not work behind Kordon.
    pub(crate) fn obstacle(&self) -> Option<&'static str> {
        let usual = [json!(null), json!(false), json!("local"), json!("dynamic_discovery")];
        let has = |key| self.value.pointer(key).is_some_and(|value| !usual.contains(value));
        let kind = self.value.get("type").and_then(Value::as_str);
        let url = self.value.get("url").and_then(Value::as_str).unwrap_or_default();
        let is_foreign = matches!(kind, Some("ws" | "sdk")) || url.starts_with("unix:");
        let transport = is_foreign.then_some("Kordon lacks its transport");
        OBSTACLES.into_iter().find(|(key, _)| has(key)).map(|(_, why)| why).or(transport)
    }

    /// `None` if the client starts no program for it.
    pub(crate) fn import(
        &self,
        client: Client,
        project: Option<&Path>,
        launcher: &Launcher,
    ) -> Result<Option<Import>, String> {
        let mut references = References::new(client, project);
        let mut value = self.value.clone();
        for key in LAUNCH {
            value.get_mut(key).into_iter().for_each(|it| translate(it, &mut references));
        }
        let Some(server) = server_in(&value).map_err(|it| it.to_string())? else { return Ok(None) };
        let (mut table, mut relayed) = (table_of(&server), references.relayed);
        let mut needs_client = false;
        if matches!(server.launch, Launch::Command { .. }) {
            let from_file = self.names_in_env_file(project)?;
            needs_client = !from_file.is_empty();
            let passed = self.passed_on().chain(from_file).map(|name| {
                let reference = format!("${{{name}:-}}");
                (name, reference)
            });
            let path = ("PATH".to_owned(), search_path::recorded(&launcher.search_path));
            let own = |name: &str| launch_of(&self.value).get("env")?.get(name);
            for (name, value) in passed.chain([path]).filter(|(name, _)| own(name).is_none()) {
                *slot(&mut table, &["env", &name]) = value.into();
            }
        }
        // Codex names the variables that fill its headers.
        let named = self.value.get("env_http_headers").and_then(Value::as_object);
        let named =
            named.into_iter().flat_map(Map::values).chain(self.value.get("bearer_token_env_var"));
        relayed.extend(named.filter_map(Value::as_str).map(|name| (name.into(), String::new())));
        let text = table.to_string();
        needs_client |= relayed
            .keys()
            .any(|name| text.contains(&format!("${{{name}}}")) && std::env::var_os(name).is_none());
        Ok(Some(Import { table, relayed, needs_client, is_in_project: project.is_some() }))
    }

    /// The tools that the client keeps from the model, as settings for `kordon.toml`.
    pub(crate) fn tool_lists(&self) -> Map<String, Value> {
        let Ok(Some(Server { deny, only, .. })) = server_in(&self.value) else { return Map::new() };
        let lists = [("deny", Some(deny).filter(|it| !it.is_empty())), ("only", only)];
        lists.into_iter().filter_map(|(key, list)| Some((key.into(), list?.into()))).collect()
    }

    /// Codex's `env_vars`.
    pub(crate) fn passed_on(&self) -> impl Iterator<Item = String> {
        let items = self.value.get("env_vars").and_then(Value::as_array).into_iter().flatten();
        items.filter_map(|item| item.get("name").unwrap_or(item).as_str().map(Into::into))
    }

    /// The editor goes on reading the file, and gives its variables to Kordon.
    fn names_in_env_file(&self, project: Option<&Path>) -> Result<Vec<String>, String> {
        let Some(file) = self.value.get("envFile").and_then(Value::as_str) else {
            return Ok(Vec::new());
        };
        let file =
            Template::from(References::new(Client::Vscode, project).translate(file)).resolve();
        let file = project.unwrap_or(Path::new("")).join(file.map_err(|it| it.to_string())?);
        let text = Source::read(&file).map_err(|error| format!("its envFile, {error}"))?.text;
        let names = text.lines().filter_map(|line| Some(line.split_once('=')?.0.trim()));
        let names = names.map(|name| name.trim_start_matches("export "));
        Ok(names.filter(|name| is_name(name)).map(Into::into).collect())
    }
}

/// `entry` with Kordon in the server's place. Its other settings, such as allowed tools, stay.
pub(crate) fn behind_kordon(
    entry: &Value,
    client: Client,
    launcher: &Launcher,
    args: Vec<String>,
    relayed: &BTreeMap<String, String>,
) -> Value {
    let mut env: Map<_, _> =
        launcher.variables.iter().map(|(k, v)| (k.clone(), json!(v))).collect();
    let mut fields = entry.as_object().cloned().unwrap_or_default();
    fields.retain(|key, _| !LAUNCH.iter().chain(&SIGN_IN).any(|gone| gone == key));
    if client != Client::Codex {
        env.extend(relayed.iter().map(|(name, spelling)| (name.clone(), json!(spelling))));
    } else if !relayed.is_empty() {
        fields.insert("env_vars".into(), relayed.keys().cloned().collect());
    }
    for key in ["type", "transportType"] {
        fields.get_mut(key).into_iter().for_each(|kind| *kind = "stdio".into());
    }
    let (mut changed, keys) = (Value::from(fields), program_keys(entry));
    *slot(&mut changed, keys) = json!(launcher.program);
    let nest = keys.split_last().map_or(keys, |(_, nest)| nest);
    let launch = slot(&mut changed, nest);
    *slot(launch, &["args"]) = args.into();
    if !env.is_empty() {
        *slot(launch, &["env"]) = env.into();
    }
    if nest == ["transport"] {
        *slot(launch, &["type"]) = "stdio".into();
    }
    changed
}

fn translate(value: &mut Value, references: &mut References<'_>) {
    match value {
        Value::String(text) => *text = references.translate(text),
        Value::Array(items) => items.iter_mut().for_each(|it| translate(it, references)),
        Value::Object(fields) => fields.values_mut().for_each(|it| translate(it, references)),
        Value::Number(number) => *value = number.to_string().into(),
        _ => {}
    }
}

fn table_of(server: &Server) -> Value {
    let texts = |values: &BTreeMap<String, EnvValue<Template>>| -> Value {
        let text = |value: &EnvValue<Template>| match value {
            EnvValue::Text(text) => Some(text.as_str().to_owned()),
            EnvValue::Reference(_) => None,
        };
        values.iter().filter_map(|(name, value)| Some((name, text(value)?))).collect()
    };
    let mut table = match &server.launch {
        Launch::Command { command, args, env, cwd } => json!({
            "command": command.as_str(), "args": Vec::from_iter(args.iter().map(Template::as_str)),
            "cwd": cwd.as_ref().map(Template::as_str), "env": texts(env),
        }),
        Launch::Url { url, headers, transport } => json!({
            "url": url.as_str(), "transport": (*transport == Transport::Sse).then_some("sse"),
            "headers": texts(headers),
        }),
    };
    let unset = [json!(null), json!([]), json!({})];
    table.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !unset.contains(value)));
    table
}
