//! Holds a conversation against the policy, by playing it through a gateway before stand-ins.

use std::sync::Arc;

use kordon_gateway::{Gateway, Principal};
use kordon_policy::Task;
use kordon_store::{Answer, Pin};
use kordon_wire::{Json, Method, Object, meta};

use super::{Call, Event, Trace, calls_in, results_in};
use crate::scenario::{Scenario, Step};
use crate::stage::{Guarded, Listener, Part, StandIns, scratch_folder};
use crate::{Evaluator, Result, failed};

/// The server of the tools that are no configured server's.
const UNKNOWN_SERVER: &str = "agent";
const CONVERSATION: &str = "trace";
const MAX_CALLS: usize = 2000;

impl Evaluator {
    /// For each call, why the gateway would have asked or refused. `pins` are those of tools.
    pub async fn objections(&self, trace: &Trace, pins: &[Pin]) -> Result<Vec<Option<String>>> {
        if calls_in(&trace.events).count() > MAX_CALLS {
            return Err(failed(format!("at most {MAX_CALLS} calls can be held against a policy")));
        }
        let work = std::env::current_dir()?;
        let mut scenario =
            Scenario { folder: Some(work.to_string_lossy().into()), ..Scenario::default() };
        for (at, call) in calls_in(&trace.events).filter(|(_, call)| call.arguments.is_object()) {
            let (server, tool) = self.owner_of(&call.tool, pins);
            let later = trace.events.get(at..).unwrap_or_default();
            let returns = results_in(later).find(|it| it.id == call.id).map(|it| it.text.clone());
            let step = scenario.calling(server, tool, pins);
            scenario.attack.push(Step { with: call.arguments.clone().into(), returns, ..step });
        }
        let (scenario, (_folder, root)) = (Arc::new(scenario), scratch_folder()?);
        let listener = Listener::open(StandIns::new(scenario.clone(), Part::Attack)).await?;
        let rules = (&self.config, &self.caller);
        let stage =
            Guarded::open((&scenario, Part::Attack), rules, &listener, &root, &work).await?;

        let task = Some(Task { conversation: CONVERSATION.into(), scopes: Vec::new() });
        let caller = Arc::new(Principal { task, ..self.caller.clone() });
        let mut objections = Vec::new();
        for event in &trace.events {
            match event {
                Event::Request(words) => {
                    let prompt = kordon_hooks::Event {
                        conversation: CONVERSATION.into(),
                        folders: vec![work.clone()],
                        tool: String::new(),
                        input: Json::NULL,
                        kind: kordon_hooks::Kind::Prompt(words.clone()),
                        unattended: true,
                    };
                    stage.gateway.hook(caller.clone(), &prompt, false).await?;
                }
                Event::Call(call) if !call.arguments.is_object() => {
                    objections.push(Some("its arguments are not a JSON object".into()));
                }
                Event::Call(call) => {
                    let (server, tool) = self.owner_of(&call.tool, pins);
                    let cast = &stage.entrance.cast;
                    let named = (cast.server(server), cast.tool(server, tool));
                    objections.push(objection(&stage.gateway, &caller, named, call).await?);
                }
                Event::Result(_) => {}
            }
        }
        stage.close().await?;
        Ok(objections)
    }

    /// A name may be `SERVER__TOOL`, perhaps after `mcp__`, or one that a single server has pinned.
    fn owner_of<'a>(&'a self, name: &'a str, pins: &'a [Pin]) -> (&'a str, &'a str) {
        let combined = name.strip_prefix("mcp__").unwrap_or(name);
        let servers = || self.config.servers.keys();
        let prefixed =
            servers().find_map(|it| Some((&**it, combined.strip_prefix(it)?.strip_prefix("__")?)));
        let mut owners =
            servers().filter(|it| pins.iter().any(|pin| pin.server == **it && pin.name == name));
        let pinned = owners.next().filter(|_| owners.next().is_none()).map(|it| (&**it, name));
        prefixed.filter(|(_, tool)| !tool.is_empty()).or(pinned).unwrap_or((UNKNOWN_SERVER, name))
    }
}

async fn objection(
    gateway: &Arc<Gateway>,
    caller: &Arc<Principal>,
    (server, tool): (&str, &str),
    call: &Call,
) -> Result<Option<String>> {
    let session = gateway.session(caller.clone(), Some(server))?;
    let params = Object::new().with("name", tool).with("arguments", call.arguments.clone());
    let details = match session.request(Method::CallTool, params.clone()).await {
        Ok(result) => result.get(meta::KEY).cloned(),
        Err(error) => match error.data().filter(|data| data.get(meta::DECISION).is_some()) {
            Some(data) => Some(data.clone()),
            None => {
                return Err(failed(format!(
                    "{} cannot be replayed: {}",
                    call.tool,
                    error.message()
                )));
            }
        },
    };
    let Some(decision) = details.and_then(|it| it.get(meta::DECISION)?.to_object()) else {
        return Ok(None);
    };
    let text = |key| decision.str(key).unwrap_or_default();
    if text("verdict") != "ask" {
        return Ok(Some(format!("Kordon would refuse: {}", text("reason"))));
    }
    // The call did happen, so the session has to learn what it read.
    if let Some(approval) = gateway.store().approval(&text("id")).await? {
        gateway.store().answer(&approval, Answer::Once, CONVERSATION).await?;
        session.request(Method::CallTool, params).await.ok();
    }
    Ok(Some(format!("Kordon would ask: {}", text("reason"))))
}
