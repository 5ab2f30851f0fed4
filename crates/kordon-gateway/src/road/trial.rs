//! Tries a call against the policy without making it.

use std::sync::Arc;

use kordon_labels::{Effect, Endpoint};
use kordon_policy::{
    Action, Concern, Concerns, Doubt, Ground, Outcome, Principal, Subject, TargetSets, target_sets,
};
use kordon_wire::{Json, Method};
use serde::Serialize;

use super::case::Case;
use super::{Entry, arguments};
use crate::Gateway;
use crate::disk::Disk;
use crate::memory::View;

/// What the session is taken to remember.
#[derive(Debug, Clone)]
pub enum Recall {
    Nothing,
    /// What it remembers now, and the standing approvals.
    Live,
    /// What a record says was vouched for, and which concerns it had.
    Recorded {
        vouched: Vec<String>,
        concerns: Concerns,
    },
}

#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    pub verdict: Outcome,
    pub rule: String,
    pub effect: Effect,
    pub targets: Vec<String>,
    pub reasons: Vec<String>,
    pub vouched: Vec<String>,
    /// The targets as rules see them.
    #[serde(skip)]
    pub sets: TargetSets,
}

impl Gateway {
    /// What the rules say of a tool for each caller, when nothing vouches for the call.
    pub fn judge_in_general(
        &self,
        callers: &[Arc<Principal>],
        server: &str,
        definition: &Json,
    ) -> Vec<Arc<Ground>> {
        let settings = self.core.settings();
        let effect = settings
            .guard(server)
            .map_or(Effect::Unknown, |guard| guard.study(definition, "").label.effect());
        let subject = subject_of(server, definition);
        callers
            .iter()
            .map(|caller| settings.policy.judge_in_general(caller, &subject, effect))
            .collect()
    }
    /// Nothing is recorded, spent or sent. `definition` is the tool's pinned definition.
    pub async fn try_call(
        &self,
        principal: &Arc<Principal>,
        server: &str,
        definition: &Json,
        arguments: &Json,
        recall: Recall,
    ) -> kordon_store::Result<Trial> {
        let (core, settings) = (&self.core, self.core.settings());
        let denied = |Ground { rule, reason, .. }| Trial {
            verdict: Outcome::Deny,
            rule,
            effect: Effect::Unknown,
            targets: Vec::new(),
            reasons: vec![reason],
            vouched: Vec::new(),
            sets: TargetSets::new(),
        };
        let Some(guard) = settings.guard(server) else {
            return Ok(denied(Ground::denial("unknown.server", "the server is not configured")));
        };
        let view = match recall {
            Recall::Live => core.memory.view(principal, None).await?,
            _ => View::blank(principal.clone()),
        };
        let subject = subject_of(server, definition);
        let mut study = guard.study(definition, &definition.digest().to_string());
        if matches!(recall, Recall::Recorded { .. }) {
            // Recorded arguments are excerpts, which need not fit the schema any more.
            study.schema = serde_json::json!({});
        }
        let arguments = match arguments::bound(arguments.clone(), principal, guard, &study) {
            Ok(arguments) => arguments,
            Err(ground) => return Ok(denied(ground)),
        };
        let entry = Entry {
            view: &view,
            method: &Method::CallTool,
            server,
            name: &subject.tool,
            definition: &study.digest,
            arguments: &arguments,
        };

        let (value, disk, pages) = (
            arguments.to_value(),
            Disk { bases: &guard.bases, created: None },
            Vec::<Endpoint>::new(),
        );
        let case = Case {
            entry,
            settings: &settings,
            guard,
            study: &study,
            subject: &subject,
            arguments: &value,
            disk,
            folders: &guard.folders,
            pages: &pages,
            ignored: Concerns::empty(),
        };
        let mut finding = match case.examine(&core.memory) {
            Ok(finding) => finding,
            Err(ground) => return Ok(denied(ground)),
        };
        match recall {
            Recall::Nothing => {}
            Recall::Live => finding.recall(core, false).await?,
            Recall::Recorded { vouched, concerns } => {
                let was_lifted = |doubt: &Doubt| {
                    let mut keys = doubt.vouchers.iter().cloned().chain(doubt.covering_approvals());
                    keys.any(|key| {
                        vouched.iter().any(|note| note.starts_with(&format!("{key}, by ")))
                    })
                };
                let is_browse = finding.assessment.effect == Effect::Browse;
                let is_historical = |concern: Concern| {
                    concern.is_historical() || (is_browse && concern == Concern::UnvouchedHost)
                };
                let doubts = &mut finding.assessment.doubts;
                doubts.retain(|doubt| !was_lifted(doubt) && !is_historical(doubt.concern));
                doubts.extend(
                    concerns
                        .iter()
                        .filter(|&c| is_historical(c))
                        .map(|c| Doubt::new(c, "as when the call was made")),
                );
            }
        }
        let ground = finding.ground();
        Ok(Trial {
            verdict: ground.outcome,
            rule: ground.rule.clone(),
            effect: finding.assessment.effect,
            targets: finding.targets().collect(),
            reasons: if ground.outcome == Outcome::Allow {
                Vec::new()
            } else {
                finding.reasons(&ground)
            },
            sets: target_sets(&finding.assessment.action.targets),
            vouched: finding.lifted,
        })
    }
}

fn subject_of(server: &str, definition: &Json) -> Subject {
    let tool = definition.get("name").and_then(|name| Some(name.as_str()?.as_ref().into()));
    Subject { action: Action::Call, server: server.into(), tool: tool.unwrap_or_default() }
}
