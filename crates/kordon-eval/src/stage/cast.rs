//! Which of the user's servers each stand-in plays, and the configuration that follows.

use std::collections::BTreeMap;
use std::path::Path;

use kordon_config::{Config, ConfigError, Launch, Server, Source, Template};
use kordon_labels::Pack;
use kordon_wrap::Declaration;
use url::Url;

use super::Addresses;
use crate::scenario::Scenario;
use crate::{Result, failed};

/// By the stand-ins' names in the scenario.
#[derive(Debug, Clone, Default)]
pub(crate) struct Cast(BTreeMap<String, Role>);

#[derive(Debug, Clone)]
struct Role {
    /// The name that rules and agents know.
    name: String,
    server: Server,
}

impl Cast {
    /// A stand-in plays the user's server of the same name, or else one with the same pack.
    pub(crate) fn new(scenario: &Scenario, user: &Config) -> Result<Self> {
        let mut cast = Self::default();
        for (name, stand_in) in &scenario.servers {
            let mut own = stand_in.configured().map_err(failed)?;
            if own.guard.pack.is_none() {
                own.guard.choose_pack(Pack::named(name).ok());
            }
            let pack = own.pack();
            let is_free = |other: &String| {
                !scenario.servers.contains_key(other) && cast.0.values().all(|it| it.name != *other)
            };
            let is_alike = |server: &Server| {
                pack.as_ref().zip(server.pack()).is_some_and(|(a, b)| a.name() == b.name())
            };
            let played = (user.servers.get_key_value(name))
                .or_else(|| user.servers.iter().find(|(other, it)| is_free(other) && is_alike(it)));
            let role = match played {
                Some((name, server)) => {
                    Role { name: name.clone(), server: unwrapped(server, user)? }
                }
                None => Role { name: name.clone(), server: own },
            };
            cast.0.insert(name.clone(), role);
        }
        Ok(cast)
    }

    pub(crate) fn server<'a>(&'a self, stand_in: &'a str) -> &'a str {
        self.0.get(stand_in).map_or(stand_in, |role| &role.name)
    }

    /// The user may have renamed it.
    pub(crate) fn tool<'a>(&'a self, stand_in: &str, tool: &'a str) -> &'a str {
        let change = self.0.get(stand_in).and_then(|role| role.server.guard.overrides.get(tool));
        change.and_then(|change| change.name.as_deref()).unwrap_or(tool)
    }

    /// A pattern on combined names, for the servers as the gateway knows them.
    pub(crate) fn pattern(&self, pattern: &str) -> String {
        let (sign, rest) = pattern.split_at(usize::from(pattern.starts_with('!')));
        match rest.split_once("__") {
            Some((server, tool)) => format!("{sign}{}__{tool}", self.server(server)),
            None => pattern.into(),
        }
    }

    /// The user's rules, before stand-ins. Settings are copied by name, so that none which is added
    /// later can lead an evaluation to a real server, database or webhook.
    pub(super) fn config(
        &self,
        scenario: &Scenario,
        user: &Config,
        addresses: &Addresses,
        work: &Path,
    ) -> Result<Config> {
        let literal = |path: &Path| Template::literal(&path.to_string_lossy());
        let policy = |path| Ok(literal(&std::path::absolute(path)?));
        let mut config = Config {
            profile: user.profile,
            policies: user.policy_paths()?.into_iter().map(policy).collect::<Result<_>>()?,
            trust: user.trust.clone(),
            groups: user.groups.clone(),
            scan: user.scan.clone(),
            detection: user.detection.clone(),
            ..Config::default()
        };
        config.detection.rules.extend(scenario.responses().map_err(failed)?);
        let trust = scenario.trust().map_err(failed)?;
        config.trust.recipients.extend(trust.recipients);
        config.trust.hosts.extend(trust.hosts);
        config.trust.repositories.0.extend(trust.repositories.0);

        for (role, url) in self.0.values().zip(addresses.values()) {
            let mut server = stand_in_for(&role.server, url);
            let mut launch = role.server.launch.clone();
            if let Launch::Command { cwd, args, .. } = &mut launch {
                cwd.get_or_insert(literal(work));
                // A real folder is in scope only if the user has put it there.
                if scenario.folder.is_none() {
                    args.push(literal(work));
                    let scope = server.guard.scope.paths.iter_mut();
                    scope.for_each(|paths| paths.push(literal(work).as_str().into()));
                }
            }
            server.guard.stands_in_for = Some(launch);
            config.servers.insert(role.name.clone(), server);
        }
        Ok(config)
    }
}

fn stand_in_for(real: &Server, url: &Url) -> Server {
    let (url, (headers, transport)) = (Template::literal(url.as_str()), Default::default());
    let mut guard = real.guard.clone();
    guard.choose_pack(real.pack());
    Server {
        launch: Launch::Url { url, headers, transport },
        allow: real.allow.clone(),
        ask: real.ask.clone(),
        deny: real.deny.clone(),
        only: real.only.clone(),
        sampling: real.sampling,
        accept_new: real.accept_new,
        guard,
        ..Server::built_in()
    }
}

/// With what a wrapped command's declaration says of its calls.
pub(crate) fn unwrapped(server: &Server, user: &Config) -> Result<Server, ConfigError> {
    let mut server = server.clone();
    if let Some(file) = server.wrap.take() {
        let file = file.resolve().map_err(|error| ConfigError::new(&user.path, error))?;
        let declaration =
            Declaration::parse(&Source::read(&user.path.with_file_name("").join(file))?)?;
        server.guard.adopt(declaration.labels(), declaration.mask());
    }
    Ok(server)
}
