//! Settings that refer to variables.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer};

/// Text that may start with `~` and hold `${NAME}`, `${env:NAME}` or `${NAME:-default}`.
///
/// It is filled in when the server starts, so a missing variable costs only that server.
#[derive(Clone, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(extend("type" = ["string", "integer", "boolean"]))]
pub struct Template(String);

#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("the variable {0} is not set")]
    Variable(String),
    #[error("only the editor can fill in ${{{0}}}; use ${{env:NAME}} in its place")]
    Editor(String),
}

impl Template {
    /// One that stands for exactly `text`, which must not start with `~`.
    pub fn literal(text: &str) -> Self {
        Self(text.replace("${", "$${"))
    }

    /// The text as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn resolve(&self) -> Result<String, Unresolved> {
        self.resolve_with(|name| std::env::var(name).ok())
    }

    pub fn resolve_with(
        &self,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<String, Unresolved> {
        let (mut out, mut rest) = match self.0.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                (fill("HOME", &lookup)?, rest)
            }
            _ => (String::new(), self.0.as_str()),
        };
        while let Some((before, after)) = rest.split_once("${") {
            rest = after;
            match (before.strip_suffix('$'), after.split_once('}')) {
                (None, Some((reference, after))) => {
                    out.extend([before, &fill(reference, &lookup)?]);
                    rest = after;
                }
                (unescaped, _) => out.extend([unescaped.unwrap_or(before), "${"]),
            }
        }
        Ok(out + rest)
    }
}

fn fill(reference: &str, lookup: &impl Fn(&str) -> Option<String>) -> Result<String, Unresolved> {
    let reference = reference.strip_prefix("env:").unwrap_or(reference);
    if let Some((name, default)) = reference.split_once(":-") {
        return Ok(lookup(name).filter(|value| !value.is_empty()).unwrap_or(default.into()));
    }
    match reference {
        "userHome" => lookup("HOME"),
        "pathSeparator" | "/" => Some("/".into()),
        "workspaceFolder" => std::env::current_dir().ok().map(|path| path.display().to_string()),
        _ if reference.contains(':') => return Err(Unresolved::Editor(reference.into())),
        name => lookup(name),
    }
    .ok_or_else(|| Unresolved::Variable(reference.into()))
}

impl From<String> for Template {
    fn from(text: String) -> Self {
        Self(text)
    }
}

/// It may be a credential.
impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Template(…)")
    }
}

/// People write `PORT = 8080` and `DEBUG = true` without quotes.
impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde_json::Value;
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Bool(flag) => Ok(Self(flag.to_string())),
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            _ => Err(de::Error::custom("expected a string")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(text: &str) -> Result<String, String> {
        let lookup = |name: &str| matches!(name, "HOME" | "A").then(|| format!("<{name}>"));
        Template(text.into()).resolve_with(lookup).map_err(|error| error.to_string())
    }

    #[test]
    fn references_are_filled_in_and_other_text_is_kept() {
        assert_eq!(resolve("~/x ${A}${env:A} ${B:-b}").unwrap(), "<HOME>/x <A><A> b");
        assert_eq!(resolve("~a pa$$word $A $${A} ${").unwrap(), "~a pa$$word $A ${A} ${");
    }

    #[test]
    fn what_cannot_be_filled_in_is_named() {
        assert_eq!(resolve("${B}").unwrap_err(), "the variable B is not set");
        assert!(resolve("${input:key}").unwrap_err().contains("${input:key}"));
    }
}
