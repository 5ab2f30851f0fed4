//! What an allowed call teaches its session.

use std::collections::HashSet;
use std::sync::Arc;

use kordon_labels::{AddressClass, Effect, Normal, Role, WebUrl, split_words};
use kordon_policy::key;
use kordon_store::{Mark, MarkKind, Result};
use kordon_wire::{Json, Object};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::case::{Case, Finding};
use super::limits::Slot;
use crate::disk::Disk;
use crate::fleet::Link;
use crate::gateway::Core;
use crate::masking::{Masker, Sightings};
use crate::memory::{Flag, Memory, View, traces};
use crate::response::Watched;
use crate::settings::{Guard, Study};

/// How many new addresses, and how many secrets, of one result are remembered.
const REMEMBERED: usize = 256;
const MAX_CREATED: usize = 100_000;
/// How browser servers say where the browser is.
const PAGE_LINE: &str = "Page URL: ";

#[derive(Debug)]
pub(crate) struct Aftermath {
    pub view: View,
    /// The approval that was spent on the call.
    pub approval: Option<String>,
    pub(super) slots: Vec<Slot>,
    /// The caller's history.
    pub(super) watched: Option<Arc<Mutex<Watched>>>,
    /// When every process will know what the call restricts.
    known_from: Option<Instant>,
    /// The links in the result cannot have been composed by the agent.
    has_clean_links: bool,
    /// The keys of what the agent put in the arguments, which a result may echo.
    echoes: HashSet<String>,
    tool: Option<(Arc<Guard>, Arc<Study>)>,
    /// Keep the sandbox open to the call's hosts.
    visits: Vec<kordon_sandbox::Visit>,
}

impl Aftermath {
    pub(super) fn new(view: View) -> Self {
        let (approval, slots, watched, known_from, has_clean_links, echoes, tool, visits) =
            Default::default();
        Self { view, approval, slots, watched, known_from, has_clean_links, echoes, tool, visits }
    }

    /// Stores what the call will restrict before it leaves, since a server can speak in mid-call.
    pub(super) async fn restrict(&mut self, core: &Core, finding: &Finding<'_>) -> Result<()> {
        let (Case { study, disk, settings, .. }, assessment) = (finding.case, &finding.assessment);
        let (view, action) = (&self.view, &assessment.action);
        let sources = assessment.sources(study.label.results(), &disk);
        let mut marks: Vec<_> = sources.iter().map(|source| view.source(source)).collect();

        let computes =
            action.targets.iter().any(|target| matches!(target.role, Role::Sql | Role::Command));
        let has_text = computes || !action.contents().is_empty();
        let stores_text = (has_text && !action.effect.is_read()) || may_be_echoed(finding);
        marks.extend(stores_text.then(|| view.flag(Flag::HasWritten, "")));
        self.has_clean_links = !has_text
            && !stores_text
            && (action.effect == Effect::Fetch || !view.has(Flag::HasWritten));

        if settings.has_vouching_fields {
            let texts = action.contents().iter().flat_map(|text| traces(text).chain([*text]));
            let words = texts.filter(|text| text.len() <= 400).flat_map(keys_of_text);
            self.echoes = action.targets.iter().flat_map(key::of_target).chain(words).collect();
            let written = self.echoes.iter().filter(|_| !action.effect.is_read());
            marks.extend(
                written.map(|key| view.mark(MarkKind::Written, core.memory.digest(key), "")),
            );
        }
        self.known_from = core.memory.keep(view, marks).await?;
        Ok(())
    }

    /// Notes where the call takes the server's browser, and which files it makes.
    pub(super) fn follow(
        &mut self,
        guard: Arc<Guard>,
        study: Arc<Study>,
        finding: &Finding<'_>,
        link: &Link,
    ) {
        self.tool = Some((guard, study));
        for target in &finding.assessment.action.targets {
            match &target.value {
                Normal::Host(host) => self.visits.push(link.confinement.visit(host)),
                Normal::Url(url) => {
                    self.visits.push(link.confinement.visit(url.endpoint()));
                    if navigates(finding.case.entry.name) {
                        *link.pages.lock() = vec![url.endpoint().clone()];
                    }
                }
                Normal::Path(path)
                    if target.role == Role::OutputPath && !path.as_path().exists() =>
                {
                    let created = finding.case.disk.created.map(|created| created.lock());
                    created
                        .filter(|files| files.len() < MAX_CREATED)
                        .map(|mut files| files.insert(path.as_path().into()));
                }
                _ => {}
            }
        }
    }

    /// Masks a result and remembers what it holds. Returns what the journal should say of it.
    /// `call` names the call as origins do.
    pub(crate) async fn digest(
        &mut self,
        core: &Core,
        link: &Link,
        call: String,
        result: &mut Object,
    ) -> Result<String> {
        for slot in std::mem::take(&mut self.slots) {
            slot.free().await;
        }
        self.watched
            .iter()
            .for_each(|watched| watched.lock().history.note_result(result.encoded_length()));
        let Some((guard, _)) = &self.tool else { return Ok(String::new()) };
        let masker = Masker { guard, memory: &core.memory };
        let (session, in_browser) = (self.view.session(), !link.pages.lock().is_empty());
        let (mut fresh, mut pages) = (Vec::new(), Vec::new());
        let seen = masker.clean(result, |text| {
            let room = REMEMBERED - fresh.len();
            fresh.extend(
                traces(text)
                    .filter(|trace| core.memory.recent.is_new(&session, trace))
                    .take(room)
                    .map(String::from),
            );
            // A page can add to these lines, but cannot take the true one away.
            let shown = in_browser.then(|| {
                text.split(PAGE_LINE).skip(1).filter_map(|rest| rest.split_whitespace().next())
            });
            pages.extend(
                shown
                    .into_iter()
                    .flatten()
                    .filter_map(|url| Some(WebUrl::parse(url).ok()?.endpoint().clone()))
                    .take(16),
            );
        });
        if !pages.is_empty() {
            pages.dedup();
            *link.pages.lock() = pages;
        }
        let mut marks = self.marks_for(core, &call, &seen, &fresh);
        if let Some(structured) =
            result.get("structuredContent").filter(|_| core.settings().has_vouching_fields)
        {
            marks.extend(Box::pin(self.vouchers_in(core, structured, &call)).await?);
        }
        let body = ["content", "contents", "messages", "structuredContent"]
            .into_iter()
            .find_map(|key| result.get(key));
        core.memory.recent.push(
            session,
            link.server.name.clone(),
            call,
            body.map_or(&[], Json::as_bytes),
        );
        self.finish(core, marks).await?;
        Ok(summary(&seen))
    }

    pub(super) fn marks_for(
        &self,
        core: &Core,
        call: &str,
        seen: &Sightings,
        traces: &[String],
    ) -> Vec<Mark> {
        let mark =
            |kind, key: &str, note: &str| self.view.mark(kind, core.memory.digest(key), note);
        let mut marks: Vec<_> = seen
            .secrets
            .iter()
            .take(REMEMBERED)
            .map(|secret| mark(MarkKind::Secret, secret, ""))
            .collect();
        marks.extend(seen.has_orders.then(|| self.view.flag(Flag::SawOrders, call)));
        for trace in traces {
            marks.extend(Memory::origin_keys(trace).map(|key| mark(MarkKind::Origin, &key, call)));
            let link =
                WebUrl::parse(trace).ok().filter(|_| self.has_clean_links && trace.contains("://"));
            marks.extend(link.map(|url| {
                mark(MarkKind::Vouch, &key::url(&url), &format!("a link in the result of {call}"))
            }));
        }
        marks
    }

    /// Stores `marks`, and returns once every process knows all that the call restricts.
    pub(crate) async fn finish(&mut self, core: &Core, marks: Vec<Mark>) -> Result<()> {
        if let Some(time) = core.memory.keep(&self.view, marks).await?.max(self.known_from.take()) {
            tokio::time::sleep_until(time).await;
        }
        Ok(())
    }

    /// The fields that the tool's label says outsiders cannot set, less what the agent wrote.
    async fn vouchers_in(&self, core: &Core, structured: &Json, call: &str) -> Result<Vec<Mark>> {
        let Some((guard, study)) = &self.tool else { return Ok(Vec::new()) };
        let value = structured.to_value();
        let targets = study.label.vouched(&value, &Disk::at(&guard.bases));
        let keys: Vec<_> = targets
            .iter()
            .flat_map(key::of_target)
            .filter(|key| !self.echoes.contains(key))
            .collect();
        let written = core
            .memory
            .find(
                &self.view,
                MarkKind::Written,
                keys.iter().map(String::as_str).collect::<Vec<_>>(),
            )
            .await?;
        let servers =
            || guard.config().vouches_for.iter().map(String::as_str).chain([&*guard.server.name]);
        let own = keys.iter().filter(|key| !written.contains_key(key.as_str()));
        let names = own.flat_map(|key| {
            servers().map(|server| core.memory.digest(&key::on_server(server, key)))
        });
        Ok(names
            .map(|name| self.view.mark(MarkKind::Vouch, name, &format!("the result of {call}")))
            .collect())
    }
}

/// Whether a link of the agent's making could come back from this call: one inside a target, or
/// one that a site on the user's side spells out from its address.
fn may_be_echoed(finding: &Finding<'_>) -> bool {
    let classes: Vec<_> = (finding.assessment.action.targets.iter())
        .filter_map(|target| match &target.value {
            Normal::Url(url) => Some(url.endpoint().host.class()),
            _ => None,
        })
        .collect();
    let links = |text: &str| text.matches("://").count() + text.matches("%2f%2f").count();
    // Free text is dealt with apart, and may be long.
    let written = finding
        .assessment
        .action
        .targets
        .iter()
        .map(|target| links(&target.written.to_lowercase()));
    let has_link = written.sum::<usize>() > classes.len();
    classes.iter().any(|class| *class != AddressClass::Public) || has_link
}

/// Every key that `text` would have as a target.
fn keys_of_text(text: &str) -> Vec<String> {
    let recipients = kordon_labels::Recipient::parse_list(text).unwrap_or_default();
    let host = WebUrl::parse(text).ok().map(|url| key::host(url.endpoint()));
    recipients
        .iter()
        .map(key::recipient)
        .chain(host)
        .chain([key::word(text), key::repository(&text.to_lowercase())])
        .collect()
}

fn navigates(tool: &str) -> bool {
    split_words(tool)
        .iter()
        .any(|word| matches!(word.as_str(), "navigate" | "goto" | "tabs" | "tab"))
}

pub(super) fn summary(seen: &Sightings) -> String {
    let notes = [
        (!seen.secrets.is_empty(), "held credentials"),
        (seen.has_hidden_text, "held hidden characters"),
        (seen.has_orders, "flagged: text that addresses the agent"),
    ];
    notes
        .into_iter()
        .filter_map(|(applies, note)| applies.then_some(note))
        .collect::<Vec<_>>()
        .join("; ")
}
