//! JSON text that passed the strict check, read and edited in place.

mod check;
mod cursor;
mod object;
mod string;

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

pub use check::JsonError;
use cursor::Cursor;
pub use object::Object;

/// One JSON value as it was sent: valid UTF-8, on one line, with no duplicate key at any depth.
///
/// Cloning it or taking a part of it copies no text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(Bytes);

/// One step of [`Json::fold`], holding what the children were folded into.
#[derive(Debug)]
pub enum Node<'a, T> {
    String(Cow<'a, str>),
    /// A number, `true`, `false` or `null`, as it was written.
    Literal(&'a str),
    Array(Vec<T>),
    Object(Vec<(Cow<'a, str>, T)>),
}

impl Json {
    pub const EMPTY_OBJECT: Self = Self(Bytes::from_static(b"{}"));
    pub const NULL: Self = Self(Bytes::from_static(b"null"));

    pub fn parse(text: impl Into<Bytes>) -> Result<Self, JsonError> {
        let text = text.into();
        let layout = check::check(&text)?;
        let value = text.slice_ref(text.trim_ascii());
        if !layout.has_line_breaks {
            return Ok(Self(value));
        }
        // Both stdio and SSE end a message at a line break, and one can only be white space here.
        let flatten = |&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte };
        Ok(Self(value.iter().map(flatten).collect()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The JSON text itself; see [`Self::as_str`] for the content of a string.
    pub fn text(&self) -> &str {
        utf8(&self.0)
    }

    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        self.is_string().then(|| string::decode(self.text()))
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.is_number().then(|| self.text().parse().ok())?
    }

    pub fn is_string(&self) -> bool {
        self.0.starts_with(b"\"")
    }

    pub fn is_number(&self) -> bool {
        matches!(self.0.first(), Some(b'-' | b'0'..=b'9'))
    }

    pub fn is_object(&self) -> bool {
        self.0.starts_with(b"{")
    }

    pub fn is_array(&self) -> bool {
        self.0.starts_with(b"[")
    }

    pub fn is_true(&self) -> bool {
        self.as_bytes() == b"true"
    }

    pub fn is_null(&self) -> bool {
        *self == Self::NULL
    }

    /// Whether this is the string `expected`, however it is escaped.
    pub fn is(&self, expected: &str) -> bool {
        self.as_str().is_some_and(|text| text == expected)
    }

    /// The member `key`, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.members().find(|(name, _)| name == key).map(|(_, value)| self.part(value))
    }

    /// The value reached by following `keys` through nested objects.
    pub fn at<K: AsRef<str>>(&self, keys: &[K]) -> Option<Self> {
        keys.iter().try_fold(self.clone(), |value, key| value.get(key.as_ref()))
    }

    /// The items of an array; any other value has none.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        let mut cursor = self.is_array().then(|| Cursor::inside(&self.0));
        std::iter::from_fn(move || {
            let cursor = cursor.as_mut()?;
            cursor.has_next().then(|| self.part(cursor.value()))
        })
    }

    pub fn to_object(&self) -> Option<Object> {
        let member = |(key, value)| {
            let key = match key {
                Cow::Borrowed(key) => self.0.slice_ref(str::as_bytes(key)),
                Cow::Owned(key) => Bytes::from(key),
            };
            (key, self.part(value))
        };
        self.is_object().then(|| Object::from_unique(self.members().map(member)))
    }

    /// Reduces the value from its leaves upwards, in one pass.
    pub fn fold<'a, T>(&'a self, step: impl FnMut(Node<'a, T>) -> T) -> T {
        self.fold_first(usize::MAX, step)
    }

    /// The same, over only the first `items` of each array. An item can be two bytes of text, so
    /// holding a `T` for each may take dozens of times the memory of the message.
    pub fn fold_first<'a, T>(&'a self, items: usize, mut step: impl FnMut(Node<'a, T>) -> T) -> T {
        Cursor::new(&self.0).fold(items, &mut step)
    }

    /// Shows `rewrite` each string that is not a key, with its own key if it has one. Returns the
    /// value with the replacements made and all else untouched, or `None` if there were none.
    pub fn rewrite_strings(
        &self,
        mut rewrite: impl FnMut(&str, &str) -> Option<String>,
    ) -> Option<Self> {
        let (mut out, mut copied, mut at) = (Vec::new(), 0, 0);
        let mut key = Cow::Borrowed("");
        while let Some(gap) = self.0.get(at..)?.iter().position(|&byte| byte == b'"') {
            let (between, rest) = self.0.get(at..)?.split_at(gap);
            let (quoted, after) = rest.split_at(string::length(rest));
            let (start, text) = (at + gap, string::decode(utf8(quoted)));
            at = start + quoted.len();
            if after.trim_ascii_start().starts_with(b":") {
                key = text;
            } else if let Some(new) =
                rewrite(if between.trim_ascii() == b":" { &key } else { "" }, &text)
            {
                out.extend_from_slice(self.0.get(copied..start)?);
                string::encode(new.as_bytes(), &mut out);
                copied = at;
            }
        }
        (copied > 0).then(|| Self([&out, self.0.get(copied..).unwrap_or_default()].concat().into()))
    }

    /// A tree for rules to examine. Numbers beyond 64 bits are rounded, so never forward it.
    pub fn to_value(&self) -> Value {
        self.fold(|node| match node {
            Node::String(text) => Value::String(text.into_owned()),
            Node::Literal(text) => serde_json::from_str(text).unwrap_or_else(|_| {
                Value::from(if text.starts_with('-') { f64::MIN } else { f64::MAX })
            }),
            Node::Array(items) => Value::Array(items),
            Node::Object(members) => members.into_iter().collect(),
        })
    }

    /// A digest of what the value means: key order, white space and escapes do not count, and
    /// numbers count digit for digit.
    pub fn digest(&self) -> blake3::Hash {
        self.fold(|node: Node<'_, blake3::Hash>| {
            let mut hasher = blake3::Hasher::new();
            match node {
                Node::String(text) => hasher.update(b"s").update(text.as_bytes()),
                Node::Literal(text) => hasher.update(b"l").update(text.as_bytes()),
                Node::Array(items) => items
                    .iter()
                    .fold(hasher.update(b"a"), |hasher, item| hasher.update(item.as_bytes())),
                Node::Object(mut members) => {
                    members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
                    members.iter().fold(hasher.update(b"o"), |hasher, (key, value)| {
                        let length = (key.len() as u64).to_le_bytes();
                        hasher.update(&length).update(key.as_bytes()).update(value.as_bytes())
                    })
                }
            }
            .finalize()
        })
    }

    pub fn decode<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.0)
    }

    fn members(&self) -> impl Iterator<Item = (Cow<'_, str>, &[u8])> {
        let mut cursor = self.is_object().then(|| Cursor::inside(&self.0));
        std::iter::from_fn(move || {
            let cursor = cursor.as_mut()?;
            cursor.has_next().then(|| (cursor.key(), cursor.value()))
        })
    }

    fn part(&self, value: &[u8]) -> Self {
        Self(self.0.slice_ref(value))
    }
}

/// Checked text is only ever cut at ASCII punctuation, so the default is never taken.
fn utf8(checked: &[u8]) -> &str {
    simdutf8::basic::from_utf8(checked).unwrap_or_default()
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        let mut out = Vec::with_capacity(text.len() + 2);
        string::encode(text.as_bytes(), &mut out);
        Self(out.into())
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Self(Bytes::from_static(if value { b"true" } else { b"false" }))
    }
}

impl From<i64> for Json {
    fn from(number: i64) -> Self {
        Self(number.to_string().into())
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self(value.to_string().into())
    }
}

/// Collects into an array.
impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut out = vec![b'['];
        for item in items {
            if out.len() > 1 {
                out.push(b',');
            }
            out.extend_from_slice(&item.into().0);
        }
        out.push(b']');
        Self(out.into())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_slice(&self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
