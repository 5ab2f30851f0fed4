//! One level of a JSON object, open for editing.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;

use super::{Json, string, utf8};

/// The members of an object in their order, each value still the text that was sent.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Object(Vec<(Bytes, Json)>);

impl Object {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn str(&self, key: &str) -> Option<Cow<'_, str>> {
        self.get(key)?.as_str()
    }

    /// The member `key` as an object; empty if it is absent or anything else.
    pub fn object(&self, key: &str) -> Self {
        self.get(key).and_then(Json::to_object).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.0.iter().map(|(key, value)| (utf8(key), value))
    }

    /// Replaces each value for which `edit` returns one.
    pub fn edit_each(&mut self, mut edit: impl FnMut(&str, &Json) -> Option<Json>) {
        for (key, value) in &mut self.0 {
            if let Some(edited) = edit(utf8(key), value) {
                *value = edited;
            }
        }
    }

    pub fn set(&mut self, key: impl Into<Cow<'static, str>>, value: impl Into<Json>) {
        let (key, value) = (key.into(), value.into());
        match self.0.iter_mut().find(|(name, _)| *name == *key) {
            Some((_, slot)) => *slot = value,
            None => self.0.push(match key {
                Cow::Borrowed(key) => (key.into(), value),
                Cow::Owned(key) => (key.into(), value),
            }),
        }
    }

    pub fn set_if_absent(&mut self, key: &'static str, value: impl Into<Json>) {
        if !self.has(key) {
            self.set(key, value);
        }
    }

    #[must_use]
    pub fn with(mut self, key: impl Into<Cow<'static, str>>, value: impl Into<Json>) -> Self {
        self.set(key, value);
        self
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let index = self.0.iter().position(|(name, _)| name == key)?;
        Some(self.0.remove(index).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|(key, _)| keep(utf8(key)));
    }

    /// Edits the nested object `key`. It is created if need be, and dropped if the edit empties it.
    pub fn edit<T>(&mut self, key: &'static str, edit: impl FnOnce(&mut Self) -> T) -> T {
        let mut nested = self.object(key);
        let was_empty = nested.is_empty();
        let result = edit(&mut nested);
        if !nested.is_empty() {
            self.set(key, nested);
        } else if !was_empty {
            self.remove(key);
        }
        result
    }

    /// Edits each object in the array `key`, if there is such an array.
    pub fn edit_items(&mut self, key: &'static str, mut edit: impl FnMut(&mut Self)) {
        let Some(array) = self.get(key).filter(|value| value.is_array()) else { return };
        let edited = array.items().map(|item| match item.to_object() {
            Some(mut object) => {
                edit(&mut object);
                object.into()
            }
            None => item,
        });
        self.set(key, edited.collect::<Json>());
    }

    pub fn to_json(&self) -> Json {
        let mut out = Vec::with_capacity(self.encoded_length());
        self.write(&mut out);
        Json(out.into())
    }

    /// The length of the text, unless a key needs escapes.
    pub fn encoded_length(&self) -> usize {
        self.0.iter().map(|(key, value)| key.len() + value.0.len() + 4).sum::<usize>() + 2
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(b'{');
        for (index, (key, value)) in self.0.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            string::encode(key, out);
            out.push(b':');
            out.extend_from_slice(&value.0);
        }
        out.push(b'}');
    }

    pub(super) fn from_unique(members: impl Iterator<Item = (Bytes, Json)>) -> Self {
        Self(members.collect())
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        object.to_json()
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_json().fmt(f)
    }
}
