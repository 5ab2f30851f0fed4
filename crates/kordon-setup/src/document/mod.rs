//! A JSON or TOML file that can be changed without disturbing the rest of it.

mod json;
mod toml;

use std::path::{Path, PathBuf};

use kordon_config::{ConfigError, Source};
use serde_json::{Map, Value};

#[derive(Clone)]
pub struct Document {
    source: Source,
    /// `None` if there is no such file.
    pub(crate) bytes: Option<Vec<u8>>,
    pub(crate) value: Value,
}

impl Document {
    /// A missing or blank file has no settings.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::of(path.into(), path.exists().then(|| Source::bytes(path)).transpose()?)
    }

    pub fn of(path: PathBuf, bytes: Option<Vec<u8>>) -> Result<Self, ConfigError> {
        let source = Source::decode(&path, bytes.as_deref().unwrap_or_default())?;
        let settings: Option<Map<_, _>> = match (source.text.trim().is_empty(), source.is_json()) {
            (true, _) => None,
            (_, true) => source.json()?,
            (_, false) => Some(source.toml()?),
        };
        Ok(Self { source, bytes, value: settings.unwrap_or_default().into() })
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn settings(&self) -> &Value {
        &self.value
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The file's bytes with `target` as its settings. Comments, order, line ends and encoding stay.
    pub fn rewritten(&self, target: &Value) -> Result<Vec<u8>, ConfigError> {
        let (text, nothing) = (&self.source.text, Map::new());
        let [old, new] = [&self.value, target].map(|it| it.as_object().unwrap_or(&nothing));
        let patch = if self.source.is_json() { json::patch } else { toml::patch };
        let mut patched = patch(text, old, new).map_err(|it| ConfigError::new(self.path(), it))?;
        if text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count() {
            patched = patched.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let bytes = self.encode(&patched);
        match Self::of(self.path().into(), Some(bytes.clone())) {
            Ok(result) if result.value == *target => Ok(bytes),
            _ => Err(ConfigError::new(self.path(), "it cannot be changed safely")
                .with_hint("look for a key that is there twice, and keep only one")),
        }
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let marked = format!("\u{feff}{text}");
        match self.bytes.as_deref().unwrap_or_default() {
            [0xef, 0xbb, 0xbf, ..] => marked.into(),
            [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into(),
        }
    }
}

/// Its text may hold credentials.
impl std::fmt::Debug for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Document").field(&self.path()).finish()
    }
}

/// The setting under these keys, for which tables are made as needed.
pub(crate) fn slot<'a>(value: &'a mut Value, keys: &[impl AsRef<str>]) -> &'a mut Value {
    keys.iter().fold(value, |value, key| {
        if !value.is_object() {
            *value = Map::new().into();
        }
        &mut value[key.as_ref()]
    })
}

pub(crate) fn at<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

/// The strings in a list.
pub(crate) fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}
