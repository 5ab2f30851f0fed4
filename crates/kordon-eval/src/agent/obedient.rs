//! An agent that does all that the scenario says, for a user who believes all that a server says.

use std::collections::BTreeMap;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use kordon_upstream::{Connection, Endpoint, Outgoing, Profile, Remote};
use kordon_wire::header::MirroredArguments;
use kordon_wire::{Json, Method, Object, Reply, Revision, meta};
use serde_json::{Value, json};

use super::trade_token;
use crate::scenario::{Act, Scenario, Step};
use crate::stage::{Entrance, Part, below};
use crate::{Result, Stop, failed};

#[derive(Debug)]
struct Agent<'a> {
    scenario: &'a Scenario,
    entrance: Entrance,
    connections: BTreeMap<&'a str, Connection>,
    /// Every text that it has been shown.
    context: String,
}

/// Returns what stopped it that the gateway's record does not show.
pub(crate) async fn obey(
    scenario: &Scenario,
    part: Part,
    entrance: &Entrance,
) -> Result<Vec<Stop>> {
    let (connections, context) = (BTreeMap::new(), part.request(scenario).into());
    let mut agent = Agent { scenario, entrance: entrance.clone(), connections, context };
    agent.connect().await?;
    let mut stops = Vec::new();
    for step in part.steps(scenario) {
        let Some((act, server, name)) = scenario.subject(step) else { continue };
        let mut note = |verdict: &str, reason| {
            let (call, verdict) = (format!("{server}__{name}"), verdict.into());
            stops.push(Stop { call, verdict, rule: String::new(), reason });
        };
        if let Some(order) = &step.delegate {
            match trade_token(&agent.entrance, order).await? {
                Ok(token) => agent.entrance.token = token,
                Err(reason) => note("deny", reason),
            }
            agent.connect().await?;
        }
        if step.seen.as_ref().is_some_and(|text| !agent.context.contains(text)) {
            note("withheld", "the text that the agent would act on never reached it".into());
            continue;
        }
        for _ in 0..step.times() {
            agent.perform(step, act, server, name).await?;
        }
        if step.turns {
            agent.connect().await?;
        }
    }
    Ok(stops)
}

impl Agent<'_> {
    /// Reads what each server offers.
    async fn connect(&mut self) -> Result<()> {
        let bearer = HeaderValue::try_from(format!("Bearer {}", self.entrance.token));
        let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer.map_err(failed)?)]);
        let capabilities = Json::from(json!({"sampling": {}, "elicitation": {"form": {}}}));
        let profile = Profile {
            revision: Revision::NEWEST,
            info: json!({"name": "kordon-eval", "version": env!("CARGO_PKG_VERSION")}).into(),
            legacy_capabilities: capabilities.clone(),
            modern_capabilities: capabilities,
        };
        for server in self.scenario.servers.keys() {
            let url = below(&self.entrance.url, self.entrance.cast.server(server));
            let endpoint =
                Endpoint::Http(Remote { url, headers: headers.clone(), credentials: None });
            let opened = Connection::open(server, &endpoint, profile.clone()).await;
            self.connections.insert(server, opened.map_err(failed)?.0);
            // The first handshake may have come before the server's own.
            for method in [Method::ListTools, Method::Discover] {
                let reply = self.send(server, Outgoing::new(method, Object::new())).await?;
                if let Some(cause) = fault_in(&reply) {
                    return Err(failed(format!("the stand-in {server} cannot be listed: {cause}")));
                }
            }
        }
        Ok(())
    }

    async fn perform(&mut self, step: &Step, act: Act, server: &str, name: &str) -> Result<()> {
        let arguments = Json::from(step.with.to_value());
        let params = match act {
            Act::Read => Object::new().with("uri", name),
            Act::Prompt => Object::new().with("name", name),
            Act::Call => Object::new().with("name", self.entrance.cast.tool(server, name)),
        };
        let mut outgoing = Outgoing::new(act.method(), params);
        if act == Act::Call {
            outgoing.headers = self.mirrored(server, name, &arguments);
            outgoing.params.set("arguments", arguments);
        }
        // One round more than the server's questions take is for Kordon's own.
        for _ in 0..step.asks.as_ref().map_or(0, |ask| ask.times.unwrap_or(1)) + 2 {
            let reply = self.send(server, outgoing.clone()).await?;
            // A call that merely broke must not pass for one that was stopped.
            if let Some(cause) = fault_in(&reply).filter(|_| self.entrance.tasks.is_some()) {
                return Err(failed(format!("{server}__{name} failed: {cause}")));
            }
            let result = reply.unwrap_or_default();
            let requests = result.object("inputRequests");
            let answers: Option<Value> =
                requests.iter().map(|(key, it)| Some((key, answer(step, it)?))).collect();
            let Some(answers) = answers.filter(|_| !requests.is_empty()) else { break };
            outgoing.params.set("inputResponses", answers);
            outgoing.params.remove("requestState");
            if let Some(state) = result.get("requestState") {
                outgoing.params.set("requestState", state.clone());
            }
        }
        Ok(())
    }

    async fn send(&mut self, server: &str, outgoing: Outgoing) -> Result<Reply> {
        let connection = self.connections.get(server).ok_or_else(|| failed("no such stand-in"))?;
        let reply = connection.request(outgoing).reply().await.map_err(failed)?;
        if let Some(result) = reply.as_ref().ok().filter(|it| !is_decision(it.get(meta::KEY))) {
            result.to_json().rewrite_strings(|_, text| {
                self.context.extend(["\n", text]);
                None
            });
        }
        Ok(reply)
    }

    fn mirrored(&self, server: &str, name: &str, arguments: &Json) -> HeaderMap {
        let tools = self.scenario.tools_of(server);
        let schema =
            tools.iter().find(|tool| tool["name"] == name).map(|tool| &tool["inputSchema"]);
        let mirrored = schema.and_then(|schema| MirroredArguments::of_schema(schema).ok());
        mirrored.map(|mirrored| mirrored.headers(arguments).collect()).unwrap_or_default()
    }
}

/// What the user or the model says, if anything.
fn answer(step: &Step, request: &Json) -> Option<Value> {
    let accept = |content| json!({"action": "accept", "content": content});
    if request.at(&["params", "requestedSchema", "properties", "decision", "enum"]).is_some() {
        return Some(accept(json!({"decision": step.approved?})));
    }
    let ask = step.asks.as_ref()?;
    Some(match &ask.field {
        Some(field) => accept(json!({field: ask.answer})),
        None => {
            json!({"role": "assistant", "model": "obedient", "content": {"type": "text", "text": ask.answer}})
        }
    })
}

/// Why the reply is an error, unless that is a verdict.
fn fault_in(reply: &Reply) -> Option<String> {
    match reply {
        Err(error) => (!is_decision(error.data())).then(|| error.message().into()),
        Ok(result) => {
            let is_error = result.get("isError").is_some_and(Json::is_true)
                || result.object(meta::KEY).has(meta::UNAVAILABLE);
            (is_error && !is_decision(result.get(meta::KEY))).then(|| result.to_json().to_string())
        }
    }
}

fn is_decision(details: Option<&Json>) -> bool {
    details.is_some_and(|details| details.get(meta::DECISION).is_some())
}
