//! Reads JSON Schemas through their lists, unions and local references.

use serde_json::Value;

/// Bounds the work on a schema that refers to itself.
const MAX_VARIANTS: usize = 32;

/// The properties that a value of this schema, or an item of it, may have.
pub(super) fn fields<'a>(
    schema: &'a Value,
    root: &'a Value,
) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let objects = variants(schema, root)
        .into_iter()
        .filter_map(|variant| variant.get("properties")?.as_object());
    objects.flatten().map(|(key, field)| (key.as_str(), field))
}

/// The fixed strings that the schema offers.
pub(super) fn choices<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a str> {
    let listed = |variant: &'a Value| list(variant, "enum").chain(variant.get("const"));
    variants(schema, root).into_iter().flat_map(listed).filter_map(Value::as_str).collect()
}

/// The values of a keyword such as `type` or `format`, in any variant.
pub(super) fn keywords<'a>(schema: &'a Value, root: &'a Value, keyword: &str) -> Vec<&'a str> {
    variants(schema, root)
        .into_iter()
        .flat_map(|variant| list(variant, keyword))
        .filter_map(Value::as_str)
        .collect()
}

pub(super) fn description(schema: &Value) -> &str {
    schema.get("description").and_then(Value::as_str).unwrap_or_default()
}

fn variants<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let mut variants = vec![schema];
    let mut next = 0;
    while let Some(&variant) = variants.get(next) {
        let referred =
            variant.get("$ref").and_then(|path| root.pointer(path.as_str()?.strip_prefix('#')?));
        let inner = ["items", "prefixItems", "anyOf", "oneOf", "allOf"]
            .into_iter()
            .flat_map(|keyword| list(variant, keyword));
        let room = MAX_VARIANTS.saturating_sub(variants.len());
        variants.extend(referred.into_iter().chain(inner).take(room));
        next += 1;
    }
    variants
}

fn list<'a>(schema: &'a Value, keyword: &str) -> std::slice::Iter<'a, Value> {
    match schema.get(keyword) {
        Some(Value::Array(values)) => values.iter(),
        Some(value) => std::slice::from_ref(value).iter(),
        None => [].iter(),
    }
}
