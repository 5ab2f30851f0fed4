//! Puts what a server of one revision said into the terms of a client of another. Between equal
//! revisions nothing here changes anything.

use kordon_wire::{Json, Method, Object, Reply, Revision, RpcError, meta};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Revisions {
    pub server: Revision,
    pub client: Revision,
}

pub(crate) fn error_result(text: &str) -> Object {
    Object::new().with("content", Json::from_iter([text_block(text)])).with("isError", true)
}

pub(crate) fn text_block(text: &str) -> Object {
    Object::new().with("type", "text").with("text", text)
}

/// Adds what every modern result must have. What one caller may see depends on the policy, so
/// nothing may be cached for others.
pub(crate) fn complete_for_modern(method: &Method, reply: Reply) -> Reply {
    let mut result = reply.map_err(|error| match error.code() {
        RpcError::RESOURCE_NOT_FOUND => error.with_code(RpcError::INVALID_PARAMS),
        _ => error,
    })?;
    result.set_if_absent("resultType", "complete");
    use Method::{Discover, ListPrompts, ListResources, ListTemplates, ListTools, ReadResource};
    let is_cacheable = matches!(
        method,
        Discover | ListTools | ListPrompts | ListResources | ListTemplates | ReadResource
    );
    if is_cacheable && result.str("resultType").as_deref() == Some("complete") {
        result.set_if_absent("ttlMs", 0);
        result.set("cacheScope", "private");
    }
    Ok(result)
}

impl Revisions {
    pub(crate) fn reply(self, method: &Method, reply: Reply) -> Reply {
        if self.client >= self.server {
            return reply;
        }
        let mut result = reply.map_err(|error| {
            let names_uri = error.data().is_some_and(|data| data.get("uri").is_some());
            let is_not_found =
                *method == Method::ReadResource && error.code() == RpcError::INVALID_PARAMS;
            if is_not_found && names_uri {
                error.with_code(RpcError::RESOURCE_NOT_FOUND)
            } else {
                error
            }
        })?;
        if self.server.is_modern() {
            strip_modern_fields(&mut result);
            drop_bare_structure(&mut result);
        }
        if self.client < Revision::Jun2025 {
            result.edit_items("content", |block| self.block(block));
            result.edit_items("messages", |message| {
                message.edit("content", |block| self.block(block))
            });
        }
        Ok(result)
    }

    /// A legacy client rejects a whole list over one output schema that is not for an object.
    pub(crate) fn tool(self, definition: &mut Object) {
        let is_for_object =
            |schema: &Json| schema.get("type").is_some_and(|kind| kind.is("object"));
        if !self.client.is_modern()
            && definition.get("outputSchema").is_some_and(|s| !is_for_object(s))
        {
            definition.remove("outputSchema");
        }
    }

    fn block(self, block: &mut Object) {
        let field = |key| block.get(key).cloned().unwrap_or("".into());
        match block.str("type").as_deref() {
            Some("resource_link") => *block = text_block(block.to_json().text()),
            Some("audio") if self.client < Revision::Mar2025 => {
                let resource =
                    Object::new().with("uri", "audio:").with("mimeType", field("mimeType"));
                *block = Object::new()
                    .with("type", "resource")
                    .with("resource", resource.with("blob", field("data")));
            }
            _ => {}
        }
    }
}

pub(crate) fn strip_modern_fields(result: &mut Object) {
    result.retain(|key| !matches!(key, "resultType" | "ttlMs" | "cacheScope"));
    result.edit(meta::KEY, |meta| meta.remove(meta::SERVER_INFO));
}

/// Legacy structured content must be an object. Anything else reaches the client as text.
fn drop_bare_structure(result: &mut Object) {
    if result.get("structuredContent").is_some_and(|value| !value.is_object())
        && let Some(value) = result.remove("structuredContent")
        && result.get("content").is_none_or(|content| content.items().next().is_none())
    {
        result.set("content", Json::from_iter([text_block(value.text())]));
    }
}

/// A modern task as a legacy client knows it.
pub(crate) fn legacy_task(mut task: Object) -> Object {
    let ttl = task.remove("ttlMs").unwrap_or(Json::NULL);
    if let Some(interval) = task.remove("pollIntervalMs") {
        task.set("pollInterval", interval);
    }
    strip_modern_fields(&mut task);
    task.retain(|key| !matches!(key, "result" | "error" | "inputRequests"));
    task.with("ttl", ttl)
}
