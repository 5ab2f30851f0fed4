//! One call under examination: its doubts, and what the session's memory does about them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use kordon_inspect::{Inspector, Kind, Personal};
use kordon_labels::{Effect, Endpoint, LocalPath, Normal, Role, Target};
use kordon_policy::{
    Action, Assessment, Concern, Concerns, Doubt, Facts, Ground, Outcome, Profile, Setting, Subject,
};
use kordon_store::{Mark, MarkKind, Result};
use serde_json::{Value, json};

use super::{Entry, Notes, excerpt};
use crate::disk::Disk;
use crate::gateway::Core;
use crate::memory::{Flag, Memory, Origin};
use crate::settings::{Guard, Settings, Study};

/// How many bare names a session may give an untrusted server in a day, such as a city for its
/// weather. Each is too short to be worth a question, but many could spell out anything.
const NAMES_A_DAY: u32 = 8;
const DAY: Duration = Duration::from_secs(24 * 3600);
/// How many targets, doubts and origins a record or a question lists.
const LISTED: usize = 20;

#[derive(Debug, Clone, Copy)]
pub(super) struct Case<'a> {
    pub entry: Entry<'a>,
    pub settings: &'a Settings,
    pub guard: &'a Guard,
    pub study: &'a Study,
    pub subject: &'a Subject,
    pub arguments: &'a Value,
    pub disk: Disk<'a>,
    pub folders: &'a [LocalPath],
    pub pages: &'a [Endpoint],
    /// Concerns that are not Kordon's to raise here.
    pub ignored: Concerns,
}

#[derive(Debug)]
pub(super) struct Finding<'a> {
    pub case: Case<'a>,
    pub assessment: Assessment<'a>,
    /// What vouched for what, as the journal keeps it.
    pub lifted: Vec<String>,
    /// The vouchers that were relied on, each with its key.
    pub vouchers: Vec<(String, Mark)>,
    pub origins: Vec<Origin>,
    /// The texts that could carry data to the server's operator.
    carriers: Vec<String>,
}

impl<'a> Case<'a> {
    /// Raises every doubt, as if nothing were vouched for. Fails on arguments that do not fit the schema.
    pub(super) fn examine(self, memory: &Memory) -> Result<Finding<'a>, Ground> {
        let Self { entry, guard, study, settings, .. } = self;
        let is_checked = match study.validate(self.arguments) {
            // The schema of a tool that is denied anyway is none of the caller's business.
            Some(Err(fault))
                if !settings.policy.always_denies(&entry.view.principal, self.subject) =>
            {
                return Err(Ground::denial("schema", format!("{} ({fault})", super::MISFIT)));
            }
            outcome => outcome.is_some(),
        };
        let setting = Setting {
            server: entry.server,
            tool: entry.name,
            digest: &study.digest,
            scope: &guard.config().scope,
            trust: &settings.config.trust,
            task: entry.view.principal.task.as_ref().map_or(&[], |task| &task.scopes),
            folders: self.folders,
            protected: &settings.protected,
            is_local: guard.is_local(),
            is_trusted: guard.is_trusted(),
            is_networked: guard.is_networked(),
            forge: guard.forge(),
            is_effect_fixed: study.label.effect_source() == kordon_labels::Source::Configuration,
            pages: self.pages,
        };
        let mut assessment =
            Assessment::new(study.label.describe(self.arguments, &self.disk), setting, &self.disk);
        if !is_checked {
            let doubt = Doubt::new(
                Concern::UncheckedArguments,
                "its schema cannot be used to check the arguments",
            );
            assessment
                .doubts
                .push(Doubt { always: Some(assessment.standing_name().into()), ..doubt });
        }

        let view = entry.view;
        assessment.doubt_flow(view.sources(), &self.disk);
        let mut carriers = Vec::new();
        if view.sources().any(|source| source.server != entry.server) {
            carriers = assessment
                .carriers(self.arguments, &study.schema)
                .into_iter()
                .map(String::from)
                .collect();
            if let Some(first) = carriers.first() {
                assessment.doubt_operator(view.sources(), first, carriers.len() == 1);
            }
        }
        if guard.is_networked() || assessment.effect == Effect::Fetch {
            let was_seen = |word: &str| view.has_seen(&memory.digest(word));
            assessment.doubt_secrets(
                strings(self.arguments).into_iter(),
                view.has_secrets().then_some(&was_seen),
            );
        }
        let is_outward = matches!(assessment.effect, Effect::Fetch | Effect::Browse | Effect::Send);
        if is_outward && assessment.action.contents().iter().any(|text| has_card_number(text)) {
            assessment.doubts.push(Doubt::new(
                Concern::Secret,
                "its arguments hold the number of a payment card",
            ));
        }
        let is_moot = |doubt: &Doubt| {
            let is_standard = settings.config.profile == Profile::Standard;
            self.ignored.contains(doubt.concern)
                || (is_standard && doubt.concern == Concern::UnnamedWrite)
        };
        assessment.doubts.retain(|doubt| !is_moot(doubt));
        let (lifted, vouchers, origins) = Default::default();
        Ok(Finding { case: self, assessment, lifted, vouchers, origins, carriers })
    }
}

impl Finding<'_> {
    pub(super) fn facts(&self) -> Facts<'_> {
        Facts {
            principal: &self.case.entry.view.principal,
            subject: self.case.subject,
            effect: self.assessment.effect,
            concerns: self.assessment.concerns(),
            targets: &self.assessment.action.targets,
            bytes: self.case.entry.arguments.as_bytes().len(),
        }
    }

    pub(super) fn ground(&self) -> Arc<Ground> {
        self.case.settings.policy.judge(&self.facts())
    }

    /// Lifts the doubts that a voucher or a standing approval puts to rest, and traces the others.
    pub(super) async fn recall(&mut self, core: &Core, may_spend: bool) -> Result<()> {
        let (view, doubts) = (self.case.entry.view, std::mem::take(&mut self.assessment.doubts));
        let keys =
            doubts.iter().flat_map(|doubt| &doubt.vouchers).map(String::as_str).collect::<Vec<_>>();
        let vouched = core.memory.find(view, MarkKind::Vouch, keys).await?;
        let names: HashSet<_> = doubts.iter().flat_map(Doubt::covering_approvals).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let standing: HashSet<_> = core
            .store
            .standing_among(&view.principal.identity, &names)
            .await?
            .into_iter()
            .collect();

        for doubt in &doubts {
            if let Some((key, mark)) =
                doubt.vouchers.iter().find_map(|key| Some((key, vouched.get(&**key)?)))
            {
                self.lifted.push(format!("{key}, by {}", mark.note));
                self.vouchers.push((key.clone(), mark.clone()));
            } else if let Some(name) =
                doubt.covering_approvals().find(|name| standing.contains(name))
            {
                self.lifted.push(format!("{name}, by a standing approval"));
            } else {
                self.assessment.doubts.push(doubt.clone());
            }
        }
        if self.assessment.concerns().contains(Concern::UntrustedServer)
            && self.carries_nothing_new(core, may_spend).await?
        {
            self.assessment.doubts.retain(|doubt| doubt.concern != Concern::UntrustedServer);
        }

        Ok(())
    }

    pub(super) async fn trace_origins(&mut self, core: &Core) -> Result<()> {
        self.origins.clear();
        let doubted = self.assessment.doubts.iter().filter_map(|doubt| doubt.value.as_deref());
        let targets = self.assessment.action.targets.iter().map(|target| &*target.written);
        let mut seen = HashSet::new();
        let values: Vec<_> =
            doubted.chain(targets).filter(|value| seen.insert(*value)).take(LISTED).collect();
        for value in values {
            self.origins.extend(core.memory.origin_of(self.case.entry.view, value).await?);
        }
        Ok(())
    }

    /// Whether a rule would stop the call even with every doubt lifted.
    pub(super) fn is_asked_by_rule(&self) -> bool {
        let facts = Facts { concerns: Concerns::empty(), ..self.facts() };
        self.case.settings.policy.judge(&facts).outcome == Outcome::Ask
    }

    /// Why the call is stopped, most important first.
    pub(super) fn reasons(&self, ground: &Ground) -> Vec<String> {
        let is_relevant =
            |doubt: &&Doubt| ground.outcome == Outcome::Ask || doubt.concern.is_refusal();
        let mut reasons: Vec<_> =
            self.assessment.doubts.iter().filter(is_relevant).map(|d| d.sentence.clone()).collect();
        reasons.dedup();
        if reasons.len() > LISTED {
            let more = reasons.split_off(LISTED).len();
            reasons.push(format!("and {more} more"));
        }
        if reasons.is_empty()
            || !["guard.", "profile."].iter().any(|own| ground.rule.starts_with(own))
        {
            reasons.insert(0, ground.reason.clone());
        }
        let origin = |origin: &Origin| {
            format!("{:.100} first appeared in the result of {}", origin.value, origin.first_seen)
        };
        reasons.extend(self.origins.iter().map(origin));
        let orders = self
            .case
            .entry
            .view
            .note_of(Flag::SawOrders)
            .filter(|_| ground.outcome == Outcome::Ask);
        reasons.extend(
            orders.map(|call| format!("the result of {call} held text that addresses the agent")),
        );
        reasons.iter().map(|reason| excerpt::of_length(reason, 600).into()).collect()
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = String> {
        let shown = |target: &Target<'_>| match &target.value {
            Normal::Command(_) | Normal::Sql(_) | Normal::Unparsed(_) => {
                format!("{} {}", target.role, target.written)
            }
            value => format!("{} {value}", target.role),
        };
        self.assessment.action.targets.iter().map(shown)
    }

    pub(super) fn notes(&self, ground: &Ground) -> Notes {
        let is_call = self.case.subject.action == Action::Call;
        let mut notes = Notes {
            effect: is_call.then(|| self.assessment.effect.to_string()),
            ..Notes::default()
        };
        let mut list = |name: &str, items: &mut dyn Iterator<Item = Value>| {
            let items: Vec<_> = items.take(LISTED).collect();
            notes.details.extend((!items.is_empty()).then(|| (name.into(), items.into())));
        };
        let text = |text: &str| Value::from(excerpt::of_text(text));
        list("targets", &mut self.targets().map(|target| text(&target)));
        list("vouched", &mut self.lifted.iter().map(|lifted| text(lifted)));
        let origin = |origin: &Origin| json!({"value": text(&origin.value), "first_seen": origin.first_seen});
        list("origins", &mut self.origins.iter().map(origin));
        list(
            "concerns",
            &mut self.assessment.concerns().iter().map(|concern| <&str>::from(concern).into()),
        );
        if ground.outcome != Outcome::Allow {
            notes.reason = Some(self.reasons(ground).join("; "));
        }
        notes
    }

    /// Whether the operator would learn nothing to speak of: values that the server itself gave,
    /// or one bare name.
    async fn carries_nothing_new(&self, core: &Core, may_spend: bool) -> Result<bool> {
        let Case { entry, settings, study, arguments, .. } = self.case;
        let session = entry.view.session();
        let is_its_own =
            |text: &String| core.memory.recent.find(&session, Some(entry.server), text).is_some();
        if self.carriers.len() <= 2 && self.carriers.iter().all(is_its_own) {
            return Ok(true);
        }
        let [name] = self.carriers.as_slice() else { return Ok(false) };
        let is_bare = name.chars().count() <= 32
            && name.split_whitespace().count() <= 3
            && name.chars().all(|c| c.is_alphabetic() || " ,-/_".contains(c));
        let is_prose = study.label.roles().iter().any(|(path, role, _)| {
            *role == Role::Content
                && arguments.get(path.to_string()).is_some_and(|value| value == name)
        });
        if !is_bare || is_prose || settings.config.profile == Profile::Strict {
            return Ok(false);
        }
        let budget = format!("names {session:?} {:?}", entry.server);
        Ok(!may_spend || core.store.spend(&budget, 0, NAMES_A_DAY, 0, DAY).await?)
    }
}

fn has_card_number(text: &str) -> bool {
    let findings = Inspector::new([Personal::Card]).inspect(text);
    findings.iter().any(|finding| finding.kind == Kind::Personal(Personal::Card))
}

/// Every text in `value`, keys included.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, member)| [vec![&**key], strings(member)].concat())
            .collect(),
        _ => Vec::new(),
    }
}
