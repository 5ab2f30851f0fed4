//! Reads a tool's schema as a lenient server would.

use serde_json::Value;

/// References in a schema may go round in circles.
const MAX_SCHEMAS: usize = 64;

/// `schema`, then those that it refers to or offers as a choice. `root` is the tool's whole schema.
pub(crate) fn alternatives<'a>(
    root: &'a Value,
    schemas: impl IntoIterator<Item = &'a Value>,
) -> Vec<&'a Value> {
    let (mut found, mut next) = (Vec::from_iter(schemas), 0);
    while let Some(schema) = found.get(next).filter(|_| next < MAX_SCHEMAS).copied() {
        let reference = schema.get("$ref").and_then(|to| to.as_str()?.strip_prefix('#'));
        found.extend(reference.and_then(|to| root.pointer(to)));
        let choices = ["allOf", "anyOf", "oneOf"].map(|name| schema.get(name)?.as_array());
        found.extend(choices.into_iter().flatten().flatten().take(MAX_SCHEMAS));
        next += 1;
    }
    found
}

/// Go's decoder fills the field `sql` from `SQL`, and from `ſql`.
pub(crate) fn is_same_but_for_case(one: &str, other: &str) -> bool {
    let folded = |name| str::chars(name).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    folded(one).eq(folded(other))
}

/// A declared name that `value` spells in other letter case, which no label or rule would match.
pub(crate) fn misspelt<'a>(
    root: &'a Value,
    schemas: impl IntoIterator<Item = &'a Value>,
    value: &Value,
) -> Option<&'a str> {
    if !value.is_array() && !value.is_object() {
        return None;
    }
    let schemas = alternatives(root, schemas);
    let parts = |name| schemas.iter().filter_map(move |schema| schema.get(name));
    let within = |schemas: &mut dyn Iterator<Item = &'a Value>, part| misspelt(root, schemas, part);
    let Some(members) = value.as_object() else {
        return value.as_array()?.iter().find_map(|item| within(&mut parts("items"), item));
    };
    let properties = || parts("properties").filter_map(Value::as_object);
    members.iter().find_map(|(key, member)| {
        let mut declared = properties().filter_map(|properties| properties.get(key)).peekable();
        if declared.peek().is_some() {
            return within(&mut declared, member);
        }
        let mut names = properties().flat_map(|properties| properties.keys()).map(String::as_str);
        let twin = names.find(|name| is_same_but_for_case(name, key));
        twin.or_else(|| within(&mut parts("additionalProperties"), member))
    })
}
