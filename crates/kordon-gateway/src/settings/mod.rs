//! The configuration, compiled. A reload swaps the whole of it at once.

mod guard;
mod reload;
mod server;

use std::path::PathBuf;
use std::sync::Arc;

use kordon_config::{Config, ConfigError, Home, Source, closest};
use kordon_labels::LocalPath;
use kordon_policy::{Lists, Policy, PolicyError, RuleFile};

pub(crate) use self::guard::{Guard, Study};
pub(crate) use self::reload::keep_reloading;
pub use self::server::WRAPPED;
pub(crate) use self::server::{Resolved, Server};
use crate::catalog::names::Prefix;
use crate::disk::Disk;
use crate::{Gateway, StartError};

#[derive(Debug)]
pub(crate) struct Settings {
    pub config: Config,
    pub policy: Policy,
    pub guards: Vec<Arc<Guard>>,
    /// The configuration, its Cedar files and its declarations.
    pub files: Vec<PathBuf>,
    /// Those, the files that hold servers' secrets, and Kordon's state.
    pub protected: Vec<LocalPath>,
    /// Whether any label lets a field of a result vouch.
    pub has_vouching_fields: bool,
    /// The servers that this process offers, if not all.
    only: Option<Vec<String>>,
}

impl Gateway {
    /// Leaves out the other servers, now and after each reload.
    pub fn offer_only(&self, servers: Vec<String>) -> Result<(), ConfigError> {
        let settings = Settings::new(self.config(), self.store().paths())?;
        for name in servers.iter().filter(|name| settings.guard(name).is_none()) {
            tracing::warn!("no server is called {name:?}");
        }
        self.apply(settings.offering(Some(servers)));
        Ok(())
    }
}

impl Settings {
    pub(crate) fn new(
        config: Config,
        state: impl Iterator<Item = PathBuf>,
    ) -> Result<Self, ConfigError> {
        let policy_paths = config.policy_paths()?;
        let sources =
            policy_paths.iter().map(|path| Source::read(path)).collect::<Result<Vec<_>, _>>()?;
        let policy = compile(&config, &sources)?;

        let mut servers = config.servers.clone();
        let declarations =
            servers.values_mut().map(|server| server::unwrap_declaration(server, &config.path));
        let declarations: Vec<_> =
            declarations.filter_map(Result::transpose).collect::<Result<_, _>>()?;
        let names: Vec<&str> = config.servers.keys().map(String::as_str).collect();
        let guard = |(name, server): (&String, &kordon_config::Server)| {
            let server = Server {
                name: name.as_str().into(),
                prefix: Prefix::new(name, &names),
                config: server.clone(),
            };
            Guard::new(server, &config.path).map(Arc::new)
        };
        let guards: Vec<_> = servers.iter().map(guard).collect::<Result<_, _>>()?;
        let files = [vec![config.path.clone()], policy_paths, declarations].concat();
        let secrets = guards.iter().flat_map(|guard| guard.server.secret_files());
        let secrets = secrets.chain(config.oauth_secret_files());
        let setup = Home::locate().ok().map(|home| home.setup());
        let protected = files.iter().cloned().chain(state).chain(setup).chain(secrets);
        let protected = protected.filter_map(|path| Disk::resolve(&path)).collect();
        let mut labels = config.servers.values().flat_map(|server| server.guard.labels.values());
        let has_vouching_fields = labels.any(|label| !label.vouches.is_empty());
        Ok(Self { config, policy, guards, files, protected, has_vouching_fields, only: None })
    }

    fn offering(mut self, only: Option<Vec<String>>) -> Self {
        if let Some(names) = &only {
            self.guards.retain(|guard| names.iter().any(|name| **name == *guard.server.name));
        }
        Self { only, ..self }
    }

    pub(crate) fn guard(&self, server: &str) -> Option<&Arc<Guard>> {
        self.guards.iter().find(|guard| *guard.server.name == *server)
    }

    pub(crate) fn find(&self, name: &str) -> Result<&Arc<Guard>, StartError> {
        self.guard(name).ok_or_else(|| {
            let hint = closest(name, self.servers().map(|server| &*server.name));
            StartError::UnknownServer { name: name.into(), hint: hint.map(Into::into) }
        })
    }

    pub(crate) fn servers(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.guards.iter().map(|guard| &guard.server)
    }
}

fn compile(config: &Config, sources: &[Source]) -> Result<Policy, ConfigError> {
    let name_of = |source: &Source| {
        source.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    };
    let lists = config.servers.iter().map(|(name, server)| Lists {
        server: name,
        allow: &server.allow,
        ask: &server.ask,
        deny: &server.deny,
        only: server.only.as_deref(),
        sampling: server.sampling.is_granted(),
    });
    let mut roster = std::collections::HashMap::<_, Vec<_>>::new();
    for (group, members) in &config.groups {
        members
            .iter()
            .for_each(|member| roster.entry(member.clone()).or_default().push(group.clone()));
    }
    let files = sources.iter().map(|source| RuleFile::new(name_of(source), &source.text)).collect();
    Policy::new(config.profile, lists, files, roster).map_err(
        |PolicyError { file, message, span, hint }| {
            let error = match sources.iter().find(|source| name_of(source) == file) {
                Some(source) => source.error(span.unwrap_or_default(), message),
                None => ConfigError::new(&config.path, message),
            };
            error.with_hint(
                hint.unwrap_or("`kordon policy show --schema` lists what rules can use".into()),
            )
        },
    )
}
