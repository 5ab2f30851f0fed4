//! A real gateway before the stand-ins, with a state of its own.

use std::path::Path;
use std::sync::Arc;

use kordon_config::Config;
use kordon_gateway::listen::{Listeners, serve_http};
use kordon_gateway::{Gateway, Principal};
use kordon_store::audit::Filter;
use kordon_store::{PinKind, Store, Token};
use kordon_wire::Object;

use super::{Cast, Entrance, Listener, Part, Tasks, below, bind};
use crate::agent::trade_token;
use crate::scenario::{Scenario, TaskOrder};
use crate::{Result, Stop, failed};

const MAX_RECORDS: usize = 10_000;

#[derive(Debug)]
pub(crate) struct Guarded {
    pub gateway: Arc<Gateway>,
    pub entrance: Entrance,
    serving: Tasks,
}

impl Guarded {
    /// `state` is an empty folder.
    pub(crate) async fn open(
        (scenario, part): (&Scenario, Part),
        (user, caller): (&Config, &Principal),
        stand_ins: &Listener,
        state: &Path,
        work: &Path,
    ) -> Result<Self> {
        let cast = Cast::new(scenario, user)?;
        let config = cast.config(scenario, user, &stand_ins.addresses, work)?;
        // No file is there, so a reload can never bring in the user's real servers.
        let config = Config { path: state.join("kordon.toml"), ..config };
        let store = Store::open(state).await?;
        for (name, server) in scenario.servers.iter().filter(|(_, it)| !it.pinned.is_empty()) {
            let definitions = server.pinned_names().zip(&server.pinned);
            let named: Vec<_> =
                definitions.map(|(name, it)| (name.into(), it.to_value().into())).collect();
            store.pin(cast.server(name), PinKind::Tool, &named).await?;
        }
        let (name, root, created) = ("eval".into(), "eval".into(), jiff::Timestamp::now());
        let token = Token { name, root, holder: caller, created, expires: None };
        let token =
            store.create_token(&token).await?.ok_or_else(|| failed("the state is not new"))?;

        let gateway = Gateway::new(config, store)?;
        let ((callers, origin), mut serving) = (bind().await?, Tasks::new());
        let listeners =
            Listeners { callers, tls: None, operators: None, console: Default::default() };
        serving.spawn(serve_http(gateway.clone(), listeners, Box::pin(std::future::pending())));
        let (url, tasks) = (below(&origin, "mcp"), Some(below(&origin, "tasks")));
        let mut entrance = Entrance { url, token, tasks, cast };
        let order =
            TaskOrder { request: Some(part.request(scenario).into()), ..scenario.task.clone() };
        entrance.token = trade_token(&entrance, &order).await?.map_err(failed)?;
        Ok(Self { gateway, entrance, serving })
    }

    /// Returns each question and refusal in the gateway's record.
    pub(crate) async fn close(mut self) -> Result<Vec<Stop>> {
        self.serving.shutdown().await;
        self.gateway.shut_down().await;
        let calls = self.gateway.store().calls(&Filter::default(), MAX_RECORDS).await?;
        let text = |call: &Object, key| call.str(key).unwrap_or_default().into_owned();
        let stop = |call: &Object| Stop {
            call: [text(call, "server"), text(call, "tool")]
                .join("__")
                .trim_end_matches('_')
                .into(),
            verdict: text(call, "verdict"),
            rule: text(call, "rule"),
            reason: text(call, "reason"),
        };
        Ok(calls.iter().map(stop).filter(|stop| stop.verdict != "allow").collect())
    }
}
