//! Tries a tool, prompt or resource. A run takes the same road as an agent's call.

use std::collections::HashMap;

use askama::Template;
use axum::Form;
use axum::extract::Query;
use kordon_config::console::Role;
use kordon_gateway::{Recall, Trial};
use kordon_store::{Pin, PinKind};
use kordon_wire::{Json, Message, Method, Object, Reply, Request, meta};
use serde::Deserialize;

use super::fields::Field;
use super::permissions::caller;
use crate::problem::{Problem, Result};
use crate::text::{Layout, Words, address};
use crate::visit::{Page, Visit};

/// Of a message that is shown.
const MAX_SHOWN: usize = 256 << 10;

type Typed = HashMap<String, String>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    server: String,
    /// `tool:NAME`, `prompt:NAME` or `resource`.
    what: String,
}

#[derive(Template)]
#[template(path = "try.html")]
struct Try {
    asked: Asked,
    servers: Vec<String>,
    pins: Vec<Pin>,
    /// `None` for a resource.
    chosen: Option<Pin>,
    fields: Vec<Field>,
    typed: Typed,
    report: Option<Report>,
}

#[derive(Default)]
struct Report {
    /// Empty if the request failed before or after one.
    verdict: String,
    summary: &'static str,
    /// Each label with its lines.
    facts: Vec<(&'static str, Vec<String>)>,
    /// Of the record of a stopped call.
    id: Option<String>,
    messages: Vec<(&'static str, String)>,
}

pub(super) async fn show(visit: Visit, Query(asked): Query<Asked>) -> Page {
    visit.page("Try a call", &Try::new(&visit, asked, Typed::new()).await?).await
}

pub(super) async fn make(
    visit: Visit,
    Query(asked): Query<Asked>,
    Form(typed): Form<Typed>,
) -> Page {
    let wanted = (asked.server.clone(), asked.what.clone());
    let mut page = Try::new(&visit, asked, typed).await?;
    if wanted != (page.asked.server.clone(), page.asked.what.clone()) {
        return Err(Problem::outdated("The server does not offer this any more.")
            .leading_to("try", "Choose again"));
    }
    page.report = Some(match (page.arguments(), page.text("action"), &page.chosen) {
        (Err(cause), ..) => Report {
            summary: "The arguments are not valid JSON.",
            facts: vec![("Cause", vec![cause])],
            ..Report::default()
        },
        (Ok(arguments), "run" | "list", _) => page.run(&visit, arguments).await?,
        (Ok(arguments), "explain", Some(tool)) if tool.kind == PinKind::Tool => {
            page.explain(&visit, tool, &arguments).await?
        }
        _ => return Err(Problem::invalid("A call is run, or that of a tool explained.")),
    });
    visit.page("Try a call", &page).await
}

impl Try {
    /// What is not asked for, or not there, gives way to the first that is.
    async fn new(visit: &Visit, mut asked: Asked, typed: Typed) -> Result<Self> {
        visit.require(Role::Admin)?;
        let servers: Vec<_> = visit.config.servers.keys().cloned().collect();
        if !servers.contains(&asked.server) {
            asked.server = servers
                .first()
                .cloned()
                .ok_or_else(|| Problem::missing("No server is configured."))?;
        }
        let mut pins = visit.server(&asked.server).await?.pins;
        pins.retain(|pin| matches!(pin.kind, PinKind::Tool | PinKind::Prompt));
        pins.sort_by_key(|pin| pin.kind != PinKind::Tool);
        let chosen = pins.iter().find(|pin| Self::key(pin) == asked.what).or(pins.first());
        let chosen = chosen.filter(|_| asked.what != "resource").cloned();
        asked.what = chosen.as_ref().map_or("resource".into(), Self::key);
        let fields = chosen.iter().flat_map(|pin| Field::all_of(&pin.definition, &typed)).collect();
        Ok(Self { asked, servers, pins, chosen, fields, typed, report: None })
    }

    fn key(pin: &Pin) -> String {
        format!("{}:{}", pin.kind, pin.name)
    }

    fn address(&self) -> String {
        address("try", &[("server", &self.asked.server), ("what", &self.asked.what)])
    }

    fn text(&self, field: &str) -> &str {
        self.typed.get(field).map_or("", |text| text.trim())
    }

    fn arguments(&self) -> Result<Json, String> {
        match self.text("json") {
            "" => Ok(Field::arguments(&self.fields)),
            json => Json::parse(json.to_owned()).map_err(|error| error.to_string()),
        }
    }

    async fn explain(&self, visit: &Visit, tool: &Pin, arguments: &Json) -> Result<Report> {
        if visit.withheld(Some(&tool.server)).await?.iter().any(|(_, name)| *name == tool.name) {
            let summary =
                "The server has changed this tool. It is withheld until that is accepted.";
            return Ok(Report { verdict: "deny".into(), summary, ..Report::default() });
        }
        let who = match self.text("identity") {
            "" => visit.principal(),
            identity => {
                caller(&visit.gateway().known_callers(visit.principal()).await?, identity, "")
            }
        };
        let Trial { verdict, rule, effect, targets, reasons, vouched, .. } = visit
            .gateway()
            .try_call(&who, &tool.server, &tool.definition, arguments, Recall::Live)
            .await?;
        let facts = vec![
            ("For", vec![who.identity.clone()]),
            ("Rule", vec![rule]),
            ("Effect", vec![effect.to_string()]),
            ("Targets", targets),
            ("Why", reasons),
            ("Vouched for", vouched),
        ];
        let summary = "That would be the verdict. Nothing was sent or recorded.";
        Ok(Report { verdict: verdict.to_string(), summary, facts, ..Report::default() })
    }

    async fn run(&self, visit: &Visit, arguments: Json) -> Result<Report> {
        let (method, params) = match &self.chosen {
            None if self.text("action") == "list" => (Method::ListResources, Object::new()),
            None => (Method::ReadResource, Object::new().with("uri", self.text("uri"))),
            Some(Pin { server, kind, name, .. }) => {
                let is_tool = *kind == PinKind::Tool;
                let change =
                    visit.config.servers.get(server).and_then(|it| it.guard.overrides.get(name));
                let name =
                    change.filter(|_| is_tool).and_then(|it| it.name.as_ref()).unwrap_or(name);
                let params = Object::new().with("name", &**name).with("arguments", arguments);
                (if is_tool { Method::CallTool } else { Method::GetPrompt }, params)
            }
        };
        let reply =
            visit.session(Some(&self.asked.server))?.request(method.clone(), params.clone()).await;
        let report = Report::of(&reply);
        let request = Message::Request(Request { id: 1.into(), method, params });
        let messages = vec![
            ("Request", shown(&request)),
            ("Response", shown(&Message::response(1.into(), reply))),
        ];
        Ok(Report { messages, ..report })
    }
}

impl Report {
    fn of(reply: &Reply) -> Self {
        let notes = match reply {
            Ok(result) => result.get(meta::KEY),
            Err(error) => error.data(),
        };
        let Some(decision) = notes.and_then(|notes| notes.get(meta::DECISION)?.to_object()) else {
            return match reply {
                Ok(_) => {
                    Self { verdict: "allow".into(), summary: "It went ahead.", ..Self::default() }
                }
                Err(error) => Self {
                    summary: "It failed.",
                    facts: vec![("Cause", vec![error.message().into()])],
                    ..Self::default()
                },
            };
        };
        let text = |key| decision.str(key).map(String::from);
        let verdict = text("verdict").unwrap_or_default();
        let summary = if verdict == "ask" {
            "It is held. Once it is allowed under Approvals, run it again."
        } else {
            "It was refused."
        };
        Self {
            verdict,
            summary,
            facts: vec![("Why", Vec::from_iter(text("reason")))],
            id: text("id"),
            ..Self::default()
        }
    }
}

fn shown(message: &Message) -> String {
    let bytes = message.encode("", "");
    let start = bytes
        .get(..MAX_SHOWN)
        .map(|start| format!("{}… [{} bytes]", String::from_utf8_lossy(start), bytes.len()));
    start.unwrap_or_else(|| Json::parse(bytes).map(|json| json.indented()).unwrap_or_default())
}
