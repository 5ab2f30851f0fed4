//! Asking a person: in the client where it can show a form, and otherwise through `kordon approvals`.

use std::collections::BTreeSet;
use std::time::Duration;

use kordon_inspect::{inert, redact};
use kordon_policy::Consent;
use kordon_store::{Answer, Approval, Held, Question, Result, State};
use kordon_wire::{Json, Method, Object};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::case::{Case, Finding};
use super::{Refusal, excerpt};
use crate::gateway::Core;
use crate::session::Requester;

/// Some clients give a call up after a minute.
const WATCHED_WAIT: Duration = Duration::from_secs(45);
const FORM_WAIT: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(150);
const MAX_TARGETS: usize = 100;

/// The question in plain words, one fact a line. Nothing in a call can start a line of its own.
pub fn describe(approval: &Approval) -> String {
    let Question { client, server, tool, effect, targets, arguments, reasons, always } =
        &approval.question;
    let does = match effect.as_str() {
        "read" => "read",
        "fetch" => "fetch from the network",
        "write" => "make a change",
        "browse" => "act on a web page",
        "send" => "send or publish",
        "destructive" => "delete or overwrite",
        "pay" => "make a payment",
        "grant" => "change who has access",
        "credentials" => "change credentials",
        "execute" => "run code",
        _ => "do something that Kordon cannot classify",
    };
    let headline = format!(
        "Kordon: {}'s agent ({client}) wants to {does}, with {tool} on {server}.",
        approval.identity
    );
    let section = |label: &'static str, items: &[String]| -> Vec<String> {
        items.iter().map(|item| format!("  {label}: {item}")).collect()
    };
    let lines = [
        vec![headline],
        section("Target", targets),
        section("Why ask", reasons),
        section("Arguments", std::slice::from_ref(arguments)),
        section("\"Always\" allows", always),
    ];
    lines.iter().flatten().map(|line| inert(line)).collect::<Vec<_>>().join("\n")
}

impl Core {
    /// Spends the approval for exactly this call, if there is one.
    pub(super) async fn seek_consent(
        &self,
        finding: &Finding<'_>,
    ) -> Result<(Option<Consent>, Option<Approval>)> {
        let identity = &finding.case.entry.view.principal.identity;
        if self.has_standing_consent(finding).await? {
            return Ok((Some(Consent { rule: "standing approval".into() }), None));
        }
        Ok(match self.store.approval_for(identity, &self.fingerprint(finding)).await? {
            Some(approval) if approval.state == State::Approved => {
                let is_ours =
                    self.store.move_approval(&approval.id, State::Approved, State::Spent).await?;
                let consent = Consent {
                    rule: format!("approval {} by {}", approval.id, approval.answered_by),
                };
                if is_ours { (Some(consent), Some(approval)) } else { (None, None) }
            }
            other => (None, other),
        })
    }

    /// Whether a rule's own question about this call has been answered with "always".
    pub(super) async fn has_standing_consent(&self, finding: &Finding<'_>) -> Result<bool> {
        let (who, assessment) = (&finding.case.entry.view.principal, &finding.assessment);
        Ok(assessment.doubts.is_empty()
            && !self
                .store
                .standing_among(&who.identity, &[assessment.standing_name()])
                .await?
                .is_empty())
    }

    /// Keeps the call for a person to answer, unless it is being kept already.
    pub(super) async fn hold(
        &self,
        finding: &Finding<'_>,
        refusal: Refusal,
        pending: Option<Approval>,
    ) -> (Refusal, Option<Box<Approval>>) {
        let Case { entry, settings, .. } = finding.case;
        let held = async {
            if pending.is_some() {
                return Ok(pending);
            }
            let (id, question) = (refusal.id().unwrap_or_default(), question_about(finding));
            let (identity, lifetime) =
                (&entry.view.principal.identity, settings.config.approvals.expire.0);
            let fingerprint = &self.fingerprint(finding);
            self.ask(&Held {
                id,
                identity,
                fingerprint,
                question: &question,
                arguments: entry.arguments,
                lifetime,
            })
            .await
        };
        let approval = held
            .await
            .inspect_err(|error| tracing::error!("cannot keep a question: {error}"))
            .ok()
            .flatten();
        let refusal = refusal.for_approvers(settings.config.approvals.by.as_deref());
        (
            approval.iter().fold(refusal, |refusal, approval| refusal.held_as(&approval.id)),
            approval.map(Box::new),
        )
    }

    /// Queues a question, and tells the approvers.
    pub(crate) async fn ask(&self, held: &Held<'_>) -> Result<Option<Approval>> {
        self.store.hold(held).await?;
        Ok(self.store.approval(held.id).await?.inspect(|approval| self.tell("question", approval)))
    }

    /// Whether callers answer the questions about their own calls.
    pub(crate) fn asks_callers(&self) -> bool {
        self.settings().config.approvals.by.is_none()
    }

    /// Takes the client's answer to Kordon's own form. Anything but a clear choice changes nothing.
    pub(crate) async fn take_answer(&self, id: &str, by: &str, form: &Object) {
        let answer = match form.str("action").as_deref() {
            Some("accept") => {
                form.object("content").str("decision").and_then(|choice| choice.parse().ok())
            }
            Some("decline") => Some(Answer::Deny),
            _ => None,
        };
        if let (Some(answer), Ok(Some(approval))) = (answer, self.store.approval(id).await)
            && self.asks_callers()
            && let Err(error) = self.store.answer(&approval, answer, by).await
        {
            tracing::error!("cannot keep an answer: {error}");
        }
    }

    /// Covers what the arguments resolve to, so that a link that is swapped meanwhile asks again;
    /// and the doubts, so that a yes does not extend to a source that was read after it.
    fn fingerprint(&self, finding: &Finding<'_>) -> String {
        let Case { entry, pages, .. } = finding.case;
        let call = (
            entry.method.name(),
            entry.server,
            entry.name,
            entry.definition,
            entry.arguments.digest(),
        );
        let targets: Vec<_> = finding.targets().collect();
        let doubts: BTreeSet<_> = finding.assessment.doubts.iter().map(|d| &d.sentence).collect();
        self.memory.digest(&format!("{call:?} {targets:?} {pages:?} {doubts:?}"))
    }
}

impl Requester {
    /// Kordon's question as the parameters of an elicitation, if the client can show one.
    pub(crate) fn form_for(&self, approval: &Approval) -> Option<Object> {
        let modes = self.fleet.audience.capabilities.get("elicitation")?.to_object()?;
        (self.core().asks_callers() && (modes.has("form") || !modes.has("url"))).then_some(())?;
        let mut choices =
            vec![("once", "Allow once"), ("always", "Always allow"), ("deny", "Deny")];
        choices.retain(|(choice, _)| *choice != "always" || !approval.question.always.is_empty());
        let (values, names): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
        let decision =
            json!({"type": "string", "title": "Decision", "enum": values, "enumNames": names});
        let schema: Json = json!({"type": "object", "properties": {"decision": decision}, "required": ["decision"]}).into();
        Some(Object::new().with("message", describe(approval)).with("requestedSchema", schema))
    }

    /// Waits while somebody is there to answer. Returns whether they did.
    pub(crate) async fn await_answer(&self, approval: &Approval) -> bool {
        let store = &self.core().store;
        let is_answered = async || matches!(store.approval(&approval.id).await, Ok(Some(now)) if now.state != State::Pending);
        let form = self.form_for(approval).filter(|_| !self.is_modern());
        let has_form = form.is_some();
        let elsewhere = async {
            while !is_answered().await && (has_form || store.is_watched().await.unwrap_or(false)) {
                sleep(POLL).await;
            }
        };
        match form {
            None => drop(timeout(WATCHED_WAIT, elsewhere).await.ok()),
            Some(form) => tokio::select! {
                Ok(answer) = self.session.ask_client(&self.outbox, Method::Elicit, form) => {
                    self.core().take_answer(&approval.id, &self.session.principal.identity, &answer).await;
                }
                _ = timeout(FORM_WAIT, elsewhere) => {}
            },
        }
        is_answered().await
    }
}

fn question_about(finding: &Finding<'_>) -> Question {
    let (Case { entry, .. }, assessment) = (finding.case, &finding.assessment);
    let by_rule = finding.is_asked_by_rule().then(|| Some(assessment.standing_name().to_owned()));
    let always: Option<Vec<_>> =
        assessment.doubts.iter().map(|doubt| doubt.always.clone()).chain(by_rule).collect();
    let mut always =
        always.filter(|names| names.iter().all(|name| redact(name) == *name)).unwrap_or_default();
    always.sort();
    always.dedup();
    let mut targets: Vec<_> =
        finding.targets().take(MAX_TARGETS).map(|target| redact(&target).into()).collect();
    targets.extend(
        assessment
            .action
            .targets
            .len()
            .checked_sub(MAX_TARGETS + 1)
            .map(|n| format!("and {} more", n + 1)),
    );
    Question {
        client: entry.view.principal.client.clone(),
        server: entry.server.into(),
        tool: excerpt::of_text(entry.name).into(),
        effect: assessment.effect.to_string(),
        targets,
        arguments: excerpt::for_question(entry.arguments).to_string(),
        reasons: finding.reasons(&finding.ground()),
        always,
    }
}
