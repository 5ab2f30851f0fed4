//! Finds the argument by which a tool chooses its operation.

use std::collections::BTreeMap;

use serde_json::Value;

use super::verbs::verb;
use super::{Evidence, effect, name, schema};
use crate::label::{Judge, Selector};
use crate::role::RoleTree;
use crate::text::{Words, split_words};
use crate::{Effect, Role};

const SELECTORS: Words =
    Words("method action operation op mode command subcommand verb httpmethod");
/// Verbs that leave the operation open.
const OPEN_VERBS: Words = Words("manage request call");
const HTTP_METHODS: [(&str, Effect); 7] = [
    ("get", Effect::Read),
    ("head", Effect::Read),
    ("options", Effect::Read),
    ("post", Effect::Send),
    ("patch", Effect::Send),
    ("put", Effect::Destructive),
    ("delete", Effect::Destructive),
];

/// The worst effect, and how to judge each call; `None` if no argument chooses.
pub(super) fn infer(
    evidence: &Evidence<'_>,
    effect: Effect,
    roles: &RoleTree,
) -> Option<(Effect, Judge)> {
    // A name that says what the tool does holds for every operation: `delete_job(mode: "list")`.
    let mut verbs =
        evidence.name.iter().filter(|word| !OPEN_VERBS.has(word)).filter_map(|word| verb(word));
    let is_open = verbs.all(|verb| !verb.is_firm && verb.effect < Effect::Destructive)
        && !roles.has(Role::Command);
    let floor = if is_open { Effect::Read } else { effect };

    let (key, field) = schema::fields(evidence.schema, evidence.schema).find(|&(key, field)| {
        SELECTORS.has(&split_words(key).concat())
            && !operations(key, field, evidence, roles).is_empty()
    })?;
    let effects: BTreeMap<_, _> = operations(key, field, evidence, roles)
        .into_iter()
        .map(|(operation, listed)| (operation, listed.max(floor)))
        .collect();
    // A tool with a read's name and all its marks only filters by the operation: audit logs do.
    if effect.is_read()
        && evidence.read_only_hint
        && !is_http(key, field, evidence, roles)
        && Words("list search check").has_any(&evidence.name)
    {
        return None;
    }
    let choices = schema::choices(field, evidence.schema);
    let is_complete =
        !choices.is_empty() && choices.iter().all(|choice| effects.contains_key(*choice));
    let listed = effects.values().copied().max()?;
    let worst = if is_complete { listed } else { listed.max(effect) };
    let is_uniform = effects.values().all(|&effect| effect == worst);
    Some((
        worst,
        if is_uniform {
            Judge::Nothing
        } else {
            Judge::Operations(vec![Selector::new(key, effects, evidence.schema)])
        },
    ))
}

fn operations(
    key: &str,
    field: &Value,
    evidence: &Evidence<'_>,
    roles: &RoleTree,
) -> BTreeMap<String, Effect> {
    let mut choices = schema::choices(field, evidence.schema);
    if is_http(key, field, evidence, roles) {
        let spellings = HTTP_METHODS.iter().flat_map(|&(method, effect)| {
            [(method.to_owned(), effect), (method.to_uppercase(), effect)]
        });
        return spellings
            .filter(|(method, _)| choices.is_empty() || choices.contains(&method.as_str()))
            .collect();
    }
    if choices.is_empty() && key != "command" {
        // Without an enum, the values are usually quoted in the description.
        choices = schema::description(field)
            .split(['"', '\'', '`'])
            .filter(|word| crate::text::is_made_of(word, "_-"))
            .collect();
    }
    let judged = choices
        .into_iter()
        .filter_map(|choice| Some((choice.to_owned(), name::read(&split_words(choice)).likely()?)));
    // The hint is about the worst operation, so it says nothing about each.
    let evidence = Evidence { destructive_hint: false, ..evidence.clone() };
    judged.map(|(choice, listed)| (choice, effect::refine(listed, &evidence, roles))).collect()
}

fn is_http(key: &str, field: &Value, evidence: &Evidence<'_>, roles: &RoleTree) -> bool {
    let choices = schema::choices(field, evidence.schema);
    let is_method =
        |choice: &&str| HTTP_METHODS.iter().any(|(method, _)| choice.eq_ignore_ascii_case(method));
    let mentions_http = roles.has(Role::Url) || schema::description(field).contains("HTTP");
    key.to_lowercase().ends_with("method")
        && choices.iter().all(is_method)
        && (mentions_http || !choices.is_empty())
}
