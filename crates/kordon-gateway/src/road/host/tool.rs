//! Weighs one use of a host's own tool, and notes what it read.

use std::sync::Arc;

use kordon_hooks::{Act, Answer, Event};
use kordon_labels::{Effect, LocalPath, Normal, Role, Visibility};
use kordon_policy::{
    Action, Concern, Concerns, Doubt, Ground, Outcome, READING_DOCUMENTATION, Subject,
};
use kordon_store::audit::Ending;
use kordon_store::{Mark, MarkKind, Result};
use kordon_wire::{Json, Method};
use serde_json::Value;

use super::{HOST, dress, paths};
use crate::disk::Disk;
use crate::gateway::Core;
use crate::masking::{Masker, Sightings, has_placeholder};
use crate::memory::{Flag, View, traces};
use crate::road::aftermath::{Aftermath, summary};
use crate::road::case::{Case, Finding};
use crate::road::{Entry, excerpt};
use crate::settings::{Guard, Settings, Study};

/// One use of one of the host's own tools, dressed as a call.
pub(super) struct Tool<'a> {
    core: &'a Arc<Core>,
    view: &'a View,
    event: &'a Event,
    acts: &'a [Act],
    settings: Arc<Settings>,
    guard: Guard,
    study: Study,
    subject: Subject,
    method: Method,
    arguments: (Value, Json),
    folders: Vec<LocalPath>,
}

impl<'a> Tool<'a> {
    pub(super) fn new(
        core: &'a Arc<Core>,
        view: &'a View,
        event: &'a Event,
        acts: &'a [Act],
    ) -> Self {
        let bases = event.folders.get(..1).unwrap_or_default();
        let (study, arguments) = dress::as_call(acts, bases, event.runs_command());
        Self {
            core,
            view,
            event,
            acts,
            settings: core.settings(),
            guard: Guard::of_host(HOST, bases.to_vec()),
            study,
            subject: Subject {
                action: Action::Call,
                server: HOST.into(),
                tool: event.tool.as_str().into(),
            },
            method: Method::from("hook"),
            arguments: (arguments.clone(), arguments.into()),
            folders: event
                .folders
                .iter()
                .filter_map(|folder| Disk::working_folder(folder))
                .collect(),
        }
    }

    fn examine(&self) -> Option<Finding<'_>> {
        use Concern::{
            CredentialStore, KordonItself, Leak, Secret, UnreadableTarget, UnvouchedDestination,
            UnvouchedHost, UnvouchedRecipient,
        };
        let mut watched: Concerns = CredentialStore | KordonItself | Leak | Secret;
        if self.sends() {
            watched |= UnreadableTarget | UnvouchedHost | UnvouchedRecipient | UnvouchedDestination;
        }
        let (settings, guard, study, subject) =
            (&*self.settings, &self.guard, &self.study, &self.subject);
        let (view, method, name) = (self.view, &self.method, &*self.event.tool);
        let entry = Entry {
            view,
            method,
            server: HOST,
            name,
            definition: "",
            arguments: &self.arguments.1,
        };
        let (arguments, disk) = (&self.arguments.0, Disk::literal(&guard.bases));
        let case = Case {
            entry,
            settings,
            guard,
            study,
            subject,
            arguments,
            disk,
            folders: &self.folders,
            pages: &[],
            ignored: !watched,
        };
        let mut finding = case.examine(&self.core.memory).ok()?;
        let own = self.own_doubts(&finding);
        let doubts = &mut finding.assessment.doubts;
        doubts.retain(|doubt| doubt.always.as_deref() != Some(READING_DOCUMENTATION));
        doubts.extend(own);
        Some(finding)
    }

    /// What only a host's tool can get wrong.
    fn own_doubts(&self, finding: &Finding<'_>) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for act in self.acts {
            if let Act::ControlKordon(command) = act {
                doubts.push(Doubt::new(
                    Concern::KordonItself,
                    format!("only a person may run `{command}`"),
                ));
            }
        }
        for target in &finding.assessment.action.targets {
            doubts.push(match (target.role, &target.value) {
                (Role::OutputPath, Normal::Path(path)) if paths::holds_hooks(path.as_path()) => {
                    let sentence =
                        format!("{path} holds Kordon's hooks, or the remotes that it trusts");
                    Doubt::new(Concern::ObeyedFile, sentence)
                }
                // A send has this doubt already.
                (Role::Path | Role::OutputPath, Normal::Unparsed(_)) if !self.sends() => {
                    let path = excerpt::of_length(&target.written, 120);
                    let sentence = format!("{path} may be any file {}", target.value);
                    Doubt::new(Concern::UnreadableTarget, sentence)
                }
                _ => continue,
            });
        }
        // The host writes the file itself, so the secret cannot be put back.
        if self.writes() && has_placeholder(self.event.input.text()) {
            doubts.push(Doubt::new(
                Concern::Secret,
                "it would store a masked placeholder in the place of the real value",
            ));
        }
        doubts
    }

    fn sends(&self) -> bool {
        self.acts.iter().any(|act| matches!(act, Act::Send { .. }))
    }

    fn writes(&self) -> bool {
        self.acts.iter().any(|act| matches!(act, Act::Write(_)))
    }

    /// What the tool may do beyond its acts: a command can read its folder, and store any text.
    fn unseen_marks(&self) -> Vec<Mark> {
        let runs = self.event.runs_command();
        let mut marks =
            Vec::from_iter((runs || self.writes()).then(|| self.view.flag(Flag::HasWritten, "")));
        if runs {
            let acts = [Act::Read(".".into())];
            let look = Tool::new(self.core, self.view, self.event, &acts);
            let sources = look
                .examine()
                .map(|found| found.assessment.sources(Visibility::Private, &found.case.disk));
            marks.extend(sources.iter().flatten().map(|source| self.view.source(source)));
        }
        marks
    }

    pub(super) async fn before(&self, can_ask: bool) -> Answer {
        let Some(mut finding) = self.examine() else {
            return Answer::Deny("Kordon cannot read this call".into());
        };
        // Builds, tests and edits are the host's business, and leave no record.
        if finding.assessment.doubts.is_empty() && finding.assessment.effect != Effect::Send {
            let mut aftermath = Aftermath::new(self.view.clone());
            let restricted = aftermath.restrict(self.core, &finding).await;
            return abstain_if_noted(
                restricted.and(aftermath.finish(self.core, self.unseen_marks()).await),
            );
        }
        match self.core.pass(&mut finding, None, ()).await {
            Ok(((), mut receipt, mut aftermath)) => {
                receipt.ended(Ending::LeftToHost, "");
                abstain_if_noted(aftermath.finish(self.core, self.unseen_marks()).await)
            }
            Err((refusal, _)) if !refusal.is_question() => {
                Answer::Deny(format!("Kordon refused this: {}.", refusal.reason()))
            }
            Err((refusal, _)) if can_ask => {
                Answer::Ask(format!("Kordon: {}.", kordon_inspect::inert(refusal.reason())))
            }
            Err((refusal, _)) => Answer::Ask(format!(
                "Kordon is holding this for approval: {}. {} Then repeat it exactly.",
                refusal.reason(),
                refusal.way_forward(),
            )),
        }
    }

    /// What the tool read counts for the session, whoever allowed it.
    pub(super) async fn after(&self, output: &Json) -> Result<()> {
        let Some(finding) = self.examine() else { return Ok(()) };
        let mut aftermath = Aftermath::new(self.view.clone());
        aftermath.restrict(self.core, &finding).await?;
        let (masker, mut seen, mut found) = (
            Masker { guard: &self.guard, memory: &self.core.memory },
            Sightings::default(),
            Vec::new(),
        );
        output.rewrite_strings(|key, text| {
            found.extend(traces(text).take(256usize.saturating_sub(found.len())).map(String::from));
            masker.clean_text(key, text, &mut seen).and(None)
        });
        let target = finding.targets().next().unwrap_or_default();
        let call =
            format!("the host's {} on {}", self.event.tool, excerpt::of_length(&target, 120));
        if seen.has_orders {
            let ground =
                Ground { outcome: Outcome::Allow, rule: HOST.into(), reason: summary(&seen) };
            let _ = self.core.record(finding.case.entry, &ground, finding.notes(&ground));
        }
        let mut marks = aftermath.marks_for(self.core, &call, &seen, &found);
        // A command's output, or a page that a model has summed up, may hold links that the agent composed.
        marks.retain(|mark| mark.kind != MarkKind::Vouch);
        marks.extend(self.unseen_marks());
        aftermath.finish(self.core, marks).await
    }
}

fn abstain_if_noted(noted: Result<()>) -> Answer {
    match noted {
        Ok(()) => Answer::Abstain,
        Err(error) => Answer::Deny(format!("Kordon's state cannot be used: {error}")),
    }
}
