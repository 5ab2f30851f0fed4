//! Guesses a label from a tool's name, description and schema.
//!
//! The rules know words, never tools. Where evidence conflicts the worse reading wins, because a
//! write taken for a read goes unasked, while the opposite mistake costs a question.

mod effect;
mod name;
mod operations;
mod prose;
mod roles;
mod schema;
mod verbs;

use std::collections::BTreeMap;

use serde_json::Value;

use self::prose::Summary;
use crate::label::Judge;
use crate::role::RoleTree;
use crate::text::split_words;
use crate::{Effect, Source, ToolLabel, Visibility};

/// Everything that a definition says about its tool.
#[derive(Clone)]
struct Evidence<'a> {
    name: Vec<String>,
    summary: Summary,
    schema: &'a Value,
    read_only_hint: bool,
    destructive_hint: bool,
}

pub(crate) fn label(name: &str, definition: &Value, schema: &Value) -> ToolLabel {
    let hint = |key| {
        definition.get("annotations").and_then(|hints| hints.get(key)?.as_bool()) == Some(true)
    };
    let evidence = Evidence {
        name: split_words(name),
        summary: Summary::of(
            definition.get("description").and_then(Value::as_str).unwrap_or_default(),
        ),
        schema,
        read_only_hint: hint("readOnlyHint"),
        destructive_hint: hint("destructiveHint"),
    };
    let by_words = effect::by_words(&evidence);
    let roles = roles::infer(&evidence, by_words);
    let (effect, judge) = judge(&evidence, by_words, &roles);
    ToolLabel {
        effect,
        effect_source: Source::Inference,
        judge,
        roles,
        results: Visibility::Private,
        vouches: BTreeMap::new(),
    }
}

fn judge(evidence: &Evidence<'_>, by_words: Effect, roles: &RoleTree) -> (Effect, Judge) {
    if effect::only_runs_sql(evidence, by_words, roles) {
        return (Effect::Execute, Judge::Statement);
    }
    let effect = effect::refine(by_words, evidence, roles);
    let sends_only_to_guests = (by_words, effect) == (Effect::Write, Effect::Send)
        && effect::refine(by_words, evidence, &RoleTree::default()) == Effect::Write
        && evidence.name.iter().any(|word| matches!(word.as_str(), "create" | "add" | "new"));
    let judge = if sends_only_to_guests { Judge::Recipients } else { Judge::Nothing };
    operations::infer(evidence, effect, roles).unwrap_or((effect, judge))
}
