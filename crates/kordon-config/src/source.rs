//! A file that a person wrote.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::ConfigError;

const MAX_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::decode(path, &Self::bytes(path)?)
    }

    pub fn bytes(path: &Path) -> Result<Vec<u8>, ConfigError> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| ConfigError::new(path, format!("cannot read it: {error}")))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(ConfigError::new(
                path,
                format!("it is larger than {} MiB", MAX_BYTES >> 20),
            ));
        }
        Ok(bytes)
    }

    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
        let source = Self { path: path.into(), text: text.into() };
        match source.text.find(char::REPLACEMENT_CHARACTER).filter(|_| has_errors) {
            Some(at) => {
                Err(source.error(at..at, "this is not UTF-8").with_hint("save the file as UTF-8"))
            }
            None => Ok(source),
        }
    }

    pub fn toml<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(&self.text)
            .map_err(|error| self.error(error.span().unwrap_or_default(), error.message()))
    }

    /// Reads JSON as editors do: comments and trailing commas are fine.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        if self.text.trim().is_empty() {
            return Err(self.error(0..0, "the file is empty"));
        }
        let options =
            jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
        jsonc_parser::parse_to_serde_value(&self.text, &options)
            .map_err(|error| self.error(error.range().start..error.range().end, error.kind()))
    }

    pub fn is_json(&self) -> bool {
        let extension = self.path.extension().unwrap_or_default();
        ["json", "jsonc"].iter().any(|json| extension.eq_ignore_ascii_case(json))
            || self.text.trim_start().starts_with(['{', '/'])
    }

    pub fn error(&self, span: Range<usize>, message: impl Display) -> ConfigError {
        ConfigError::new(&self.path, message).at(&self.text, span)
    }
}
