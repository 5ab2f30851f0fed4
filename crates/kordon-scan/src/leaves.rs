//! Walking a definition.

use std::fmt::Write;

use serde_json::Value;

/// A member's name, or a value with nothing inside.
pub(crate) enum Leaf<'v> {
    Key(&'v str),
    Value(&'v Value),
}

/// Calls `visit` with the place and the text of every key and string, known to the protocol or not.
pub(crate) fn texts<'v>(value: &'v Value, root: &str, mut visit: impl FnMut(&str, &'v str)) {
    leaves(value, &mut root.to_owned(), &mut |place, leaf| match leaf {
        Leaf::Key(text) => visit(place, text),
        Leaf::Value(value) => value.as_str().into_iter().for_each(|text| visit(place, text)),
    });
}

pub(crate) fn leaves<'v>(
    value: &'v Value,
    place: &mut String,
    visit: &mut impl FnMut(&str, Leaf<'v>),
) {
    /// Each finding copies its place, so a long key must not make that long.
    const MAX_KEY: usize = 80;

    let outer = place.len();
    match value {
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                place.extend((outer > 0).then_some('.'));
                place.extend(key.chars().take(MAX_KEY));
                visit(place, Leaf::Key(key));
                leaves(member, place, visit);
                place.truncate(outer);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                let _ = write!(place, "[{index}]");
                leaves(item, place, visit);
                place.truncate(outer);
            }
        }
        _ => visit(place, Leaf::Value(value)),
    }
}
