//! `kordon policy check`. A misspelt name in a `deny` list is a rule that silently does nothing.

use std::sync::Arc;

use anyhow::Result;
use kordon_config::Source;
use kordon_gateway::Gateway;
use kordon_labels::glob_matches;
use kordon_policy::{Concern, Mention};

use super::{Known, known_tools, unknown};
use crate::output::{self, Status};

pub(super) async fn execute(gateway: &Arc<Gateway>, as_json: bool) -> Result<Status> {
    let (config, known) = (gateway.config(), known_tools(gateway).await?);
    let mut problems = Vec::new();
    let mut note = |source: &Source, word: &str, problem: String| {
        let places = ["\"", "'", ""]
            .into_iter()
            .filter_map(|quote| source.text.find(&format!("{quote}{word}{quote}")));
        let at = places.into_iter().next().unwrap_or(0);
        problems.push(
            source
                .error(at..at, problem)
                .with_hint("`kordon tools list` shows the names")
                .to_string(),
        );
    };

    let source = Source::read(&config.path)?;
    for (name, server) in &config.servers {
        let tools: Vec<_> = known.iter().filter(|known| known.server == *name).collect();
        let lists =
            [&server.allow, &server.ask, &server.deny].into_iter().chain(&server.only).flatten();
        let keys = server.guard.limits.keys().chain(server.guard.labels.keys());
        for pattern in lists.chain(keys).chain(&server.guard.listed) {
            if !tools.is_empty() && !tools.iter().any(|known| glob_matches(pattern, &known.tool)) {
                note(
                    &source,
                    pattern,
                    unknown(
                        &format!("tool of {name}"),
                        pattern,
                        tools.iter().map(|known| known.tool.clone()),
                    ),
                );
            }
        }
        if !tools.is_empty() {
            let definition_of = |tool: &str| {
                Some(tools.iter().find(|known| known.tool == tool)?.definition.clone())
            };
            for misfit in kordon_gateway::misfits(name, &server.guard, definition_of) {
                note(&source, "overrides", misfit);
            }
        }
        let servers = || config.servers.keys().cloned();
        for other in &server.guard.vouches_for {
            if !config.servers.contains_key(other) {
                note(&source, other, unknown("server", other, servers()));
            }
        }
        let arguments = || {
            tools.iter().filter_map(|known| {
                known.definition.at(&["inputSchema", "properties"])?.to_object()
            })
        };
        for bound in server.guard.bind.keys().filter_map(|path| path.split('.').next()) {
            if !tools.is_empty() && !arguments().any(|declared| declared.has(bound)) {
                let names = arguments().flat_map(|declared| {
                    declared.iter().map(|(key, _)| key.to_owned()).collect::<Vec<_>>()
                });
                note(&source, bound, unknown(&format!("argument of {name}"), bound, names));
            }
        }
    }
    let watched = config.detection.rules.iter().filter_map(|rule| rule.servers.as_ref());
    for pattern in watched.flat_map(|globs| &globs.0) {
        let bare = pattern.trim_start_matches('!');
        if !config.servers.keys().any(|name| glob_matches(bare, name)) {
            note(&source, pattern, unknown("server", bare, config.servers.keys().cloned()));
        }
    }
    for (path, file) in config.policy_paths()?.iter().zip(gateway.rule_files()) {
        let source = Source::read(path)?;
        let mentions = file.mentions();
        // A host's own tools are not known before they are called.
        let concerns_host = mentions.contains(&Mention::Server("host".into()));
        for mention in mentions {
            let (what, name, candidates): (_, _, Vec<_>) = match &mention {
                Mention::Server(name) => (
                    "server",
                    name,
                    config.servers.keys().cloned().chain(["host".into()]).collect(),
                ),
                Mention::Tool(name) if name.starts_with("host__") => continue,
                Mention::ToolName(name) if concerns_host || config.servers.contains_key(name) => {
                    continue;
                }
                Mention::Tool(name) => ("tool", name, known.iter().map(Known::name).collect()),
                Mention::ToolName(name) => {
                    ("tool", name, known.iter().map(|known| known.tool.clone()).collect())
                }
                Mention::Concern(name) => {
                    ("concern", name, Concern::names().map(String::from).collect())
                }
                Mention::Effect(name)
                    if serde_json::from_value::<kordon_labels::Effect>(name.as_str().into())
                        .is_ok() =>
                {
                    continue;
                }
                Mention::Effect(name) => ("effect", name, Vec::new()),
            };
            if !candidates.contains(name) {
                note(&source, name, unknown(what, name, candidates.into_iter()));
            }
        }
    }
    report(&problems, as_json)
}

pub(super) fn report(problems: &[String], as_json: bool) -> Result<Status> {
    match problems {
        _ if as_json => output::json(
            &problems
                .iter()
                .map(|problem| serde_json::json!({"problem": problem}))
                .collect::<Vec<_>>(),
        )?,
        [] => output::text("The configuration and its rules are sound.")?,
        _ => output::text(&problems.join("\n"))?,
    }
    Ok(Status::fine_if(problems.is_empty()))
}
