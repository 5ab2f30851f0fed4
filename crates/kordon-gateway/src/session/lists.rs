//! The servers' lists, merged.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use kordon_config::Listing;
use kordon_labels::glob_matches;
use kordon_wire::{Json, Object, Reply, Revision, RpcError, meta};

use super::Requester;
use crate::catalog::{Entry, Kind, List};
use crate::fleet::{Link, Unavailable};
use crate::offer::{Fixed, fixed_tools, overrides};
use crate::settings::Guard;
use crate::translate::{Revisions, strip_modern_fields};

/// How long the other servers' entries wait for a slow one. Clients are told when it catches up.
const PATIENCE: Duration = Duration::from_secs(8);
/// Many clients read only the first page, so there is a second only when there must be.
const PAGE_BYTES: usize = 16 << 20;

type Presented = (Arc<Guard>, Arc<Entry>, Object);
type Lists = Vec<(Arc<Link>, Result<Arc<List>, Unavailable>)>;

impl Requester {
    pub(super) async fn list(&self, kind: Kind, params: &Object) -> Reply {
        let start = match params.get("cursor").filter(|cursor| !cursor.is_null() && !cursor.is(""))
        {
            None => Some(0),
            Some(cursor) => {
                cursor.as_str().and_then(|text| text.strip_prefix("kordon-")?.parse().ok())
            }
        };
        let start: usize =
            start.ok_or_else(|| RpcError::invalid_params("The cursor is not valid"))?;

        let settings = self.core().settings();
        let is_lazy = kind == Kind::Tools && settings.config.tools == Listing::Lazy;
        let lists_any = |link: &Arc<Link>| {
            settings.guard(&link.server.name).is_some_and(|guard| !guard.config().listed.is_empty())
        };
        let links = self.links();
        let servers: Vec<_> = links.iter().map(|link| &*link.server.name).collect();
        let fixed =
            if kind == Kind::Tools { fixed_tools(&settings.config, &servers) } else { Vec::new() };
        let lists = if is_lazy && !links.iter().any(lists_any) {
            Vec::new()
        } else {
            self.gather(kind, false).await
        };
        let mut result = match lists.as_slice() {
            [(link, Err(cause))] if self.session.server.is_some() => return Err(link.error(cause)),
            [(_, Ok(list))] if self.session.server.is_some() => list.rest.clone(),
            _ => Object::new(),
        };
        let is_listed = |(guard, entry, definition): &Presented| {
            let is_chosen =
                || guard.config().listed.iter().any(|pattern| glob_matches(pattern, &entry.name));
            let is_taken = || {
                Fixed::named(&definition.str("name").unwrap_or_default(), &settings.config)
                    .is_some()
            };
            kind != Kind::Tools || ((!is_lazy || is_chosen()) && !is_taken())
        };
        let own = self
            .present_all(kind, &lists)
            .into_iter()
            .filter(is_listed)
            .map(|(.., definition)| definition.to_json());
        let mut entries = fixed.into_iter().chain(own).skip(start).peekable();
        let mut bytes = 0;
        let page: Vec<_> = std::iter::from_fn(|| {
            let entry = entries.next_if(|_| bytes < PAGE_BYTES)?;
            bytes += entry.as_bytes().len();
            Some(entry)
        })
        .collect();
        if entries.peek().is_some() {
            result.set("nextCursor", format!("kordon-{}", start + page.len()));
        }
        result.set(kind.field(), Json::from_iter(page));

        let missing = lists.iter().filter_map(|(link, list)| {
            let cause = list.as_ref().err()?.to_string();
            Some(Object::new().with("server", &*link.server.name).with("reason", cause))
        });
        if let missing @ [_, ..] = missing.collect::<Vec<_>>().as_slice() {
            result.edit(meta::KEY, |meta| {
                meta.set(meta::UNAVAILABLE, Json::from_iter(missing.to_vec()))
            });
        }
        if !self.is_modern() {
            strip_modern_fields(&mut result);
        }
        Ok(result)
    }

    /// Learns which server each listed URI belongs to.
    pub(super) async fn learn_uris(&self) {
        let (resources, templates) =
            tokio::join!(self.gather(Kind::Resources, false), self.gather(Kind::Templates, false));
        self.present_all(Kind::Resources, &resources);
        self.present_all(Kind::Templates, &templates);
    }

    /// With `may_reuse`, a server is not asked for a list that is still current.
    pub(crate) async fn gather(&self, kind: Kind, may_reuse: bool) -> Lists {
        let links = self.links();
        let is_alone = links.len() == 1 && self.session.server.is_some();
        join_all(links.into_iter().map(async |link| {
            let list = if let Some(list) = link.current(kind).filter(|_| may_reuse) {
                Ok(list)
            } else if let Some(list) = link.remembered(kind, may_reuse).await {
                Ok(list)
            } else if is_alone {
                link.list(kind).await
            } else {
                link.list_within(kind, PATIENCE).await
            };
            if list.is_err() {
                link.note_missed();
            }
            (link, list)
        }))
        .await
    }

    /// What the caller may use, as the caller is to see it.
    pub(crate) fn present_all(&self, kind: Kind, lists: &Lists) -> Vec<Presented> {
        let (settings, mut all) = (self.core().settings(), Vec::new());
        let is_usable = |entry: &&Arc<Entry>| {
            !settings.policy.always_denies(&self.session.principal, &entry.subject)
        };
        for (link, list) in lists {
            let (Ok(list), Some(guard)) = (list, settings.guard(&link.server.name)) else {
                continue;
            };
            if kind == Kind::Tools {
                overrides::misfits_in(guard, list)
                    .iter()
                    .for_each(|misfit| tracing::warn!("{misfit}"));
            }
            let present = |entry: &Arc<Entry>| {
                (guard.clone(), entry.clone(), self.present(kind, link, guard, list, entry))
            };
            all.extend(list.entries.iter().filter(is_usable).map(present));
        }
        all
    }

    fn present(
        &self,
        kind: Kind,
        link: &Link,
        guard: &Guard,
        list: &List,
        entry: &Entry,
    ) -> Object {
        let mut definition = entry.definition.clone();
        let owners = || self.fleet.hub.owners.lock();
        let name = match (kind, overrides::alias(guard, list, &entry.name)) {
            (Kind::Tools, Some(alias)) => self.exposed_name(link, alias),
            _ if self.session.server.is_some() => entry.name.to_string(),
            (Kind::Tools | Kind::Prompts, _) => entry.combined_name.clone(),
            (Kind::Resources, _) => owners().expose(&link.server.name, &entry.name),
            (Kind::Templates, _) => owners().expose_template(&link.server.name, &entry.name),
        };
        if name != *entry.name {
            definition.set(kind.key(), name);
        }
        if self.session.server.is_none() {
            self.expose_ui(link, &mut definition);
        }
        if kind == Kind::Tools {
            overrides::reshape(guard, &entry.name, &mut definition);
            Revisions { server: Revision::NEWEST, client: self.revision() }.tool(&mut definition);
        }
        definition
    }

    pub(super) fn exposed_name(&self, link: &Link, own: &str) -> String {
        if self.session.server.is_some() { own.into() } else { link.server.prefix.combine(own) }
    }
}
