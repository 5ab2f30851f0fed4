//! Changes to TOML.

use serde_json::{Map, Value};
use toml_edit::{Decor, DocumentMut, Item, RawString, Table, TableLike};

type Settings = Map<String, Value>;

pub(super) fn patch(text: &str, old: &Settings, new: &Settings) -> Result<String, String> {
    let mut document = text.parse::<DocumentMut>().map_err(|it| it.message().to_owned())?;
    let homeless = patch_table(document.as_table_mut(), old, new);
    Ok(format!("{document}{homeless}"))
}

/// Comments on what is removed move above the nearest header. Returns those that found none.
fn patch_table(table: &mut dyn TableLike, old: &Settings, new: &Settings) -> String {
    let mut lost = String::new();
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        lost += &comments_on(table, key);
        table.remove(key);
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        match (table.get_mut(key), old.get(key), value) {
            (Some(item), Some(Value::Object(old)), Value::Object(new)) => {
                let inner = item.as_table_like_mut().map(|inner| patch_table(inner, old, new));
                lost += &settle(inner.unwrap_or_default(), item);
            }
            (Some(Item::Value(current)), ..) => {
                lost += &comments_in(current);
                let decor = current.decor().clone();
                *current = inline(value);
                *current.decor_mut() = decor;
            }
            _ => {
                lost += &comments_on(table, key);
                table.insert(key, item(value));
            }
        }
    }
    lost
}

fn settle(comments: String, item: &mut Item) -> String {
    let Item::Table(table) = item else { return comments };
    if table.is_empty() {
        table.set_implicit(false);
        table.set_dotted(false);
    }
    if table.is_implicit() || table.is_dotted() || comments.is_empty() {
        return comments;
    }
    let above = table.decor().prefix().and_then(RawString::as_str).unwrap_or("\n").to_owned();
    table.decor_mut().set_prefix(above + &comments);
    String::new()
}

fn comments_on(table: &dyn TableLike, key: &str) -> String {
    let Some((key, item)) = table.get_key_value(key) else { return String::new() };
    let own = match item {
        Item::Value(value) => comments_in(value) + &around(value.decor()),
        Item::Table(table) => around(table.decor()) + &comments_under(table),
        _ => String::new(),
    };
    around(key.leaf_decor()) + &own
}

fn comments_under(table: &dyn TableLike) -> String {
    table.iter().map(|(key, _)| comments_on(table, key)).collect()
}

fn comments_in(value: &toml_edit::Value) -> String {
    match value {
        toml_edit::Value::Array(items) => {
            let inner = items.iter().map(|item| around(item.decor()) + &comments_in(item));
            inner.chain([lines(items.trailing())]).collect()
        }
        toml_edit::Value::InlineTable(table) => comments_under(table) + &lines(table.trailing()),
        _ => String::new(),
    }
}

fn around(decor: &Decor) -> String {
    [decor.prefix(), decor.suffix()].into_iter().flatten().map(lines).collect()
}

fn lines(space: &RawString) -> String {
    let lines = space.as_str().unwrap_or_default().lines().map(str::trim);
    lines.filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

fn item(value: &Value) -> Item {
    let Value::Object(fields) = value else { return Item::Value(inline(value)) };
    let mut table: Table = fields.iter().map(|(key, value)| (key, item(value))).collect();
    table.set_implicit(!fields.is_empty() && fields.values().all(Value::is_object));
    Item::Table(table)
}

fn inline(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(inline).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, inline(value))).collect(),
    }
}
