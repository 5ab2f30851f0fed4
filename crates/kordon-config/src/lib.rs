//! Reads `kordon.toml`, and the server lists of MCP clients as they are.

mod client_list;
mod error;
mod home;
mod server;
mod source;
mod template;

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

pub use error::{ConfigError, closest};
pub use home::Home;
pub use server::{Launch, Server, Transport};
pub use source::Source;
pub use template::{Template, Unresolved};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub version: Version,
    pub serve: Serve,
    pub audit: Audit,
    pub servers: IndexMap<String, Server>,
}

/// The version of the file's format.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(try_from = "i64")]
pub struct Version;

/// Who may reach `kordon serve`, besides having a token.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Serve {
    /// Names in the `Host` header, on top of loopback and the address that is listened on.
    pub hosts: Vec<String>,
    /// Origins of web pages, on top of those on the hosts above.
    pub origins: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    /// The size at which a journal goes on in a new file.
    pub rotate_bytes: u64,
}

impl Config {
    /// Reads the file that the user named, or else their own `kordon.toml` if they have one.
    pub fn load(named: Option<&Path>, home: &Home) -> Result<Self, ConfigError> {
        match named {
            Some(path) => Self::parse(&Source::read(path)?),
            None if home.config_file().exists() => Self::parse(&Source::read(&home.config_file())?),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(source: &Source) -> Result<Self, ConfigError> {
        let mut config = match client_list::servers(source)? {
            Some(servers) => Self { servers, ..Self::default() },
            None => source.toml()?,
        };
        config.servers.retain(|_, server| server.enabled);
        Ok(config)
    }
}

impl TryFrom<i64> for Version {
    type Error = String;

    fn try_from(version: i64) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            _ => Err(format!("this Kordon reads format version 1, not {version}; upgrade Kordon")),
        }
    }
}

impl Default for Audit {
    fn default() -> Self {
        Self { rotate_bytes: 64 << 20 }
    }
}
