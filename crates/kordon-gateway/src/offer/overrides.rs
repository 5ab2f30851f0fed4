//! A tool as the user has reshaped it. Pins, labels and rules go on naming the real one.

use kordon_config::Override;
use kordon_policy::Ground;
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

/// Adds the fixed arguments, unless the caller has set one that it may not.
pub(crate) fn fill(guard: &Guard, real: &str, arguments: Json) -> Result<Json, Ground> {
    let Some(change) = guard.config().overrides.get(real) else { return Ok(arguments) };
    let is_allowed = |name: &str, value: &Json| match change.fix.get(name) {
        Some(fixed) => value.to_value() == *fixed,
        None => !change.conceals(name),
    };
    let mut arguments = arguments.to_object().unwrap_or_default();
    if let Some((name, _)) = arguments.iter().find(|(name, value)| !is_allowed(name, value)) {
        return Err(Ground::denial(
            "override",
            format!("the argument {name} cannot be set; leave it out"),
        ));
    }
    change.fix.iter().for_each(|(name, value)| arguments.set(name.clone(), value.clone()));
    Ok(arguments.into())
}

pub(crate) fn misfits_in(guard: &Guard, list: &List) -> Vec<String> {
    misfits(&guard.server.name, guard.config(), |tool| {
        Some(list.get(tool, false)?.definition.to_json())
    })
}

/// A sentence for each override that does not fit the server's tools.
pub fn misfits(
    server: &str,
    config: &kordon_config::Guard,
    definition_of: impl Fn(&str) -> Option<Json>,
) -> Vec<String> {
    let mut found = Vec::new();
    for (tool, change) in &config.overrides {
        let mut note = |what: String| {
            found.push(format!("servers.{server}.overrides.{tool} does not fit: {what}"))
        };
        let Some(definition) = definition_of(tool) else {
            note("the server offers no such tool".into());
            continue;
        };
        if let Some(name) = change.name.as_ref().filter(|name| definition_of(name).is_some()) {
            note(format!("the server has a tool called {name} already"));
        }
        let required = definition.at(&["inputSchema", "required"]).unwrap_or(Json::NULL);
        let refuses = |schema: Json, value| {
            jsonschema::options()
                .offline()
                .build(&schema.to_value())
                .is_ok_and(|it| !it.is_valid(value))
        };
        for name in change.fix.keys().chain(&change.hide_arguments) {
            match (definition.at(&["inputSchema", "properties", name]), change.fix.get(name)) {
                (None, _) => note(format!("the tool has no argument {name}")),
                (Some(schema), Some(value)) if refuses(schema.clone(), value) => {
                    note(format!("the tool's schema refuses that value of {name}"))
                }
                (_, None) if required.items().any(|other| other.is(name)) => {
                    note(format!("{name} is required, so give it a value under `fix`"))
                }
                _ => {}
            }
        }
    }
    found
}
