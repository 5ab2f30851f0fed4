//! A call's passage under the eye of detection, which can add a question or a refusal.

use std::sync::Arc;

use kordon_config::detection::Response;
use kordon_policy::{Action, Concern, Consent, Doubt, Ground};

use super::Notes;
use super::case::{Case, Finding};
use super::passage::Passed;
use crate::gateway::Core;

/// Refusals that say nothing about what the caller tried.
const BLAMELESS: [&str; 4] = ["hold.", "state.", "audit.", "detection"];

impl Core {
    pub(super) async fn pass_watched<C>(
        self: &Arc<Self>,
        finding: &mut Finding<'_>,
        consent: Option<Consent>,
        cargo: C,
    ) -> Passed<C> {
        let Case { entry, subject, .. } = finding.case;
        // A task is polled, and a completion follows each key.
        if consent.is_some() || matches!(subject.action, Action::FollowTask | Action::Complete) {
            return self.pass(finding, consent, cargo).await;
        }
        let unavailable = |error| (self.without_state(entry, &error), None);
        let tool = if subject.action == Action::Call { entry.name } else { entry.method.name() };
        let action = &finding.assessment.action;
        let mut watch = self
            .watch(entry, tool, action.effect.is_read(), &action.targets)
            .await
            .map_err(unavailable)?;
        if !watch.is_quiet() {
            Box::pin(finding.trace_origins(self)).await.map_err(unavailable)?;
        }

        let doubts = watch.explanations(|response| response == Response::Ask);
        finding
            .assessment
            .doubts
            .extend(doubts.map(|explanation| Doubt::new(Concern::Unusual, explanation)));
        let objections: Vec<_> =
            watch.explanations(|response| response >= Response::Refuse).collect();
        let mut passed = if objections.is_empty() {
            self.pass(finding, None, cargo).await
        } else {
            let ground = Ground::denial("detection", objections.join("; "));
            let notes = Notes { reason: None, ..finding.notes(&ground) };
            Err((self.stop(entry, ground, notes), None))
        };

        match &mut passed {
            Ok((.., aftermath)) => {
                aftermath.watched = Some(watch.note_allowed(aftermath.approval.is_some()))
            }
            Err((refusal, _)) if BLAMELESS.iter().any(|rule| refusal.rule().starts_with(rule)) => {}
            Err((refusal, _)) => watch.note_stopped(self, refusal.is_question()),
        }
        if !watch.is_quiet() {
            let id = match &passed {
                Ok((_, receipt, _)) => receipt.id().to_string(),
                Err((refusal, _)) => refusal.id().unwrap_or_default().into(),
            };
            Box::pin(watch.respond(self, &id)).await;
        }
        passed
    }
}
