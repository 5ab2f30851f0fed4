//! Carries a change over to a file that has been edited meanwhile.

use serde_json::{Map, Value};

use crate::{entry, hooks};

/// `current` with the change between `from` and `to` made in it. The user's edits stand.
pub(crate) fn carry(current: &Value, from: &Value, to: &Value) -> Value {
    carry_part(Some(current), Some(from), Some(to)).unwrap_or_else(|| Map::new().into())
}

fn carry_part(current: Option<&Value>, from: Option<&Value>, to: Option<&Value>) -> Option<Value> {
    if from == to {
        return current.cloned();
    }
    if current == from {
        return to.cloned();
    }
    let merged = match current? {
        current if entry::is_server(current) => return carry_server(current, from, to),
        Value::Object(current) => Value::Object(carry_fields(current, from, to)),
        Value::Array(current) => Value::Array(carry_items(current, from, to)),
        other => other.clone(),
    };
    let is_empty = merged.as_object().is_some_and(Map::is_empty)
        || merged.as_array().is_some_and(Vec::is_empty);
    (to.is_some() || !is_empty).then_some(merged)
}

/// Half of one launch and half of another would start neither.
fn carry_server(current: &Value, from: Option<&Value>, to: Option<&Value>) -> Option<Value> {
    let is_kordons = |entry| entry::kordon_launch(entry).is_some();
    let is_still_kordons = is_kordons(current) && from.is_some_and(is_kordons);
    let has_same_launch =
        |from: &Value| entry::LAUNCH.iter().all(|key| from.get(key) == current.get(key));
    match to {
        None if is_still_kordons => None,
        Some(_) if is_still_kordons || from.is_some_and(has_same_launch) => {
            let mut current = current.as_object()?.clone();
            for key in ["command", "args", "transport"] {
                current.extend(from?.get(key).map(|value| (key.into(), value.clone())));
            }
            Some(carry_fields(&current, from, to).into())
        }
        _ => Some(current.clone()),
    }
}

fn carry_fields(
    current: &Map<String, Value>,
    from: Option<&Value>,
    to: Option<&Value>,
) -> Map<String, Value> {
    let added = to.and_then(Value::as_object).into_iter().flat_map(Map::keys);
    let carry_field = |key: &String| {
        let [from, to] = [from, to].map(|side| side?.get(key));
        Some((key.clone(), carry_part(current.get(key), from, to)?))
    };
    let mut merged: Map<_, _> = current.keys().chain(added).filter_map(carry_field).collect();
    // What remains still needs its format's version.
    if let Some(version) = current.get("version").filter(|_| !merged.is_empty()) {
        merged.entry("version").or_insert(version.clone());
    }
    merged
}

fn carry_items(current: &[Value], from: Option<&Value>, to: Option<&Value>) -> Vec<Value> {
    let [from, to] = [from, to].map(|side| side.and_then(Value::as_array).map_or(&[][..], |it| it));
    let mut items = current.to_vec();
    for gone in from.iter().filter(|item| !to.contains(item)) {
        items.retain(|item| item != gone);
        hooks::remove_from(&mut items, |command| hooks::commands(gone).any(|it| it == command));
    }
    let added = to.iter().filter(|item| !from.contains(item) && !current.contains(item));
    items.extend(added.cloned());
    items
}
