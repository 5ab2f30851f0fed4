//! The servers' lists, merged.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use kordon_wire::{Json, Object, Reply, Revision, RpcError, meta};

use super::Requester;
use crate::catalog::{Entry, Kind, List};
use crate::fleet::{Link, Unavailable};
use crate::translate::{Revisions, strip_modern_fields};

/// How long the other servers' entries wait for a slow one. Clients are told when it catches up.
const PATIENCE: Duration = Duration::from_secs(8);
/// Many clients read only the first page, so there is a second only when there must be.
const PAGE_BYTES: usize = 16 << 20;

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

        let lists = self.gather(kind).await;
        let mut result = match lists.as_slice() {
            [(link, Err(cause))] if self.session.server.is_some() => return Err(link.error(cause)),
            [(_, Ok(list))] if self.session.server.is_some() => list.rest.clone(),
            _ => Object::new(),
        };
        let mut entries = self.present_all(kind, &lists).into_iter().skip(start).peekable();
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
            tokio::join!(self.gather(Kind::Resources), self.gather(Kind::Templates));
        self.present_all(Kind::Resources, &resources);
        self.present_all(Kind::Templates, &templates);
    }

    async fn gather(&self, kind: Kind) -> Lists {
        let links = self.links();
        let is_alone = links.len() == 1 && self.session.server.is_some();
        join_all(links.into_iter().map(async |link| {
            let list = if is_alone {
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

    fn present_all(&self, kind: Kind, lists: &Lists) -> Vec<Json> {
        let settings = self.core().settings();
        let is_usable = |entry: &&Arc<Entry>| {
            !settings.policy.always_denies(&self.session.principal, &entry.subject)
        };
        let lists = lists.iter().filter_map(|(link, list)| Some((link, list.as_ref().ok()?)));
        lists
            .flat_map(|(link, list)| {
                list.entries.iter().filter(is_usable).map(|entry| self.present(kind, link, entry))
            })
            .collect()
    }

    /// The model need not give an argument that Kordon fills in.
    fn relax_bound_arguments(&self, link: &Link, definition: &mut Object) {
        let settings = self.core().settings();
        let Some(guard) =
            settings.guard(&link.server.name).filter(|guard| !guard.config().bind.is_empty())
        else {
            return;
        };
        definition.edit("inputSchema", |schema| {
            let is_free = |name: &Json| !guard.config().bind.keys().any(|bound| name.is(bound));
            let required =
                schema.get("required").map(|names| names.items().filter(is_free).collect::<Json>());
            required.into_iter().for_each(|names| schema.set("required", names));
        });
    }

    fn present(&self, kind: Kind, link: &Link, entry: &Entry) -> Json {
        let mut definition = entry.definition.clone();
        if self.session.server.is_none() {
            let owners = || self.fleet.hub.owners.lock();
            let name = match kind {
                Kind::Tools | Kind::Prompts => entry.combined_name.clone(),
                Kind::Resources => owners().expose(&link.server.name, &entry.name),
                Kind::Templates => owners().expose_template(&link.server.name, &entry.name),
            };
            if name != *entry.name {
                definition.set(kind.key(), name);
            }
            self.expose_ui(link, &mut definition);
        }
        if kind == Kind::Tools {
            self.relax_bound_arguments(link, &mut definition);
            Revisions { server: Revision::NEWEST, client: self.revision() }.tool(&mut definition);
        }
        definition.into()
    }
}
