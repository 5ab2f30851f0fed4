//! Reads `kordon.toml`, and the server lists of MCP clients as they are.

mod client;
mod client_list;
pub mod console;
pub mod detection;
mod discovery;
mod error;
mod guard;
mod home;
pub mod oauth;
mod save;
mod server;
mod source;
pub mod team;
mod template;
mod trust;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use kordon_policy::{Profile, Trust};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use client::Client;
pub use client_list::server_in;
pub use discovery::{ClientList, Machine, Place, starts_kordon};
pub use error::{ConfigError, closest};
pub use guard::{Binding, Guard, Limit, Override, Period};
pub use home::Home;
pub use save::{PRIVATE, save};
pub use server::{Launch, Server, Transport};
pub use source::Source;
pub use template::{Template, Unresolved};
pub use trust::{Trusted, is_versioned};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "kordon.toml")]
pub struct Config {
    pub version: Version,
    pub profile: Profile,
    /// Cedar files, relative to this one.
    pub policies: Vec<Template>,
    pub tools: Listing,
    /// Whether to offer the tool that runs JavaScript.
    pub scripts: bool,
    pub trust: Trust,
    /// The identities in each group.
    pub groups: IndexMap<String, Vec<String>>,
    pub approvals: team::Approvals,
    pub scan: Scan,
    pub detection: detection::Detection,
    /// A PostgreSQL URL, to share state between replicas.
    pub database: Option<Template>,
    pub serve: team::Serve,
    /// The OpenID Connect providers whose access tokens `kordon serve` accepts.
    pub providers: IndexMap<String, oauth::Provider>,
    pub console: console::Console,
    pub telemetry: team::Telemetry,
    pub audit: team::Audit,
    pub servers: IndexMap<String, Server>,
    /// The file that it was read from.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scan {
    /// The fingerprints of findings that the user has looked at and accepts.
    pub accept: Vec<String>,
}

/// How tools are offered to the client.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Listing {
    #[default]
    All,
    /// A few fixed tools that search for the others and call them.
    Lazy,
}

/// The version of the file's format.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "i64", into = "i64")]
#[schemars(extend("const" = 1))]
pub struct Version;

impl Config {
    /// Reads the file that the user named, or else their own `kordon.toml` if they have one.
    pub fn load(named: Option<&Path>, home: &Home) -> Result<Self, ConfigError> {
        match named {
            Some(path) => {
                let source = Source::read(path)?;
                Trusted::check(&source, home)?;
                Self::parse(&source)
            }
            None if home.config_file().exists() => Self::parse(&Source::read(&home.config_file())?),
            None => Ok(Self { path: home.config_file(), ..Self::default() }),
        }
    }

    /// For a look at the file. One that is to be obeyed goes through [`load`](Self::load).
    pub fn parse(source: &Source) -> Result<Self, ConfigError> {
        let mut config = match client_list::servers(source)? {
            Some(servers) => Self { servers, ..Self::default() },
            None => source.toml()?,
        };
        config.servers.retain(|_, server| server.enabled);
        config.check_providers().map_err(|cause| ConfigError::new(&source.path, cause))?;
        Ok(Self { path: source.path.clone(), ..config })
    }

    /// In the draft that editors' TOML plug-ins read.
    pub fn schema() -> schemars::Schema {
        schemars::generate::SchemaSettings::draft07()
            .into_generator()
            .into_root_schema_for::<Self>()
    }

    /// The user's Cedar files.
    pub fn policy_paths(&self) -> Result<Vec<PathBuf>, ConfigError> {
        self.policies.iter().map(|name| self.beside(name)).collect()
    }

    /// Those, and the declarations of wrapped commands.
    pub fn companions(&self) -> Result<Vec<PathBuf>, ConfigError> {
        let declarations = self.servers.values().filter_map(|server| server.wrap.as_ref());
        self.policies.iter().chain(declarations).map(|name| self.beside(name)).collect()
    }

    fn beside(&self, name: &Template) -> Result<PathBuf, ConfigError> {
        let name = name.resolve().map_err(|error| ConfigError::new(&self.path, error))?;
        Ok(self.path.parent().unwrap_or(Path::new("")).join(name))
    }
}

impl From<Version> for i64 {
    fn from(_: Version) -> Self {
        1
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
