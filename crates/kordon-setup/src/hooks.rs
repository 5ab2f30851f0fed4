//! Kordon's hook among a host's settings.

use std::path::PathBuf;

use kordon_config::{Client, Machine};
use kordon_hooks::Host;
use serde_json::Value;

use crate::Launcher;
use crate::document::slot;
use crate::launcher::is_kordon;

pub(crate) fn hosts(machine: &Machine) -> [(Host, Client, PathBuf); 4] {
    [
        (Host::ClaudeCode, Client::ClaudeCode, machine.claude_settings.join("settings.json")),
        (Host::Cursor, Client::Cursor, machine.home.join(".cursor/hooks.json")),
        (Host::Codex, Client::Codex, machine.codex.join("hooks.json")),
        (Host::Gemini, Client::Gemini, machine.home.join(".gemini/settings.json")),
    ]
}

/// Adds the hook to each event that lacks a working one, after the user's own.
pub(crate) fn install(settings: &mut Value, host: Host, launcher: &Launcher) -> Result<(), String> {
    let wanted = host.settings(&launcher.hook_command(host));
    let misshapen = |key: &str| format!("`{key}` is not of the shape that the host reads");
    if settings.get("hooks").is_some_and(|hooks| !hooks.is_object()) {
        return Err(misshapen("hooks"));
    }
    if let Some(version) = wanted.get("version").filter(|_| settings.get("version").is_none()) {
        *slot(settings, &["version"]) = version.clone();
    }
    for (event, entries) in wanted.get("hooks").and_then(Value::as_object).into_iter().flatten() {
        let list = slot(settings, &["hooks", event]);
        let mut items = match list.take() {
            Value::Null => Vec::new(),
            Value::Array(items) => items,
            _ => return Err(misshapen(event)),
        };
        remove_from(&mut items, |command| works(command, launcher) == Some(false));
        if !items.iter().flat_map(commands).any(|command| works(command, launcher).is_some()) {
            items.extend(entries.as_array().into_iter().flatten().cloned());
        }
        *list = items.into();
    }
    Ok(())
}

pub(crate) fn is_mentioned(settings: &Value, launcher: &Launcher) -> bool {
    let events = settings.get("hooks").and_then(Value::as_object).into_iter().flatten();
    let items = events.filter_map(|(_, items)| items.as_array()).flatten();
    items.flat_map(commands).any(|command| works(command, launcher).is_some())
}

/// The setting by which the host runs no hooks at all.
pub(crate) fn switch_that_is_off(settings: &Value) -> Option<&'static str> {
    let switches = [("/disableAllHooks", true), ("/hooksConfig/enabled", false)];
    let is_set = |(key, off): &(&str, bool)| settings.pointer(key) == Some(&Value::Bool(*off));
    switches.into_iter().find(is_set).map(|(key, _)| key.trim_start_matches('/'))
}

/// The commands of one item of an event's list, which is a hook or a group of them.
pub(crate) fn commands(item: &Value) -> impl Iterator<Item = &str> {
    let grouped = item.get("hooks").and_then(Value::as_array).into_iter().flatten();
    grouped.chain([item]).filter_map(|hook| hook.get("command")?.as_str())
}

/// Takes out the hooks with such a command, and each group that had no others.
pub(crate) fn remove_from(items: &mut Vec<Value>, is_unwanted: impl Fn(&str) -> bool) {
    items.retain_mut(|item| {
        if !commands(item).any(&is_unwanted) {
            return true;
        }
        item.get_mut("hooks").and_then(Value::as_array_mut).is_some_and(|group| {
            group.retain(|hook| !commands(hook).any(&is_unwanted));
            !group.is_empty()
        })
    });
}

/// Whether it can start and finds this configuration, or `None` if it is not Kordon's hook.
fn works(command: &str, launcher: &Launcher) -> Option<bool> {
    let words = shlex::split(command)?;
    let is_hook = |pair: &[String]| matches!(pair, [it, verb] if is_kordon(it) && verb == "hook");
    let (before, rest) = words.split_at(words.windows(2).position(is_hook)?);
    let (program, args) = rest.split_first()?;
    let assignments = before.iter().filter_map(|word| word.split_once('='));
    let variables: Vec<_> = assignments.map(|(name, value)| (name.into(), value.into())).collect();
    let is_by_runner = before.iter().any(|word| word != "env" && !word.contains('='));
    Some((is_by_runner || !launcher.is_gone(program)) && launcher.is_meant(args, &variables))
}
