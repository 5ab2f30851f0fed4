//! Turns a server's URIs, task ids and progress tokens into the ones that a client sees, and back.

use kordon_config::Launch;
use kordon_wire::{Json, Method, Object, meta};

use super::{Requester, Session};
use crate::fleet::{Hub, Link};
use crate::road::Call;

impl Session {
    pub(crate) fn expose_uri(&self, hub: &Hub, link: &Link, uri: &str) -> String {
        if self.server.is_some() {
            uri.into()
        } else {
            hub.owners.lock().expose(&link.server.name, uri)
        }
    }

    /// Seals the ids in a task, or in a message about one. Only their owner can then use them.
    pub(crate) fn seal_tasks(&self, link: &Link, task: &mut Object) {
        self.seal_task_id(link, task);
        self.seal_related_task(link, task);
    }

    pub(crate) fn seal_related_task(&self, link: &Link, message: &mut Object) {
        if message.get(meta::KEY).is_some_and(|meta| meta.get(meta::RELATED_TASK).is_some()) {
            message.edit(meta::KEY, |meta| {
                meta.edit(meta::RELATED_TASK, |task| self.seal_task_id(link, task))
            });
        }
    }

    pub(super) fn open_task_id<'a>(&self, link: &Link, sealed: &'a str) -> Option<&'a str> {
        self.gateway.core.sealer.open(&self.principal, &["task", &link.server.name], sealed)
    }

    /// Two clients may use the same token with a server that they share.
    pub(super) fn server_progress_token(&self, token: &Json) -> String {
        format!("{}:{token}", self.id.0)
    }

    /// The client's own token, if the notification is for this session.
    pub(crate) fn own_progress_token(&self, progress: &Object) -> Option<Json> {
        let token = progress.str(meta::PROGRESS_TOKEN)?;
        Json::parse(token.strip_prefix(&format!("{}:", self.id.0))?.to_owned()).ok()
    }

    fn seal_task_id(&self, link: &Link, task: &mut Object) {
        let core = &self.gateway.core;
        let seal = |id| core.sealer.seal(&self.principal, &["task", &link.server.name], id);
        if let Some(sealed) = task.str("taskId").as_deref().map(seal) {
            let is_remote = matches!(link.server.config.launch, Launch::Url { .. });
            let is_stateless = is_remote && link.if_ready().is_some_and(|ready| ready.is_modern());
            task.set("taskId", if is_stateless { sealed } else { core.addressed(sealed) });
        }
    }
}

impl Requester {
    pub(crate) fn expose_result(&self, call: &Call, result: &mut Object) {
        let (session, link) = (&self.session, &*call.link);
        match call.request.method {
            Method::CallTool if result.get("resultType").is_some_and(|kind| kind.is("task")) => {
                session.seal_task_id(link, result);
            }
            Method::CallTool if call.request.params.has("task") => {
                result.edit("task", |task| session.seal_task_id(link, task));
            }
            Method::GetTask | Method::CancelTask => {
                session.seal_task_id(link, result);
                result.edit("result", |result| self.expose_uris(link, result));
            }
            Method::ListTasks => {
                result.edit_items("tasks", |task| session.seal_task_id(link, task))
            }
            _ => {}
        }
        session.seal_related_task(link, result);
        self.expose_uris(link, result);
    }

    /// Where a tool or result names the page that shows it.
    pub(super) fn expose_ui(&self, link: &Link, holder: &mut Object) {
        if holder.get(meta::KEY).is_some_and(|meta| mentions(meta, "esourceUri\"")) {
            holder.edit(meta::KEY, |meta| {
                self.expose_member(link, meta, "ui/resourceUri");
                meta.edit("ui", |ui| self.expose_member(link, ui, "resourceUri"));
            });
        }
    }

    fn expose_uris(&self, link: &Link, result: &mut Object) {
        if self.session.server.is_some() {
            return;
        }
        let block = |block: &mut Object| {
            self.expose_member(link, block, "uri");
            block.edit("resource", |resource| self.expose_member(link, resource, "uri"));
        };
        for key in ["content", "contents", "messages"] {
            if result.get(key).is_some_and(|items| mentions(items, "\"uri\"")) {
                result.edit_items(key, |item| {
                    if key == "messages" { item.edit("content", block) } else { block(item) }
                });
            }
        }
        self.expose_ui(link, result);
    }

    fn expose_member(&self, link: &Link, holder: &mut Object, key: &'static str) {
        let Some(uri) = holder.str(key) else { return };
        let exposed = self.session.expose_uri(&self.fleet.hub, link, &uri);
        if exposed != uri {
            holder.set(key, exposed);
        }
    }
}

/// Spares the many results without URIs from being taken apart.
fn mentions(json: &Json, text: &str) -> bool {
    memchr::memmem::find(json.as_bytes(), text.as_bytes()).is_some()
}
