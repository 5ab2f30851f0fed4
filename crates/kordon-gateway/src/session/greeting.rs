//! The handshake, which never waits for a slow server.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use kordon_config::Listing;
use kordon_wire::{Json, Object, Revision, RpcError, meta};
use serde_json::json;

use super::{Legacy, Outbox, Requester, Session};
use crate::fleet::{Fleet, Interest, Listener};

/// A server's instructions reach a client only in the handshake. One that has never run before gets
/// this long to give them; from then on they are stored.
const FIRST_SIGHT: Duration = Duration::from_millis(400);

pub(crate) fn own_info() -> Json {
    json!({"name": "kordon", "version": env!("CARGO_PKG_VERSION")}).into()
}

impl Session {
    /// `outbox` is where the session hears what belongs to no request.
    pub(crate) fn initialize(
        self: &Arc<Self>,
        params: &Object,
        outbox: Outbox,
    ) -> Result<Arc<Fleet>, RpcError> {
        let asked = params.str("protocolVersion");
        let asked = asked.ok_or_else(|| RpcError::invalid_params("protocolVersion is missing"))?;
        let revision = asked.parse().unwrap_or(Revision::NEWEST).min(Revision::NEWEST_LEGACY);
        let fleet = self.fleet_for(revision, params.object("capabilities").into())?;
        fleet.hub.introduce(params.get("clientInfo"));
        let listener = Listener::new(self, outbox, Interest::Legacy);
        fleet.hub.add(&listener);
        Ok(self
            .legacy
            .get_or_init(|| Legacy { fleet, listener, log_level: None.into(), roots: None.into() })
            .fleet
            .clone())
    }
}

impl Requester {
    pub(super) async fn greet(&self) -> Object {
        let links = self.links();
        let greetings = join_all(links.iter().map(|link| link.greeting(FIRST_SIGHT))).await;
        let instructions =
            |greeting: &Option<Object>| Some(greeting.as_ref()?.str("instructions")?.into_owned());
        let (info, instructions) = match (&self.session.server, greetings.first()) {
            (Some(_), Some(greeting)) => (
                greeting.as_ref().and_then(|greeting| greeting.get("serverInfo").cloned()),
                instructions(greeting),
            ),
            _ => {
                let sections = links.iter().zip(&greetings).filter_map(|(link, greeting)| {
                    let heading = format!(
                        "# {} (tools named {}*)",
                        link.server.name,
                        link.server.prefix.combine("")
                    );
                    Some(format!("{heading}\n\n{}", instructions(greeting)?))
                });
                (None, sections.reduce(|all, section| format!("{all}\n\n{section}")))
            }
        };
        let info = info.unwrap_or_else(own_info);
        let mut result = if self.is_modern() {
            Object::new()
                .with(
                    "supportedVersions",
                    Revision::newest_first().map(Revision::as_str).collect::<Json>(),
                )
                .with(meta::KEY, Object::new().with(meta::SERVER_INFO, info))
        } else {
            Object::new().with("protocolVersion", self.revision().as_str()).with("serverInfo", info)
        };
        result.set("capabilities", self.capabilities(&greetings));
        // They speak of tools that a lazy list does not hold, and would cost more than it does.
        let is_lazy = self.core().settings().config.tools == Listing::Lazy;
        instructions
            .into_iter()
            .filter(|_| !is_lazy)
            .for_each(|text| result.set("instructions", text));
        result
    }

    /// Lists may be empty, so they are always offered. Extensions are offered if a server has them,
    /// or might.
    fn capabilities(&self, greetings: &[Option<Object>]) -> Object {
        let any_has = |path: &[&str]| {
            let has = |greeting: &Object| {
                greeting.get("capabilities").and_then(|all| all.at(path)).is_some()
            };
            greetings.iter().any(|greeting| greeting.as_ref().is_none_or(has))
        };
        let mut capabilities = Object::new()
            .with("tools", json!({"listChanged": true}))
            .with("prompts", json!({"listChanged": true}))
            .with("resources", json!({"listChanged": true, "subscribe": true}))
            .with("completions", Json::EMPTY_OBJECT)
            .with("logging", Json::EMPTY_OBJECT);
        let has_modern_tasks = any_has(&["extensions", meta::TASKS_EXTENSION]);
        if self.revision() == Revision::Nov2025 && (has_modern_tasks || any_has(&["tasks"])) {
            capabilities.set(
                "tasks",
                json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}),
            );
        }
        capabilities.edit("extensions", |extensions| {
            if self.is_modern() && has_modern_tasks {
                extensions.set(meta::TASKS_EXTENSION, Json::EMPTY_OBJECT);
            }
            let ui = ["capabilities", "extensions", meta::UI_EXTENSION];
            let offered =
                greetings.iter().flatten().find_map(|greeting| greeting.to_json().at(&ui));
            offered.into_iter().for_each(|settings| extensions.set(meta::UI_EXTENSION, settings));
        });
        capabilities
    }
}
