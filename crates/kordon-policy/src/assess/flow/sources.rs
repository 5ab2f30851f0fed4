//! What a call reads, by the names under which a session remembers it.

use kordon_labels::{
    AddressClass, Effect, Endpoint, LocalPath, Normal, Repository, Role, Visibility,
};

use crate::assess::targets::is_documentation;
use crate::{Assessment, Checkout, Surroundings, key};

/// Something private that a session has read.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub name: String,
    /// The server that it was read through, which therefore has it already.
    pub server: String,
}

impl Assessment<'_> {
    /// What the session will have read once it has this call's result.
    pub fn sources(&self, results: Visibility, surroundings: &impl Surroundings) -> Vec<Source> {
        let site = |endpoint: &Endpoint| {
            let is_public =
                results == Visibility::Public && endpoint.host.class() == AddressClass::Public;
            (!is_public && !is_documentation(endpoint)).then(|| key::host(endpoint))
        };
        let mut names: Vec<Option<String>> = (self.action.targets.iter())
            .filter_map(|target| match &target.value {
                Normal::Url(url) => Some(site(url.endpoint())),
                Normal::Host(endpoint) => Some(site(endpoint)),
                _ if results == Visibility::Public => None,
                Normal::Path(path) if self.setting.is_local => {
                    Some(Some(self.source_of(path, surroundings)))
                }
                Normal::Repository(name) => Some(Some(self.name_of(name, surroundings))),
                _ => None,
            })
            .collect();
        if names.is_empty() || !self.setting.pages.is_empty() && self.effect != Effect::Fetch {
            names.extend(self.setting.pages.iter().map(site));
        }
        // A query or a command can read anything that the server can.
        let reads_anything =
            self.action.targets.iter().any(|t| matches!(t.role, Role::Sql | Role::Command));
        if (names.is_empty() || reads_anything) && results == Visibility::Private {
            names.push(Some(format!("server {}", self.setting.server)));
        }
        names.sort();
        names.dedup();
        names
            .into_iter()
            .flatten()
            .map(|name| Source { name, server: self.setting.server.into() })
            .collect()
    }

    /// The sources of the local files that a call which is no mere read takes along.
    pub(super) fn files_read(&self, surroundings: &impl Surroundings) -> Vec<String> {
        let takes_along = self.setting.is_local && self.effect != Effect::Read;
        let files = self.action.targets.iter().filter(|t| takes_along && t.role == Role::Path);
        files
            .filter_map(|target| match &target.value {
                Normal::Path(path) => Some(self.source_of(path, surroundings)),
                _ => None,
            })
            .collect()
    }

    /// A working folder and its remotes are one source, called after the first remote.
    fn source_of(&self, path: &LocalPath, surroundings: &impl Surroundings) -> String {
        if path.is_credential_store() {
            return format!("file {path}");
        }
        if let Some(checkout) = surroundings.checkout(path.as_path()) {
            return name_of_checkout(&checkout);
        }
        let folder = self
            .setting
            .folders
            .iter()
            .find(|folder| path.is_within(folder))
            .map(LocalPath::as_path);
        format!("folder {}", folder.or(path.as_path().parent()).unwrap_or(path.as_path()).display())
    }

    pub(super) fn name_of(&self, name: &Repository, surroundings: &impl Surroundings) -> String {
        let own = self
            .checkouts(surroundings)
            .find(|checkout| checkout.remotes.iter().any(|r| self.is_remote(name, r)));
        own.map_or_else(|| name_of_repository(name), |checkout| name_of_checkout(&checkout))
    }
}

fn name_of_checkout(checkout: &Checkout) -> String {
    checkout
        .remotes
        .first()
        .map_or_else(|| format!("folder {}", checkout.root.display()), name_of_repository)
}

fn name_of_repository(name: &Repository) -> String {
    match name.host().filter(|host| host.name() != Some("github.com")) {
        Some(host) => key::repository(&format!("{host}/{}", name.path())),
        None => key::repository(name.path()),
    }
}
