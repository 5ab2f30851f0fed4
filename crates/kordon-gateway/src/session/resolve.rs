//! Finds the server and the pinned definition behind a name or a URI.

use std::sync::Arc;

use kordon_config::closest;
use kordon_wire::{Method, Object, Reply, RpcError};

use super::Requester;
use crate::catalog::{Entry, Kind, List};
use crate::fleet::{Link, Unavailable};
use crate::flight::unanswered;
use crate::memory::View;
use crate::offer::overrides;
use crate::road;

/// Why a name leads nowhere.
pub(super) enum Miss {
    Unknown(RpcError),
    Down(Arc<Link>, Unavailable),
    /// With the server's own name for it, and the reason.
    Withheld(Arc<Link>, String, String),
}

impl Requester {
    pub(super) async fn resolve(
        &self,
        kind: Kind,
        name: &str,
    ) -> Result<(Arc<Link>, Arc<Entry>), Miss> {
        let is_combined = self.session.server.is_none();
        let link = self.fleet.find(|server| match &self.session.server {
            Some(only) => server.name == *only,
            None => server.prefix.strip(name).is_some(),
        });
        let unknown = |known: &[String]| {
            let names = known.iter().map(String::as_str);
            let name = name.get(..name.floor_char_boundary(200)).unwrap_or_default();
            let hint = closest(name, names)
                .map(|hint| format!(". Did you mean {hint}?"))
                .unwrap_or_default();
            let what = if kind == Kind::Tools { "tool" } else { "prompt" };
            Miss::Unknown(RpcError::invalid_params(format_args!("Unknown {what}: {name}{hint}")))
        };
        let link = link.ok_or_else(|| unknown(&[]))?;
        let settings = self.core().settings();
        let guard = settings
            .guard(&link.server.name)
            .filter(|guard| kind == Kind::Tools && !guard.config().overrides.is_empty());
        let find = |list: &List| {
            let Some(guard) = guard else { return list.get(name, is_combined).cloned() };
            let alias = |real: &str| overrides::alias(guard, list, real);
            let renamed =
                guard.config().overrides.keys().find(|real| {
                    alias(real).is_some_and(|own| self.exposed_name(&link, own) == name)
                });
            renamed
                .map_or_else(
                    || list.get(name, is_combined).filter(|entry| alias(&entry.name).is_none()),
                    |real| list.get(real, false),
                )
                .cloned()
        };
        if let Some(entry) = link.current(kind).and_then(|list| find(&list)) {
            return Ok((link, entry));
        }
        let list =
            Box::pin(link.list(kind)).await.map_err(|cause| Miss::Down(link.clone(), cause))?;
        let entry = find(&list).ok_or_else(|| {
            let is_it = |(own, _): &&(String, String)| self.exposed_name(&link, own) == name;
            if let Some((own, why)) = list.withheld.iter().find(is_it) {
                return Miss::Withheld(link.clone(), own.clone(), why.clone());
            }
            let policy = &settings.policy;
            let is_visible = |entry: &&Arc<Entry>| {
                !policy.always_denies(&self.session.principal, &entry.subject)
            };
            let exposed = |entry: &Arc<Entry>| {
                let alias = guard.and_then(|guard| overrides::alias(guard, &list, &entry.name));
                self.exposed_name(&link, alias.unwrap_or(&entry.name))
            };
            unknown(&list.entries.iter().filter(is_visible).map(exposed).collect::<Vec<_>>())
        })?;
        Ok((link, entry))
    }

    pub(super) fn missed(&self, miss: Miss, method: &Method, name: &str, params: &Object) -> Reply {
        match miss {
            Miss::Unknown(error) => Err(self.unknown(method, "name", name, params, error)),
            Miss::Withheld(link, own, why) => {
                let entry = road::Entry {
                    view: &View::blank(self.session.principal.clone()),
                    method,
                    server: &link.server.name,
                    name: &own,
                    definition: "",
                    arguments: &params.object("arguments").into(),
                };
                let reason = format!("{name} is withheld, because {why}");
                self.core().reject(entry, "withheld", reason).into_reply(method)
            }
            Miss::Down(link, cause) => {
                self.unknown(method, "server", name, params, link.error(&cause));
                unanswered(method, &link.server.name, &cause, false)
            }
        }
    }

    /// A URI is never tried on one server after another: it may itself be private.
    pub(super) async fn resolve_uri(
        &self,
        method: &Method,
        exposed: &str,
    ) -> Result<(Arc<Link>, Arc<str>), RpcError> {
        let named = |name: &str| self.fleet.find(|server| *server.name == *name);
        let known = || {
            let (server, uri) = match &self.session.server {
                Some(only) => (only.clone(), exposed),
                None => self.fleet.hub.owners.lock().resolve(exposed)?,
            };
            Some((named(&server)?, uri.into()))
        };
        if let Some(found) = known() {
            return Ok(found);
        }
        self.learn_uris().await;
        let guessed = || {
            let mut links = self.links();
            links.retain(|link| link.if_ready().is_some_and(|ready| ready.offers("resources")));
            let link = if links.len() == 1 {
                links.pop()
            } else {
                named(&self.fleet.hub.owners.lock().guess(exposed)?)
            };
            Some((link?, exposed.into()))
        };
        known().or_else(guessed).ok_or_else(|| {
            let error = RpcError::new(RpcError::RESOURCE_NOT_FOUND, "Resource not found");
            self.unknown(
                method,
                "resource",
                exposed,
                &Object::new(),
                error.with_data(Object::new().with("uri", exposed)),
            )
        })
    }
}
