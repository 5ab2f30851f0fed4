//! The tools as a person wants to see them.

use futures_util::future::join_all;
use kordon_policy::{Facts, Outcome};
use kordon_wire::{Json, RpcError};
use serde::Serialize;

use super::Kind;
use crate::Session;

#[derive(Debug, Default)]
pub struct Survey {
    pub tools: Vec<ToolRow>,
    /// Servers that could not be listed, each with the cause.
    pub unavailable: Vec<(String, String)>,
}

#[derive(Debug, Serialize)]
pub struct ToolRow {
    pub server: String,
    pub tool: String,
    /// The name among all servers' tools.
    pub name: String,
    pub verdict: Outcome,
    pub rule: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    pub digest: Option<String>,
    pub definition: Option<Json>,
}

impl Session {
    pub async fn survey(&self) -> Result<Survey, RpcError> {
        let links = self.own_fleet()?.links(self.server.as_deref());
        let lists = join_all(links.iter().map(|link| link.list(Kind::Tools))).await;
        let settings = self.gateway.core.settings();
        let mut survey = Survey::default();
        for (link, list) in links.iter().zip(lists) {
            let server = &link.server;
            let list = match list {
                Ok(list) => list,
                Err(cause) => {
                    survey.unavailable.push((server.name.to_string(), cause.to_string()));
                    continue;
                }
            };
            let row = |tool: &str, verdict, rule: &str, note: &str| ToolRow {
                server: server.name.to_string(),
                tool: tool.into(),
                name: server.prefix.combine(tool),
                verdict,
                rule: rule.into(),
                note: note.into(),
                digest: None,
                definition: None,
            };
            for entry in &list.entries {
                let facts = Facts { principal: &self.principal, subject: &entry.subject };
                let verdict = settings.policy.decide(&facts, ());
                let note = if entry.has_changed {
                    "changed since it was pinned; see `kordon pins`"
                } else {
                    ""
                };
                let row = row(&entry.name, verdict.ground().outcome, &verdict.ground().rule, note);
                let definition = Some(entry.definition.to_json());
                survey.tools.push(ToolRow { digest: entry.digest.clone(), definition, ..row });
            }
            let withheld =
                list.withheld.iter().map(|(tool, why)| row(tool, Outcome::Deny, "withheld", why));
            survey.tools.extend(withheld);
        }
        Ok(survey)
    }
}
