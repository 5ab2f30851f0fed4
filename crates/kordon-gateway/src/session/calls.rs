//! Turns each kind of request into a call for one server.

use std::sync::Arc;

use futures_util::future::join_all;
use kordon_policy::{Action, Subject};
use kordon_upstream::Outgoing;
use kordon_wire::{Json, Method, Object, Reply, RpcError, header, meta};

use super::Requester;
use crate::catalog::{Entry, Kind};
use crate::fleet::Link;
use crate::offer::{Fixed, overrides};
use crate::road::{self, Call};
use crate::schema::is_same_but_for_case;
use crate::settings::Guard;
use crate::translate::text_block;

/// The parameters that a decision rests on.
const EXAMINED: [&str; 9] = [
    "name",
    "arguments",
    meta::KEY,
    "uri",
    "ref",
    "argument",
    "taskId",
    "inputResponses",
    "requestState",
];

impl Requester {
    pub(super) async fn call_tool(&self, params: Object) -> Reply {
        let name = params.str("name").unwrap_or_default().into_owned();
        let arguments = params
            .get("arguments")
            .filter(|value| !value.is_null())
            .cloned()
            .unwrap_or(Json::EMPTY_OBJECT);
        // A host's hook announces the call as the model wrote it.
        let view =
            self.core().memory.view_of_call(&self.session.principal, &name, &arguments).await;
        view.into_iter().for_each(|view| _ = self.attribution.set(view));
        let fixed = Fixed::named(&name, &self.core().settings().config);
        let reply = match fixed {
            Some(tool) => Box::pin(self.call_fixed(tool, params)).await,
            None => self.call_named(Kind::Tools, &Method::CallTool, params).await,
        };
        // The client will retry with its answers, and the hook will not announce that.
        if let Some(view) = self.attribution.get().filter(|view| view.is_claimed())
            && reply.as_ref().is_ok_and(|result| {
                result.get("resultType").is_some_and(|kind| kind.is("input_required"))
            })
        {
            let memory = &self.core().memory;
            let _ = memory.keep(view, vec![memory.claim(view, &name, &arguments)]).await;
        }
        reply
    }

    /// Calls a server's tool, or gets a prompt.
    pub(crate) async fn call_named(
        &self,
        kind: Kind,
        method: &Method,
        mut params: Object,
    ) -> Reply {
        let name = required(&params, "name")?;
        if params.get("arguments").is_some_and(|value| !value.is_object() && !value.is_null()) {
            return Err(RpcError::invalid_params("arguments must be an object"));
        }
        let (link, entry) = match self.resolve(kind, &name).await {
            Ok(found) => found,
            Err(miss) => return self.missed(miss, method, &name, &params),
        };
        entry.drop_undeclared(&mut params);
        if *entry.name != name {
            params.set("name", &*entry.name);
        }
        let guard = self
            .core()
            .settings()
            .guard(&link.server.name)
            .cloned()
            .filter(|_| kind == Kind::Tools);
        let mut call =
            self.call(link, entry.subject.clone(), entry.name.clone(), method.clone(), params);

        if let Some(headers) = &self.headers {
            // The client cannot mirror an argument that Kordon fills in.
            if guard
                .as_ref()
                .is_none_or(|guard| !guard.config().overrides.contains_key(&*entry.name))
            {
                entry.mirrored.check(headers, &call.sent_arguments)?;
            }
            let mirrored =
                headers.iter().filter(|(name, _)| name.as_str().starts_with(header::PARAM_PREFIX));
            call.request
                .headers
                .extend(mirrored.map(|(name, value)| (name.clone(), value.clone())));
        }

        let mut reply = self.travel(Call { pinned: Some(entry.clone()), ..call }).await;
        if let (Ok(result), Some(guard)) = (&mut reply, guard) {
            add_schema_if_misfit(result, &guard, &entry);
        }
        reply
    }

    pub(super) async fn read_resource(&self, params: Object) -> Reply {
        self.travel(self.resource_call(Method::ReadResource, params).await?).await
    }

    pub(super) async fn complete(&self, mut params: Object) -> Reply {
        let mut reference = params.object("ref");
        let (link, key, name) = if reference.has("uri") {
            let (link, uri) =
                self.resolve_uri(&Method::Complete, &required(&reference, "uri")?).await?;
            (link, "uri", uri)
        } else {
            let name = required(&reference, "name")?;
            match self.resolve(Kind::Prompts, &name).await {
                Ok((link, entry)) => (link, "name", entry.name.clone()),
                Err(miss) => return self.missed(miss, &Method::Complete, &name, &params),
            }
        };
        reference.set(key, &*name);
        params.set("ref", reference);
        match self
            .travel(self.server_call(link, Action::Complete, name, Method::Complete, params))
            .await
        {
            // Completions were offered before it was known whether this server has them.
            Err(error) if error.code() == RpcError::METHOD_NOT_FOUND => {
                Ok(Object::new().with("completion", serde_json::json!({"values": []})))
            }
            reply => reply,
        }
    }

    pub(super) async fn follow_task(&self, method: &Method, params: Object) -> Reply {
        self.travel(self.task_call(method.clone(), params)?).await
    }

    pub(super) async fn list_tasks(&self) -> Reply {
        let lists_tasks = |link: &Arc<Link>| {
            link.if_ready()
                .is_some_and(|ready| ready.greeting().capabilities.object("tasks").has("list"))
        };
        let of_server = async |link: Arc<Link>| {
            let (mut tasks, mut params) = (Vec::new(), Object::new());
            for _ in 0..100 {
                let call = self.server_call(
                    link.clone(),
                    Action::FollowTask,
                    "".into(),
                    Method::ListTasks,
                    params,
                );
                let page = self.travel(call).await?;
                tasks.extend(page.get("tasks").into_iter().flat_map(Json::items));
                let Some(cursor) = page.get("nextCursor").filter(|cursor| cursor.is_string())
                else {
                    break;
                };
                params = Object::new().with("cursor", cursor.clone());
            }
            Ok(tasks)
        };
        let lists = join_all(self.links().into_iter().filter(lists_tasks).map(of_server)).await;
        let tasks = lists.into_iter().collect::<Result<Vec<_>, RpcError>>()?.concat();
        Ok(Object::new().with("tasks", Json::from_iter(tasks)))
    }

    pub(super) async fn resource_call(
        &self,
        method: Method,
        mut params: Object,
    ) -> Result<Call, RpcError> {
        let (link, uri) = self.resolve_uri(&method, &required(&params, "uri")?).await?;
        params.set("uri", &*uri);
        Ok(self.server_call(link, Action::ReadResource, uri, method, params))
    }

    pub(super) fn task_call(&self, method: Method, mut params: Object) -> Result<Call, RpcError> {
        if self.is_modern() && !self.fleet.audience.has_task_extension() {
            let required = serde_json::json!({"requiredCapabilities": {"extensions": {meta::TASKS_EXTENSION: {}}}});
            return Err(RpcError::missing_capability("tasks").with_data(required));
        }
        let sealed = required(&params, "taskId")?;
        let open = |link: Arc<Link>| Some((self.session.open_task_id(&link, &sealed)?, link));
        let Some((id, link)) = self.links().into_iter().find_map(open) else {
            return Err(self.unknown(
                &method,
                "task",
                &sealed,
                &params,
                RpcError::invalid_params("Unknown task"),
            ));
        };
        params.set("taskId", id);
        Ok(self.server_call(link, Action::FollowTask, id.into(), method, params))
    }

    fn server_call(
        &self,
        link: Arc<Link>,
        action: Action,
        name: Arc<str>,
        method: Method,
        params: Object,
    ) -> Call {
        let subject = link.server.subject(action);
        self.call(link, subject, name, method, params)
    }

    fn call(
        &self,
        link: Arc<Link>,
        subject: Subject,
        name: Arc<str>,
        method: Method,
        mut params: Object,
    ) -> Call {
        // Some servers would take `Name` for the tool's name.
        params.retain(|key| {
            EXAMINED.contains(&key) || !EXAMINED.iter().any(|name| is_same_but_for_case(name, key))
        });
        if let Some(token) = &self.progress_token {
            params.edit(meta::KEY, |meta| {
                meta.set(meta::PROGRESS_TOKEN, self.session.server_progress_token(token))
            });
        }
        let asker = method.may_need_input().then_some(self.session.id);
        let sent = params.get(if method == Method::Complete { "argument" } else { "arguments" });
        let sent_arguments =
            sent.filter(|value| !value.is_null()).cloned().unwrap_or(Json::EMPTY_OBJECT);
        let request = Outgoing { asker, ..Outgoing::new(method, params) };
        // A modern request already says what it wants.
        let log_level = self.log_level().filter(|_| !self.is_modern());
        Call { link, subject, name, pinned: None, request, sent_arguments, log_level }
    }
}

/// A model that loads tools lazily may never have seen the schema that its arguments missed.
fn add_schema_if_misfit(result: &mut Object, guard: &Guard, entry: &Entry) {
    let reason = result.get(meta::KEY).and_then(|meta| meta.at(&[meta::DECISION, "reason"]));
    if reason.is_some_and(|reason| {
        reason.as_str().is_some_and(|reason| reason.starts_with(road::MISFIT))
    }) {
        let mut definition = entry.definition.clone();
        overrides::reshape(guard, &entry.name, &mut definition);
        let schema = text_block(&format!("The schema: {:?}", definition.object("inputSchema")));
        result.set(
            "content",
            result
                .get("content")
                .into_iter()
                .flat_map(Json::items)
                .chain([schema.into()])
                .collect::<Json>(),
        );
    }
}

pub(super) fn required(params: &Object, key: &str) -> Result<String, RpcError> {
    params
        .str(key)
        .map(Into::into)
        .ok_or_else(|| RpcError::invalid_params(format_args!("{key} must be a string")))
}
