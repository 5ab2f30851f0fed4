//! The tools as a person wants to see them.

use futures_util::future::join_all;
use kordon_labels::{ArgumentPath, Effect, Role, Source, ToolLabel, Visibility};
use kordon_policy::Outcome;
use kordon_wire::{Json, RpcError};
use serde::Serialize;

use super::Kind;
use crate::Session;
use crate::offer::overrides;

#[derive(Debug, Default)]
pub struct Survey {
    pub tools: Vec<ToolRow>,
    /// Servers that could not be listed, each with the cause.
    pub unavailable: Vec<(String, String)>,
    /// A sentence for each override that does not fit.
    pub misfits: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ToolRow {
    pub server: String,
    pub tool: String,
    /// The name among all servers' tools.
    pub name: String,
    pub verdict: Outcome,
    pub rule: String,
    #[serde(flatten)]
    pub label: Option<Label>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    pub digest: Option<String>,
    pub definition: Option<Json>,
    /// The definition with the user's overrides.
    #[serde(skip)]
    pub offered: Option<Json>,
}

/// A tool's effect and its arguments' roles, each with who said so.
#[derive(Debug, Serialize)]
pub struct Label {
    pub effect: Effect,
    pub effect_source: String,
    pub judged_per_call: bool,
    pub results: Visibility,
    pub roles: Vec<RoleRow>,
}

#[derive(Debug, Serialize)]
pub struct RoleRow {
    pub argument: String,
    pub role: Role,
    pub source: String,
}

impl From<&ToolLabel> for Label {
    fn from(label: &ToolLabel) -> Self {
        let row = |(argument, role, source): (ArgumentPath, Role, Source)| RoleRow {
            argument: argument.to_string(),
            role,
            source: source.to_string(),
        };
        Self {
            effect: label.effect(),
            effect_source: label.effect_source().to_string(),
            judged_per_call: label.is_judged_per_call(),
            results: label.results(),
            roles: label.roles().into_iter().map(row).collect(),
        }
    }
}

impl Session {
    /// Each verdict is for a call whose targets are in scope, but which the user has not named.
    pub async fn survey(&self) -> Result<Survey, RpcError> {
        let links = self.own_fleet()?.links(self.server.as_deref());
        let lists = join_all(links.iter().map(|link| link.list(Kind::Tools))).await;
        let settings = self.gateway.core.settings();
        let mut survey = Survey::default();
        for (link, list) in links.iter().zip(lists) {
            let server = &link.server;
            let Some(guard) = settings.guard(&server.name) else { continue };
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
                label: None,
                digest: None,
                definition: None,
                offered: None,
            };
            survey.misfits.extend(overrides::misfits_in(guard, &list));
            for entry in &list.entries {
                let mut offered = entry.definition.clone();
                overrides::reshape(guard, &entry.name, &mut offered);
                let name = server
                    .prefix
                    .combine(overrides::alias(guard, &list, &entry.name).unwrap_or(&entry.name));
                let study = entry.study(guard);
                let ground = settings.policy.judge_in_general(
                    &self.principal,
                    &entry.subject,
                    study.label.effect(),
                );
                let note = if entry.has_changed {
                    "changed since it was pinned; see `kordon pins`"
                } else {
                    ""
                };
                let row = row(&entry.name, ground.outcome, &ground.rule, note);
                let definition = Some(entry.definition.to_json());
                survey.tools.push(ToolRow {
                    label: Some((&study.label).into()),
                    digest: entry.digest.clone(),
                    definition,
                    offered: Some(offered.into()),
                    name,
                    ..row
                });
            }
            let withheld =
                list.withheld.iter().map(|(tool, why)| row(tool, Outcome::Deny, "withheld", why));
            survey.tools.extend(withheld);
        }
        Ok(survey)
    }
}
