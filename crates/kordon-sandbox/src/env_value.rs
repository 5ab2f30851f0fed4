//! A variable's value, given as text or by reference.

use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, Error};
use serde_json::Value;
use tokio::process::Command;

/// Long enough for a person to unlock a keychain.
const PATIENCE: Duration = Duration::from_secs(60);

/// `T` is the configuration's type for text.
#[derive(Clone, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(untagged)]
pub enum EnvValue<T = String> {
    Text(T),
    Reference(Reference<T>),
}

/// Where Kordon fetches a secret when the server starts. The server cannot reach that place itself.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reference<T> {
    Env(String),
    File(T),
    Command(Vec<T>),
}

impl<T> EnvValue<T> {
    /// `fill` turns configured text into plain text. No error quotes a value.
    pub async fn resolve(
        &self,
        fill: impl Fn(&T) -> Result<String, String>,
    ) -> Result<String, String> {
        let secret = match self {
            Self::Text(text) => return fill(text),
            Self::Reference(Reference::Env(name)) => {
                std::env::var(name).map_err(|_| format!("the variable {name} is not set"))?
            }
            Self::Reference(Reference::File(path)) => {
                let path = fill(path)?;
                std::fs::read_to_string(&path).map_err(|e| format!("cannot read {path}: {e}"))?
            }
            Self::Reference(Reference::Command(words)) => {
                output_of(&words.iter().map(fill).collect::<Result<Vec<_>, _>>()?).await?
            }
        };
        Ok(secret.trim_end_matches(['\r', '\n']).into())
    }

    /// The file that holds the secret, which belongs among the paths to protect.
    pub fn file(&self) -> Option<&T> {
        match self {
            Self::Reference(Reference::File(path)) => Some(path),
            _ => None,
        }
    }
}

async fn output_of(words: &[String]) -> Result<String, String> {
    let (program, args) = words.split_first().ok_or("`command` is empty")?;
    let running = Command::new(program).args(args).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, running)
        .await
        .map_err(|_| format!("`{program}` gave no secret within {} s", PATIENCE.as_secs()))?
        .map_err(|error| format!("cannot start `{program}`: {error}"))?;
    if !output.status.success() {
        return Err(format!("`{program}` failed ({}); run it yourself to see why", output.status));
    }
    String::from_utf8(output.stdout).map_err(|_| format!("`{program}` printed something not UTF-8"))
}

impl<T> From<T> for EnvValue<T> {
    fn from(text: T) -> Self {
        Self::Text(text)
    }
}

/// It may be a credential.
impl<T> fmt::Debug for EnvValue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("EnvValue(…)")
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for EnvValue<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            // The cause is dropped, since it may quote a secret that was put in the wrong place.
            table @ Value::Object(_) => Reference::deserialize(table).map(Self::Reference).map_err(|_| {
                Error::custom(r#"a reference is { env = "NAME" }, { file = "PATH" } or { command = ["PROGRAM", …] }"#)
            }),
            text => T::deserialize(text).map(Self::Text).map_err(Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    async fn resolve(value: Value) -> Result<String, String> {
        let value = EnvValue::<String>::deserialize(value).map_err(|error| error.to_string())?;
        value.resolve(|text| Ok(text.clone())).await
    }

    #[tokio::test]
    async fn each_kind_of_reference_yields_its_secret() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "planted\n").unwrap();
        assert_eq!(resolve(json!("plain\n")).await.unwrap(), "plain\n");
        assert_eq!(resolve(json!({"env": "PATH"})).await.ok(), std::env::var("PATH").ok());
        assert_eq!(resolve(json!({"file": file.path()})).await.unwrap(), "planted");
        assert_eq!(resolve(json!({"command": ["echo", "$a; b"]})).await.unwrap(), "$a; b");
    }

    #[tokio::test]
    async fn a_failure_names_the_reference_but_no_value() {
        let error = resolve(json!({"command": ["sh", "-c", "echo planted; exit 3"]})).await;
        assert_eq!(error.unwrap_err(), "`sh` failed (exit status: 3); run it yourself to see why");
        assert!(!resolve(json!({"command": "planted"})).await.unwrap_err().contains("planted"));
        assert!(
            resolve(json!({"env": "KORDON_UNSET"})).await.unwrap_err().contains("KORDON_UNSET")
        );
    }
}
