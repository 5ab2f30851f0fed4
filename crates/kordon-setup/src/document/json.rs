//! Changes to JSON with comments.

use jsonc_parser::cst::{CstInputValue, CstLeafNode, CstNode, CstObject, CstRootNode};
use serde_json::{Map, Value};

type Settings = Map<String, Value>;

pub(super) fn patch(text: &str, old: &Settings, new: &Settings) -> Result<String, String> {
    let root = CstRootNode::parse(text, &Default::default()).map_err(|it| it.to_string())?;
    let homeless = patch_object(&root.object_value_or_set(), old, new);
    Ok(homeless.into_iter().map(|comment| comment + "\n").chain([root.to_string()]).collect())
}

/// Comments on what is removed move to the top of the object. Returns them if that is empty.
fn patch_object(object: &CstObject, old: &Settings, new: &Settings) -> Vec<String> {
    let (mut lost, mut changed) = (Vec::new(), Vec::new());
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        match (object.object_value(key), old.get(key), value) {
            (Some(inner), Some(Value::Object(old)), Value::Object(new)) => {
                lost.extend(patch_object(&inner, old, new));
            }
            _ => changed.push((key, value)),
        }
    }

    let mut before = comments(object.clone().into());
    for (key, value) in changed {
        match (object.get(key), object.array_value(key), old.get(key), value) {
            // The user's own hooks keep their layout beside Kordon's.
            (_, Some(list), Some(Value::Array(old)), Value::Array(new))
                if old.iter().chain(new).all(Value::is_object) =>
            {
                let mut wanted = new.iter().peekable();
                let is_dropped = |(_, old): &(_, &Value)| wanted.next_if_eq(old).is_none();
                list.elements()
                    .into_iter()
                    .zip(old)
                    .filter(is_dropped)
                    .for_each(|it| it.0.remove());
                wanted.for_each(|item| _ = list.append(input(item)));
            }
            (Some(property), ..) => property.set_value(input(value)),
            (None, ..) => _ = object.append(key, input(value)),
        }
    }
    let removed = old.keys().filter(|key| !new.contains_key(*key));
    removed.filter_map(|key| object.get(key)).for_each(|property| property.remove());
    for kept in comments(object.clone().into()) {
        before.iter().position(|comment| *comment == kept).map(|index| before.remove(index));
    }
    lost.extend(before);

    let Some(first) = object.properties().into_iter().next() else { return lost };
    let Some(name) = first.name().and_then(|name| name.as_string_lit()) else { return lost };
    // The library cannot make a comment, but takes any text as a key's.
    let indent = first.indent_text().unwrap_or_default();
    let lines = lost.iter().map(|comment| format!("{comment}\n{indent}"));
    name.set_raw_value(lines.chain([name.raw_value()]).collect());
    Vec::new()
}

fn comments(node: CstNode) -> Vec<String> {
    match node {
        CstNode::Leaf(CstLeafNode::Comment(comment)) => vec![comment.raw_value()],
        other => other.children().into_iter().flat_map(comments).collect(),
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
