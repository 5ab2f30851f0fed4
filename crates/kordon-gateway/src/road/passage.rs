//! Takes a client's call from its arrival to its verdict.

use std::sync::{Arc, LazyLock};

use kordon_labels::{Effect, Normal, Role};
use kordon_policy::{Action, Concern, Concerns, Consent, Ground, Outcome};
use kordon_store::{Approval, State, StoreError};
use kordon_wire::{Json, Method};
use serde_json::json;

use super::aftermath::Aftermath;
use super::case::{Case, Finding};
use super::{Call, Cleared, Entry, Notes, Receipt, Refusal, arguments};
use crate::disk::Disk;
use crate::gateway::Core;
use crate::masking::{Masker, has_placeholder};
use crate::memory::View;
use crate::offer::Entrance;
use crate::session::Requester;
use crate::settings::{Guard, Study};

/// For prompts and completions, which a person picks, and for URIs that only a server understands.
static OPAQUE: LazyLock<Arc<Study>> = LazyLock::new(|| {
    Study::with_roles(json!({"effect": "read", "roles": {"uri": "plain"}})).into()
});
static FILE_URI: LazyLock<Arc<Study>> =
    LazyLock::new(|| Study::with_roles(json!({"effect": "read", "roles": {"uri": "path"}})).into());
static WEB_URI: LazyLock<Arc<Study>> =
    LazyLock::new(|| Study::with_roles(json!({"effect": "read", "roles": {"uri": "url"}})).into());

/// A call that does not go. If a person may yet approve it, it comes with the question.
#[derive(Debug)]
pub(crate) struct Stopped {
    pub refusal: Refusal,
    pub held: Option<(Approval, Call)>,
}

/// A refusal comes with the question, if a person may yet approve the call.
pub(super) type Passed<C> = Result<(C, Receipt, Aftermath), (Refusal, Option<Box<Approval>>)>;

impl From<Refusal> for Box<Stopped> {
    fn from(refusal: Refusal) -> Self {
        Self::new(Stopped { refusal, held: None })
    }
}

impl Requester {
    /// `is_resumed` is for a call that was cleared before, and has been waiting for the client's input.
    pub(crate) async fn clear(
        &self,
        view: &View,
        mut call: Call,
        is_resumed: bool,
    ) -> Result<Cleared, Box<Stopped>> {
        let (core, settings) = (self.core(), self.core().settings());
        let (link, name, subject, method) = (
            call.link.clone(),
            call.name.clone(),
            call.subject.clone(),
            call.request.method.clone(),
        );
        let sent = call.sent_arguments.clone();
        let entry = Entry {
            view,
            method: &method,
            server: &subject.server,
            name: &name,
            definition: "",
            arguments: &sent,
        };
        let guard = settings
            .guard(entry.server)
            .ok_or_else(|| core.reject(entry, "unknown.server", "the server is not configured"))?;

        let (study, ignored) = study_of(&call, guard);
        let entry = Entry { definition: &study.digest, ..entry };
        let prepared = match subject.action {
            Action::Call => arguments::prepare(core, entry, guard, &study).await?,
            Action::ReadResource => json!({"uri": &*name}).into(),
            _ => Json::EMPTY_OBJECT,
        };
        let entry = if subject.action == Action::Call {
            Entry { arguments: &prepared, ..entry }
        } else {
            entry
        };
        if *entry.arguments != sent {
            call.request.params.set("arguments", prepared.clone());
        }

        let (value, pages) = (prepared.to_value(), link.pages.lock().clone());
        let ignored = if link.confinement.is_offline() {
            ignored | Concern::UntrustedServer
        } else {
            ignored
        };
        let disk = Disk { created: Some(&core.memory.created), ..Disk::at(&guard.bases) };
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
            ignored,
        };
        let misfit = |ground| core.stop(entry, ground, Notes::default()).inviting_retry();
        let with_roots;
        let mut finding = case.examine(&core.memory).map_err(misfit)?;
        if finding.assessment.concerns().contains(Concern::OutsideFolders)
            && self.fleet.audience.owner.is_some()
        {
            with_roots =
                [guard.folders.clone(), Box::pin(self.session.roots(&self.outbox)).await].concat();
            finding =
                Case { folders: &with_roots, ..case }.examine(&core.memory).map_err(misfit)?;
        }
        if self.entrance == Entrance::LazyRead && finding.assessment.effect != Effect::Read {
            return Err(core
                .reject(entry, "entrance", "this call does more than read; use call_tool")
                .inviting_retry()
                .into());
        }
        let restored = restore(core, &finding)?;

        let again = (finding.ground().outcome == Outcome::Ask).then(|| call.clone());
        restored.into_iter().for_each(|arguments| call.request.params.set("arguments", arguments));
        let resumed = is_resumed.then(|| Consent { rule: "continuation".into() });
        match core.pass_watched(&mut finding, resumed, call).await {
            Ok((call, receipt, mut aftermath)) => {
                link.update_hosts().await;
                aftermath.follow(guard.clone(), study.clone(), &finding, &link);
                Ok(Cleared::new(call, receipt, aftermath))
            }
            Err((refusal, approval)) => {
                Err(Stopped { refusal, held: approval.map(|approval| *approval).zip(again) }.into())
            }
        }
    }
}

impl Core {
    /// Weighs a finding against the session's memory, a person's answers and the limits, and has
    /// the outcome decided and recorded.
    pub(super) async fn pass<C>(
        self: &Arc<Self>,
        finding: &mut Finding<'_>,
        mut consent: Option<Consent>,
        cargo: C,
    ) -> Passed<C> {
        let Case { entry, settings, .. } = finding.case;
        let unavailable = |error| (self.without_state(entry, &error), None);
        if let Some(hold) =
            self.hold_on(Some(&entry.view.principal), entry.server).await.map_err(unavailable)?
        {
            return Err((self.stop(entry, hold, Notes::default()), None));
        }
        let (is_resumed, mut approval) = (consent.is_some(), None);
        let mut ground = finding.ground();
        if ground.outcome != Outcome::Allow && !is_resumed {
            (consent, approval) = Box::pin(self.consult(finding)).await.map_err(unavailable)?;
            ground = finding.ground();
        }
        let notes = finding.notes(&ground);
        let refuse = |rule: &str, reason: String| {
            let notes = Notes { reason: None, ..finding.notes(&ground) };
            (self.stop(entry, Ground::denial(rule, reason), notes), None)
        };
        if let Some(denied) = approval.as_ref().filter(|approval| approval.state == State::Denied) {
            return Err(refuse(
                &format!("approval {}", denied.id),
                "the user said no to this very call".into(),
            ));
        }

        let mut aftermath = Aftermath::new(entry.view.clone());
        if ground.outcome == Outcome::Allow || consent.is_some() {
            aftermath.approval = approval.take().map(|spent| spent.id);
            let admitted = if is_resumed {
                Ok(Vec::new())
            } else {
                self.enforce_limits(finding).await.map_err(unavailable)?
            };
            if let (Err(_), Some(unused)) = (&admitted, &aftermath.approval) {
                self.store
                    .move_approval(unused, State::Spent, State::Approved)
                    .await
                    .map_err(unavailable)?;
            }
            aftermath.slots = admitted.map_err(|(rule, reason)| refuse(&rule, reason))?;
            aftermath.restrict(self, finding).await.map_err(unavailable)?;
        }
        match self.admit(&settings.policy, (entry, notes), &finding.facts(), consent, cargo) {
            Ok((cargo, receipt)) => Ok((cargo, receipt, aftermath)),
            Err(refusal) if refusal.is_question() => {
                Err(Box::pin(self.hold(finding, refusal, approval)).await)
            }
            Err(refusal) => Err((refusal, None)),
        }
    }

    pub(super) fn without_state(&self, entry: Entry<'_>, error: &StoreError) -> Refusal {
        self.reject(entry, "state.unavailable", format!("Kordon's state cannot be used ({error})"))
    }

    /// Looks for what lets a doubted call go. Returns the consent, and the approval that concerns it.
    async fn consult(
        &self,
        finding: &mut Finding<'_>,
    ) -> kordon_store::Result<(Option<Consent>, Option<Approval>)> {
        let doubts = finding.assessment.doubts.clone();
        finding.recall(self, true).await?;
        if finding.assessment.effect == Effect::Pay && finding.ground().outcome == Outcome::Allow {
            // The user's words are good for one payment to each payee.
            let identity = &finding.case.entry.view.principal.identity;
            for (_, mark) in finding
                .vouchers
                .iter()
                .filter(|(key, _)| key.starts_with("pay: ") && !key.starts_with("pay: amount"))
            {
                if !self.store.take_mark(identity, mark).await? {
                    finding.assessment.doubts.clone_from(&doubts);
                }
            }
        }
        let outcome = finding.ground().outcome;
        if outcome != Outcome::Allow {
            finding.trace_origins(self).await?;
        }
        if outcome == Outcome::Ask { self.seek_consent(finding).await } else { Ok((None, None)) }
    }
}

/// How to read the call's arguments, and which concerns do not apply to it.
fn study_of(call: &Call, guard: &Arc<Guard>) -> (Arc<Study>, Concerns) {
    let is_listed = || {
        call.link
            .last_seen(crate::catalog::Kind::Resources)
            .is_some_and(|list| list.get(&call.name, false).is_some())
    };
    let scheme = call.name.split(':').next().unwrap_or_default().to_ascii_lowercase();
    let mut ignored = Concern::UnvouchedHost | Concern::UnreadableTarget;
    let study = match (&call.request.method, &call.pinned, scheme.as_str()) {
        (Method::CallTool, Some(tool), _) => return (tool.study(guard), Concerns::empty()),
        _ if call.subject.action != Action::ReadResource => {
            return (OPAQUE.clone(), Concerns::empty());
        }
        (.., "file") => {
            // Servers also use `file:` for things that are not files.
            let is_real = url::Url::parse(&call.name)
                .ok()
                .and_then(|uri| uri.to_file_path().ok())
                .is_some_and(|path| path.exists());
            ignored.extend((!is_real || is_listed()).then_some(Concern::OutsideFolders));
            &FILE_URI
        }
        (.., "http" | "https") if !is_listed() => &WEB_URI,
        _ => &OPAQUE,
    };
    ignored.extend(is_listed().then_some(Concern::UntrustedServer));
    (Arc::clone(study), ignored)
}

/// The arguments with what was masked put back, if the call rewrites a file. No placeholder may
/// be stored in the place of a secret.
fn restore(core: &Core, finding: &Finding<'_>) -> Result<Option<Json>, Refusal> {
    let (Case { entry, guard, .. }, action) = (finding.case, &finding.assessment.action);
    let writes =
        |role| !action.effect.is_read() && action.targets.iter().any(|target| target.role == role);
    let restored = if writes(Role::OutputPath) {
        let mut files: Vec<_> = (action.targets.iter())
            .map(|target| match &target.value {
                Normal::Path(path) if target.role == Role::OutputPath => {
                    path.as_path().canonicalize().ok()
                }
                _ => None,
            })
            .collect();
        files.dedup();
        let is_plain_write =
            guard.is_local() && matches!(action.effect, Effect::Write | Effect::Destructive);
        let file = files.pop().flatten().filter(|_| files.is_empty() && is_plain_write);
        Masker { guard, memory: &core.memory }.restore(
            entry.arguments,
            action.contents(),
            file.as_deref(),
        )
    } else if (writes(Role::RemotePath)
        || matches!(action.effect, Effect::Write | Effect::Destructive))
        && has_placeholder(entry.arguments.text())
    {
        Err(())
    } else {
        Ok(None)
    };
    restored.map_err(|()| {
        let reason = "it would store a masked placeholder in the place of the real value; a masked value can only \
                      be written back, with its line unchanged, to the local file that it was read from";
        core.reject(entry, "masking", reason).inviting_retry()
    })
}
