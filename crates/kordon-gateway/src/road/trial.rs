//! Tries a call against the policy without making it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use kordon_labels::{Effect, Normal, Role};
use kordon_policy::{
    Action, Concern, Concerns, Doubt, Ground, Outcome, Principal, Subject, TargetSets, target_sets,
};
use kordon_wire::{Json, Method};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use super::case::{Case, Finding};
use super::{Entry, arguments};
use crate::Gateway;
use crate::disk::Disk;
use crate::memory::View;
use crate::offer::overrides;
use crate::settings::Study;

/// What the session is taken to remember.
#[derive(Debug, Clone)]
pub enum Recall {
    Nothing,
    /// What it remembers now, and the standing approvals.
    Live,
    /// What a record says of the call: its effect, what was vouched for, and its concerns.
    Recorded {
        effect: Option<Effect>,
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
    #[serde(skip)]
    pub cents: i64,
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
            cents: 0,
        };
        let Some(guard) = settings.guard(server) else {
            return Ok(denied(Ground::denial("unknown.server", "the server is not configured")));
        };
        let view = match recall {
            Recall::Live => core.memory.view(principal).await?,
            _ => View::blank(principal.clone()),
        };
        let subject = subject_of(server, definition);
        // Recorded arguments are excerpts, which need not fit the schema any more.
        let study = guard.study_for_trials(definition, !matches!(recall, Recall::Recorded { .. }));
        let arguments = overrides::fill(guard, &subject.tool, arguments.clone())
            .and_then(|arguments| arguments::bound(arguments, principal, guard, &study));
        let arguments = match arguments {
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

        let (value, disk) = (arguments.to_value(), Disk::at(&guard.bases));
        // The file that a recorded call created is there now, and must not make it an overwrite.
        let created = matches!(recall, Recall::Recorded { effect: Some(Effect::Write), .. })
            .then(|| Mutex::new(outputs(&study, &value, disk)));
        let disk = Disk { created: created.as_ref(), ..disk };
        let case = Case {
            entry,
            settings: &settings,
            guard,
            study: &study,
            subject: &subject,
            arguments: &value,
            disk,
            folders: &guard.folders,
            pages: &[],
            ignored: Concerns::empty(),
        };
        let mut finding = match case.examine(&core.memory) {
            Ok(finding) => finding,
            Err(ground) => return Ok(denied(ground)),
        };
        match &recall {
            Recall::Nothing => {}
            Recall::Live => finding.recall(core, false).await?,
            Recall::Recorded { effect, vouched, concerns } => {
                finding.rewind(*effect, vouched, *concerns);
            }
        }
        let mut ground = finding.ground();
        if matches!((recall, ground.outcome), (Recall::Live, Outcome::Ask))
            && core.has_standing_consent(&finding).await?
        {
            let (rule, reason) = ("standing approval".into(), String::new());
            ground = Ground { outcome: Outcome::Allow, rule, reason }.into();
        }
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
            cents: finding.facts().cents(),
            vouched: finding.lifted,
        })
    }
}

impl Finding<'_> {
    /// Takes from a record all that depended on the session, the disk or the working folder.
    fn rewind(&mut self, effect: Option<Effect>, vouched: &[String], concerns: Concerns) {
        let assessment = &mut self.assessment;
        let has_output =
            assessment.action.targets.iter().any(|target| target.role == Role::OutputPath);
        // The file that it overwrote has since been committed or removed.
        let was_overwrite =
            has_output && (effect, assessment.effect) == (Some(Effect::Destructive), Effect::Write);
        if was_overwrite {
            assessment.effect = Effect::Destructive;
        }
        let is_historical = |concern: Concern| match concern {
            Concern::UnvouchedHost => assessment.effect == Effect::Browse,
            Concern::Unnamed | Concern::UnnamedWrite => was_overwrite,
            _ => concern.is_historical(),
        };
        let was_inside = concerns.is_disjoint(Concern::OutsideFolders | Concern::OutsideScope);
        let was_lifted = |doubt: &Doubt| {
            let mut keys = doubt.vouchers.iter().cloned().chain(doubt.covering_approvals());
            (was_inside && doubt.concern == Concern::OutsideFolders)
                || keys
                    .any(|key| vouched.iter().any(|note| note.starts_with(&format!("{key}, by "))))
        };
        assessment.doubts.retain(|doubt| !was_lifted(doubt) && !is_historical(doubt.concern));
        let recorded = concerns.iter().filter(|&concern| is_historical(concern));
        assessment
            .doubts
            .extend(recorded.map(|concern| Doubt::new(concern, "as when the call was made")));
    }
}

fn outputs(study: &Study, arguments: &Value, disk: Disk<'_>) -> HashSet<PathBuf> {
    let targets = study.label.describe(arguments, &disk).targets.into_iter();
    targets
        .filter_map(|target| match target.value {
            Normal::Path(path) if target.role == Role::OutputPath => Some(path.as_path().into()),
            _ => None,
        })
        .collect()
}

fn subject_of(server: &str, definition: &Json) -> Subject {
    let tool = definition.get("name").and_then(|name| Some(name.as_str()?.as_ref().into()));
    Subject { action: Action::Call, server: server.into(), tool: tool.unwrap_or_default() }
}
