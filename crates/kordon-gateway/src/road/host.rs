//! The events of a host's hooks. On the host's own tools Kordon only ever adds a question or a refusal.

use std::path::PathBuf;
use std::sync::Arc;

use kordon_hooks::{Act, Answer, Destination, Event, Kind};
use kordon_labels::LocalPath;
use kordon_policy::{
    Action, Concern, Concerns, Doubt, Outcome, Principal, READING_DOCUMENTATION, Subject,
    Surroundings, words,
};
use kordon_store::audit::Ending;
use kordon_store::{MarkKind, Result};
use kordon_wire::{Json, Method};
use serde_json::{Value, json};

use super::Entry;
use super::aftermath::{Aftermath, summary};
use super::case::{Case, Finding};
use crate::Gateway;
use crate::disk::{Disk, named_remotes};
use crate::gateway::Core;
use crate::masking::{Masker, Sightings};
use crate::memory::{Flag, View, traces};
use crate::settings::{Guard, Study};

/// The name under which the host's own tools appear in rules and records.
pub(crate) const HOST: &str = "host";

impl Gateway {
    /// Lets `words` vouch for the values in them, within the view's conversation.
    pub(crate) async fn hear(&self, view: &View, words: &str, folders: &[PathBuf]) -> Result<()> {
        let (memory, disk) = (&self.core.memory, Disk { bases: folders, created: None });
        let mark =
            |key: String| view.mark(MarkKind::Vouch, memory.digest(&key), "the user's words");
        memory
            .keep(view, words::vouched_by(words, &disk).into_iter().map(mark).collect())
            .await
            .map(drop)
    }

    /// `can_ask` says whether the host will put a question to its user itself.
    pub async fn hook(
        &self,
        principal: Arc<Principal>,
        event: &Event,
        can_ask: bool,
    ) -> Result<Answer> {
        let core = &self.core;
        let view = core.memory.view(&principal, Some(&event.conversation)).await?;
        let mut marks = vec![view.flag(Flag::Hooked, "")];
        match &event.kind {
            Kind::Start { inherits } => {
                marks.extend(inherits.then(|| view.flag(Flag::Inherits, "")))
            }
            Kind::Prompt(words) => {
                self.hear(&view, words, event.folders.get(..1).unwrap_or_default()).await?
            }
            // The gateway decides the call when it arrives, and learns here whose it is.
            Kind::BeforeMcp { tool, arguments } => {
                marks.push(core.memory.claim(&view, tool, arguments))
            }
            Kind::Before(acts) if !acts.is_empty() => {
                return Ok(Tool::new(core, &view, event, acts).before(can_ask).await);
            }
            Kind::After { acts, output } if !acts.is_empty() => {
                Tool::new(core, &view, event, acts).after(output).await?
            }
            _ => return Ok(Answer::Abstain),
        }
        Aftermath::new(view).finish(core, marks).await?;
        Ok(Answer::Abstain)
    }
}

/// One use of one of the host's own tools, dressed as a call.
struct Tool<'a> {
    core: &'a Arc<Core>,
    view: &'a View,
    event: &'a Event,
    acts: &'a [Act],
    settings: Arc<crate::settings::Settings>,
    guard: Guard,
    study: Study,
    subject: Subject,
    method: Method,
    arguments: (Value, Json),
    folders: Vec<LocalPath>,
}

impl<'a> Tool<'a> {
    fn new(core: &'a Arc<Core>, view: &'a View, event: &'a Event, acts: &'a [Act]) -> Self {
        let bases = event.folders.get(..1).unwrap_or_default();
        let mut lists = std::collections::BTreeMap::<_, Vec<String>>::new();
        let mut add = |key, value: &str| lists.entry(key).or_default().push(value.into());
        for act in acts {
            match act {
                Act::Read(path) => add("read", &literal_part(path)),
                Act::Write(path) => add("write", &literal_part(path)),
                Act::Fetch(url) => add("url", url),
                Act::ControlKordon(_) => {}
                Act::Send { to, text } => {
                    add("text", text);
                    match to {
                        Destination::Url(url) => add("url", url),
                        Destination::Host(host) => add("host", host),
                        Destination::Recipient(recipient) => add("to", recipient),
                        Destination::Repository(name) => add("repository", name),
                        Destination::GitRemote(name) => match remote_url(bases, name.as_deref()) {
                            Some(url) => add("repository", &url),
                            None => add("to", "(an unknown git remote)"),
                        },
                        Destination::Unknown => add("to", "(a destination that is not known)"),
                    }
                }
            }
        }
        let effect = if lists.contains_key("text") { "send" } else { "read" };
        let roles = json!({"read": "path", "write": "output_path", "url": "url", "host": "host", "to": "recipient", "repository": "repository", "text": "content"});
        let results = if lists.keys().eq(&["url"]) { "public" } else { "private" };
        let arguments = json!(lists);
        Self {
            core,
            view,
            event,
            acts,
            settings: core.settings(),
            guard: Guard::of_host(HOST, bases.to_vec()),
            study: Study::with_roles(json!({"effect": effect, "roles": roles, "results": results})),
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
            CredentialStore, KordonItself, Leak, Secret, UnvouchedDestination, UnvouchedHost,
            UnvouchedRecipient,
        };
        let mut watched: Concerns = CredentialStore | KordonItself | Leak | Secret;
        if self.acts.iter().any(|act| matches!(act, Act::Send { .. })) {
            watched |= UnvouchedHost | UnvouchedRecipient | UnvouchedDestination;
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
        let (arguments, disk) = (&self.arguments.0, Disk { bases: &guard.bases, created: None });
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
        let doubts = &mut finding.assessment.doubts;
        doubts.retain(|doubt| doubt.always.as_deref() != Some(READING_DOCUMENTATION));
        for act in self.acts {
            match act {
                Act::ControlKordon(command) => doubts
                    .push(Doubt::new(KordonItself, format!("only a person may run `{command}`"))),
                Act::Write(path) if is_hook_setting(path) => {
                    doubts.push(Doubt::new(
                        Concern::ObeyedFile,
                        format!("{path} holds Kordon's hooks, or the remotes that it trusts"),
                    ));
                }
                _ => {}
            }
        }
        Some(finding)
    }

    async fn before(&self, can_ask: bool) -> Answer {
        let Some(mut finding) = self.examine() else {
            return Answer::Deny("Kordon cannot read this call".into());
        };
        // Builds, tests and edits are the host's business, and leave no record.
        if finding.assessment.doubts.is_empty()
            && finding.assessment.effect != kordon_labels::Effect::Send
        {
            let mut aftermath = Aftermath::new(self.view.clone());
            let noted = async {
                aftermath
                    .restrict(self.core, &finding)
                    .await
                    .and(aftermath.finish(self.core, Vec::new()).await)
            };
            return noted.await.map_or_else(
                |error| Answer::Deny(format!("Kordon's state cannot be used: {error}")),
                |()| Answer::Abstain,
            );
        }
        match self.core.pass(&mut finding, None, ()).await {
            Ok(((), mut receipt, mut aftermath)) => {
                receipt.ended(Ending::LeftToHost, "");
                let _ = aftermath.finish(self.core, Vec::new()).await;
                Answer::Abstain
            }
            Err((refusal, _)) if !refusal.is_question() => {
                Answer::Deny(format!("Kordon refused this: {}.", refusal.reason()))
            }
            Err((refusal, _)) if can_ask => {
                Answer::Ask(format!("Kordon: {}.", kordon_inspect::inert(refusal.reason())))
            }
            Err((refusal, _)) => Answer::Ask(format!(
                "Kordon is holding this for the user's approval: {}. Tell the user, who can answer with `kordon approvals approve {}` in their own terminal; then repeat it exactly.",
                refusal.reason(),
                refusal.id().unwrap_or_default(),
            )),
        }
    }

    /// What the tool read counts for the session, whoever allowed it.
    async fn after(&self, output: &Json) -> Result<()> {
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
        let call = format!(
            "the host's {} on {}",
            self.event.tool,
            super::excerpt::of_length(&target, 120)
        );
        if seen.has_orders {
            let ground = kordon_policy::Ground {
                outcome: Outcome::Allow,
                rule: HOST.into(),
                reason: summary(&seen),
            };
            let _ = self.core.record(finding.case.entry, &ground, finding.notes(&ground));
        }
        let marks = aftermath.marks_for(self.core, &call, &seen, &found);
        aftermath.finish(self.core, marks).await
    }
}

/// A shell word up to its first glob or variable, so that `~/.ssh/*` is still known for what it is.
fn literal_part(word: &str) -> String {
    let word = ["$HOME", "${HOME}"]
        .iter()
        .find_map(|home| word.strip_prefix(home))
        .map_or(word.into(), |rest| format!("~{rest}"));
    let own = std::env::var("KORDON_HOME").unwrap_or_default();
    let word = word.replace("${KORDON_HOME}", &own).replace("$KORDON_HOME", &own);
    let literal = word.split(['*', '?', '[', '{', '$']).next().unwrap_or_default();
    if literal.is_empty() { ".".into() } else { literal.into() }
}

fn remote_url(bases: &[PathBuf], name: Option<&str>) -> Option<String> {
    let checkout = Disk::default().checkout(bases.first()?)?;
    let (_, remote) = named_remotes(&checkout.root)?
        .into_iter()
        .find(|(other, _)| other == name.unwrap_or("origin"))?;
    Some(format!("https://{}/{}", remote.host()?, remote.path()))
}

fn is_hook_setting(path: &str) -> bool {
    let files = [
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".gemini/settings.json",
        ".cursor/hooks.json",
        ".codex/hooks.json",
        ".codex/config.toml",
        ".git/config",
    ];
    files.iter().any(|file| std::path::Path::new(&path.to_lowercase()).ends_with(file))
}
