//! Reads `kordon.toml`, and the server lists of MCP clients as they are.

mod client_list;
mod discovery;
mod error;
mod guard;
mod home;
mod server;
mod source;
mod template;

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use kordon_policy::{Profile, Trust};
use serde::Deserialize;

pub use discovery::{ClientList, Machine, starts_kordon};
pub use error::{ConfigError, closest};
pub use guard::{Binding, Guard, Limit, Period};
pub use home::Home;
pub use server::{Launch, Server, Transport};
pub use source::Source;
pub use template::{Template, Unresolved};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub version: Version,
    pub profile: Profile,
    /// Cedar files, relative to this one.
    pub policies: Vec<Template>,
    pub tools: Listing,
    pub trust: Trust,
    /// The identities in each group.
    pub groups: IndexMap<String, Vec<String>>,
    pub approvals: Approvals,
    pub scan: Scan,
    pub serve: Serve,
    pub audit: Audit,
    pub servers: IndexMap<String, Server>,
    /// The file that it was read from.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scan {
    /// The fingerprints of findings that the user has looked at and accepts.
    pub accept: Vec<String>,
}

/// How tools are offered to the client.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Listing {
    #[default]
    All,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    /// How long a question waits for an answer, and an answer for its call.
    pub expire: Period,
}

impl Default for Approvals {
    fn default() -> Self {
        Self { expire: Period(Duration::from_secs(3600)) }
    }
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
            None => Ok(Self { path: home.config_file(), ..Self::default() }),
        }
    }

    pub fn parse(source: &Source) -> Result<Self, ConfigError> {
        let mut config = match client_list::servers(source)? {
            Some(servers) => Self { servers, ..Self::default() },
            None => source.toml()?,
        };
        config.servers.retain(|_, server| server.enabled);
        Ok(Self { path: source.path.clone(), ..config })
    }

    /// The user's Cedar files.
    pub fn policy_paths(&self) -> Result<Vec<PathBuf>, ConfigError> {
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let path =
            |name: &Template| name.resolve().map_err(|error| ConfigError::new(&self.path, error));
        self.policies.iter().map(|name| Ok(folder.join(path(name)?))).collect()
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
