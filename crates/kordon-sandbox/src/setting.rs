//! A server's `sandbox` setting.

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::str::FromStr;

use kordon_labels::{Endpoint, Host, HostPattern, PatternError};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};

/// `"off"`, or a table that widens the sandbox.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    Off,
    On(Grants),
}

/// What a server gets on top of what every server gets. Paths may start with `~`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub hosts: Vec<HostRule>,
    /// Unix sockets that it may connect to.
    pub sockets: Vec<PathBuf>,
    /// For the server and its descendants together.
    pub memory_mb: Option<NonZeroU32>,
    pub processes: Option<NonZeroU32>,
}

/// A [`HostPattern`] that can also judge a name lookup, which has no port.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
pub struct HostRule {
    pattern: HostPattern,
    port: Option<u16>,
    written: String,
}

impl Setting {
    /// Adds what a server is known to need. The user's own limits stand.
    #[must_use]
    pub fn widened(self, more: &Grants) -> Self {
        match self {
            Self::Off => Self::Off,
            Self::On(grants) => Self::On(grants.and(more)),
        }
    }
}

impl Default for Setting {
    fn default() -> Self {
        Self::On(Grants::default())
    }
}

impl Grants {
    pub(crate) fn and(mut self, more: &Self) -> Self {
        self.read.extend_from_slice(&more.read);
        self.write.extend_from_slice(&more.write);
        self.hosts.extend_from_slice(&more.hosts);
        self.sockets.extend_from_slice(&more.sockets);
        self.memory_mb = self.memory_mb.or(more.memory_mb);
        self.processes = self.processes.or(more.processes);
        self
    }
}

impl HostRule {
    /// Without a port, whether any port would do.
    pub(crate) fn matches(&self, host: &Host, port: Option<u16>) -> bool {
        self.pattern.matches(&Endpoint { host: host.clone(), port: port.or(self.port) })
    }

    pub(crate) fn is_wildcard(&self) -> bool {
        self.written.starts_with('*')
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.port
    }
}

impl FromStr for HostRule {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let port = text.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        Ok(Self { pattern: text.parse()?, port, written: text.into() })
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl TryFrom<String> for HostRule {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        text.parse()
    }
}

/// Written out, since an untagged enum would hide which key of the table is wrong.
impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OffOrTable;

        impl<'de> Visitor<'de> for OffOrTable {
            type Value = Setting;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(r#""off", or a table with `read`, `write` or `hosts`"#)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Setting, E> {
                match text {
                    "off" => Ok(Setting::Off),
                    "on" => Ok(Setting::default()),
                    _ => Err(E::unknown_variant(text, &["off", "on"])),
                }
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Setting, A::Error> {
                Grants::deserialize(de::value::MapAccessDeserializer::new(table)).map(Setting::On)
            }
        }

        deserializer.deserialize_any(OffOrTable)
    }
}

impl schemars::JsonSchema for Setting {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Sandbox".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let grants = generator.subschema_for::<Grants>();
        schemars::json_schema!({"anyOf": [{"enum": ["on", "off"]}, grants]})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &str) -> Result<Setting, String> {
        serde_json::from_str(json).map_err(|error| error.to_string())
    }

    #[test]
    fn it_is_off_or_a_table_and_mistakes_are_named() {
        assert_eq!(parse(r#""off""#), Ok(Setting::Off));
        assert_eq!(parse("{}"), Ok(Setting::default()));
        assert!(parse(r#""of""#).unwrap_err().contains("`off`"));
        assert!(parse(r#"{"host": []}"#).unwrap_err().contains("unknown field `host`"));
        assert!(parse(r#"{"hosts": ["https://example.com"]}"#).unwrap_err().contains("scheme"));
    }
}
