//! A tool as the user has reshaped it. Pins, labels and rules go on naming the real one.

use kordon_config::Override;
use kordon_wire::{Json, Object};

use crate::catalog::List;
use crate::settings::Guard;

/// The name that the server's tool `real` goes by, unless another of its tools has that name.
pub(crate) fn alias<'a>(guard: &'a Guard, list: &List, real: &str) -> Option<&'a str> {
    guard
        .config()
        .overrides
        .get(real)?
        .name
        .as_deref()
        .filter(|alias| list.get(alias, false).is_none())
}

/// Changes all but the name. The model need not give an argument that Kordon fills in.
pub(crate) fn reshape(guard: &Guard, real: &str, definition: &mut Object) {
    let (none, bound) = (Override::default(), &guard.config().bind);
    let change = guard.config().overrides.get(real);
    if change.is_none() && bound.is_empty() {
        return;
    }
    let change = change.unwrap_or(&none);
    change.description.iter().for_each(|text| definition.set("description", &**text));
    definition.edit("inputSchema", |schema| {
        if let Some(mut properties) = schema.get("properties").and_then(Json::to_object) {
            properties.retain(|name| !change.conceals(name));
            schema.set("properties", properties);
        }
        let is_asked_for = |name: &Json| {
            name.as_str().is_none_or(|name| !change.conceals(&name) && !bound.contains_key(&*name))
        };
        let required = schema
            .get("required")
            .map(|names| names.items().filter(is_asked_for).collect::<Json>());
        required.into_iter().for_each(|names| schema.set("required", names));
    });
}

/// Adds the fixed arguments. Fails with the name of one that the caller may not set.
pub(crate) fn fill(change: &Override, arguments: &mut Object) -> Result<(), String> {
    let is_allowed = |name: &str, value: &Json| match change.fix.get(name) {
        Some(fixed) => value.to_value() == *fixed,
        None => !change.conceals(name),
    };
    if let Some((name, _)) = arguments.iter().find(|(name, value)| !is_allowed(name, value)) {
        return Err(name.into());
    }
    change.fix.iter().for_each(|(name, value)| arguments.set(name.clone(), value.clone()));
    Ok(())
}

/// A sentence for each override that does not fit the server's tools.
pub(crate) fn misfits(guard: &Guard, list: &List) -> Vec<String> {
    let mut found = Vec::new();
    for (tool, change) in &guard.config().overrides {
        let mut note = |what: String| {
            found.push(format!(
                "servers.{}.overrides.{tool} does not fit: {what}",
                guard.server.name
            ))
        };
        let Some(entry) = list.get(tool, false) else {
            note("the server offers no such tool".into());
            continue;
        };
        if let Some(name) = change.name.as_ref().filter(|_| alias(guard, list, tool).is_none()) {
            note(format!("the server has a tool called {name} already"));
        }
        let schema = entry.definition.object("inputSchema");
        let (declared, required) =
            (schema.object("properties"), schema.get("required").cloned().unwrap_or(Json::NULL));
        for name in change.fix.keys().chain(&change.hide_arguments) {
            if !declared.has(name) {
                note(format!("the tool has no argument {name}"));
            } else if !change.fix.contains_key(name) && required.items().any(|other| other.is(name))
            {
                note(format!("{name} is required, so give it a value under `fix`"));
            }
        }
    }
    found
}
