//! One request's view of its client, and the dispatch by method.

use std::sync::{Arc, OnceLock};

use http::HeaderMap;

use kordon_telemetry::Span;
use kordon_wire::{Json, LogLevel, Method, Object, Reply, Revision, RpcError, meta};

use super::{Outbox, Session};
use crate::catalog::Kind;

use crate::fleet::{Fleet, Link};
use crate::gateway::Core;
use crate::memory::View;
use crate::offer::Entrance;
use crate::road::Entry;
use crate::translate::complete_for_modern;

#[derive(Debug)]
pub(crate) struct Requester {
    pub session: Arc<Session>,
    pub fleet: Arc<Fleet>,
    pub outbox: Outbox,
    pub progress_token: Option<Json>,
    pub entrance: Entrance,
    /// The conversation that a tool call was traced to.
    pub(super) attribution: OnceLock<View>,
    /// Those of a modern request over HTTP.
    pub(super) headers: Option<HeaderMap>,
    modern_log_level: Option<LogLevel>,
    pub(super) span: Option<Box<Span>>,
}

pub(crate) fn is_modern_request(params: &Object) -> bool {
    params.get(meta::KEY).is_some_and(|meta| meta.get(meta::PROTOCOL_VERSION).is_some())
}

pub(crate) fn is_logged(message: &Object, threshold: Option<LogLevel>) -> bool {
    let level =
        message.str("level").and_then(|level| level.parse().ok()).unwrap_or(LogLevel::Emergency);
    threshold.is_some_and(|threshold| level >= threshold)
}

impl Requester {
    /// Works out the request's era, and with it the servers that it is for.
    pub(super) fn new(
        session: &Arc<Session>,
        method: &Method,
        params: &Object,
        outbox: Outbox,
        headers: Option<HeaderMap>,
    ) -> Result<Self, RpcError> {
        if params.get(meta::KEY).is_some_and(|meta| !meta.is_object() && !meta.is_null()) {
            return Err(RpcError::invalid_params("_meta must be an object"));
        }
        let meta = params.object(meta::KEY);
        let fleet = match (meta.str(meta::PROTOCOL_VERSION), session.legacy.get()) {
            (Some(version), _) => {
                let revision =
                    version.parse().ok().filter(|revision: &Revision| revision.is_modern());
                let revision = revision.ok_or_else(|| RpcError::unsupported_version(&version))?;
                let capabilities =
                    meta.get(meta::CLIENT_CAPABILITIES).filter(|value| value.is_object());
                let capabilities = capabilities.ok_or_else(|| lacks(meta::CLIENT_CAPABILITIES))?;
                let fleet = session.fleet_for(revision, capabilities.clone())?;
                fleet.hub.introduce(meta.get(meta::CLIENT_INFO));
                fleet
            }
            (None, _) if headers.is_some() => return Err(lacks(meta::PROTOCOL_VERSION)),
            (None, Some(legacy)) => legacy.fleet.clone(),
            (None, None) if *method == Method::Initialize => {
                session.initialize(params, outbox.clone())?
            }
            (None, None) if *method == Method::Ping => {
                session.fleet_for(Revision::NEWEST_LEGACY, Json::EMPTY_OBJECT)?
            }
            (None, None) => return Err(lacks(meta::PROTOCOL_VERSION)),
        };
        fleet.touch();
        Ok(Self {
            session: session.clone(),
            entrance: Entrance::Direct,
            attribution: OnceLock::new(),
            fleet,
            outbox,
            progress_token: meta
                .get(meta::PROGRESS_TOKEN)
                .filter(|token| !token.is_null())
                .cloned(),
            headers,
            span: None,
            modern_log_level: meta
                .str(meta::LOG_LEVEL)
                .map(|level| parse_level(&level))
                .transpose()?,
        })
    }

    /// For a request that Kordon's own commands make.
    pub(super) fn local(session: &Arc<Session>) -> Result<Self, RpcError> {
        let (session, fleet, (outbox, _unread)) =
            (session.clone(), session.own_fleet()?, Outbox::new());
        let (entrance, attribution) = (Entrance::Direct, OnceLock::new());
        Ok(Self {
            session,
            fleet,
            outbox,
            progress_token: None,
            entrance,
            attribution,
            headers: None,
            modern_log_level: None,
            span: None,
        })
    }

    /// For a call that one of the fixed tools makes.
    pub(crate) fn entering(&self, entrance: Entrance) -> Self {
        let Self { session, fleet, outbox, attribution, modern_log_level, .. } = self;
        Self {
            session: session.clone(),
            fleet: fleet.clone(),
            outbox: outbox.clone(),
            progress_token: self.progress_token.clone().filter(|_| entrance != Entrance::Script),
            entrance,
            attribution: attribution.clone(),
            headers: None,
            modern_log_level: *modern_log_level,
            span: self.span.clone(),
        }
    }

    pub(super) async fn answer(mut self, id: Json, method: Method, params: Object) -> Reply {
        let traces = self.core().traces.get();
        self.span = traces.map(|traces| {
            traces.serve((&id, &method, &params), self.revision(), self.headers.as_ref()).into()
        });
        let reply = match method {
            Method::CallTool => self.call_tool(params).await,
            _ => Box::pin(self.answer_other(id, &method, params)).await,
        };
        self.span.iter().for_each(|span| span.replied(&reply));
        if self.is_modern() { complete_for_modern(&method, reply) } else { reply }
    }

    pub(crate) fn revision(&self) -> Revision {
        self.fleet.audience.revision
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.revision().is_modern()
    }

    pub(crate) fn core(&self) -> &Arc<Core> {
        &self.session.gateway.core
    }

    /// The least severe message that the client is to get.
    pub(crate) fn log_level(&self) -> Option<LogLevel> {
        if self.is_modern() { self.modern_log_level } else { self.session.log_level() }
    }

    /// The level that the client has asked for in so many words.
    pub(crate) fn asked_log_level(&self) -> Option<LogLevel> {
        if self.is_modern() {
            self.modern_log_level
        } else {
            *self.session.legacy.get()?.log_level.lock()
        }
    }

    pub(crate) fn links(&self) -> Vec<Arc<Link>> {
        self.fleet.links(self.session.server.as_deref())
    }

    /// Records the refusal of a request for something that does not exist.
    pub(super) fn unknown(
        &self,
        method: &Method,
        what: &str,
        name: &str,
        params: &Object,
        error: RpcError,
    ) -> RpcError {
        let arguments = params.get("arguments").cloned().unwrap_or(Json::EMPTY_OBJECT);
        let entry = Entry {
            view: &View::blank(self.session.principal.clone()),
            method,
            server: self.session.server.as_deref().unwrap_or_default(),
            name,
            definition: "",
            arguments: &arguments,
        };
        let refusal = self.core().reject(entry, &format!("unknown.{what}"), error.message());
        refusal.with_error(error).into_error()
    }

    async fn answer_other(&self, id: Json, method: &Method, params: Object) -> Reply {
        let unknown =
            || Err(self.unknown(method, "method", "", &params, RpcError::method_not_found(method)));
        match method {
            _ if !method.is_request_in(self.revision()) => unknown(),
            Method::Initialize | Method::Discover => Ok(self.greet().await),
            Method::Ping => Ok(Object::new()),
            Method::ListTools => self.list(Kind::Tools, &params).await,
            Method::ListPrompts => self.list(Kind::Prompts, &params).await,
            Method::ListResources => self.list(Kind::Resources, &params).await,
            Method::ListTemplates => self.list(Kind::Templates, &params).await,
            Method::GetPrompt => self.call_named(Kind::Prompts, method, params).await,
            Method::ReadResource => self.read_resource(params).await,
            Method::Complete => self.complete(params).await,
            Method::Subscribe => self.subscribe(params).await,
            Method::Unsubscribe => self.unsubscribe(&params),
            Method::Listen => self.listen(id, &params).await,
            Method::SetLogLevel => self.set_log_level(&params).await,
            Method::GetTask | Method::TaskResult | Method::UpdateTask | Method::CancelTask => {
                self.follow_task(method, params).await
            }
            Method::ListTasks => self.list_tasks().await,
            _ => unknown(),
        }
    }

    async fn set_log_level(&self, params: &Object) -> Reply {
        let level = parse_level(&params.str("level").unwrap_or_default())?;
        if let Some(legacy) = self.session.legacy.get() {
            *legacy.log_level.lock() = Some(level);
        }
        futures_util::future::join_all(self.links().iter().map(|link| link.want_logs(level))).await;
        Ok(Object::new())
    }
}

fn parse_level(level: &str) -> Result<LogLevel, RpcError> {
    level.parse().map_err(|_| RpcError::invalid_params("The log level is not one that MCP defines"))
}

fn lacks(key: &str) -> RpcError {
    RpcError::invalid_params(format_args!(
        "The request needs `initialize` first, or {key:?} in its _meta"
    ))
}
