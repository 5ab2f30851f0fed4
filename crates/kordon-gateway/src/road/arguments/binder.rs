//! Holds one argument to the caller's own value.

use kordon_wire::{Json, Object};
use serde_json::Value;

use crate::schema::alternatives;

pub(super) struct Binder<'a> {
    /// The tool's whole schema.
    pub root: &'a Value,
    pub expected: &'a str,
}

impl<'a> Binder<'a> {
    /// Checks the value at `path`, in every item of a list, or fills it in where the schema declares
    /// it. `None` if it is someone else's.
    pub(super) fn bind(
        &self,
        value: &Json,
        path: &[&str],
        schema: Option<&'a Value>,
    ) -> Option<Json> {
        if value.is_array() {
            // To a server, an empty list of users may mean all of them.
            if path.is_empty() && value.items().next().is_none() {
                return Some(Json::from_iter([self.own(self.find(schema, "/items"))?]));
            }
            let items = self.find(schema, "/items");
            return value.items().map(|item| self.bind(&item, path, items)).collect();
        }
        let Some((key, rest)) = path.split_first() else {
            let is_own =
                value.is(self.expected) || (value.is_number() && value.text() == self.expected);
            return (is_own && !self.expected.is_empty()).then(|| value.clone());
        };
        let (given, declared) =
            (value.to_object()?, self.find(schema, &format!("/properties/{key}")));
        let mut object = given.clone();
        if declared.is_some() && given.get(key).is_none_or(Json::is_null) {
            let blank = match rest {
                _ if self.find(declared, "/items").is_some() => Json::from_iter::<[Json; 0]>([]),
                [] => self.own(declared)?,
                _ => Object::new().into(),
            };
            object.set((*key).to_owned(), self.bind(&blank, rest, declared)?);
        }
        // A server may read `USER_ID` or `userId` as `user_id`.
        for (name, member) in given.iter().filter(|(name, _)| folded(name) == folded(key)) {
            if !member.is_null() {
                object.set(name.to_owned(), self.bind(member, rest, declared)?);
            }
        }
        Some(object.into())
    }

    /// The caller's value, in the type that the schema wants.
    fn own(&self, schema: Option<&'a Value>) -> Option<Json> {
        let kind = self.find(schema, "/type").and_then(Value::as_str);
        let number = self
            .expected
            .parse::<i64>()
            .ok()
            .filter(|_| matches!(kind, Some("integer" | "number")));
        (!self.expected.is_empty()).then(|| number.map_or(self.expected.into(), Json::from))
    }

    /// A part of `schema`, or of a schema that it refers to or offers as a choice.
    fn find(&self, schema: Option<&'a Value>, pointer: &str) -> Option<&'a Value> {
        alternatives(self.root, schema).into_iter().find_map(|schema| schema.pointer(pointer))
    }
}

fn folded(name: &str) -> String {
    name.to_uppercase().to_lowercase().replace(['_', '-'], "")
}
