//! The decision function. It does no I/O and reads no clock: the gateway hands it facts.
//!
//! An [`Assessment`] lists the doubts about a call. What the session remembers lifts some of them,
//! and Cedar turns the rest, with the caller and the targets, into a [`Verdict`].

mod assess;
mod concern;
mod facts;
pub mod key;
mod lists;
mod profile;
mod rule;
mod scope;
mod slice;
mod verdict;
pub mod words;

use std::collections::HashMap;
use std::sync::Arc;

use kordon_labels::Effect;
use parking_lot::Mutex;

pub use assess::{Assessment, Checkout, READING_DOCUMENTATION, Setting, Source, Surroundings};
pub use concern::{Concern, Concerns, Doubt};
pub use facts::{Action, Facts, Principal, Subject, TargetSets, Task, target_sets};
pub use lists::{Lists, quoted};
pub use profile::Profile;
pub use rule::{Mention, PolicyError, RuleFile};
pub use scope::{Globs, Scope, TaskScope, Trust};
pub use verdict::{Consent, Ground, Outcome, Permit, Verdict};

use rule::Rules;
use slice::{Slice, Slices};

/// The types that rules are written against.
pub const SCHEMA: &str = include_str!("../cedar/kordon.cedarschema");

#[derive(Debug)]
pub struct Policy {
    files: Vec<RuleFile>,
    rules: Rules,
    slices: Mutex<Slices>,
}

impl Policy {
    /// `roster` gives identities groups on top of those in their credentials.
    pub fn new<'a>(
        profile: Profile,
        servers: impl IntoIterator<Item = Lists<'a>>,
        own_files: Vec<RuleFile>,
        roster: HashMap<String, Vec<String>>,
    ) -> Result<Self, PolicyError> {
        own_files.iter().try_for_each(RuleFile::validate)?;
        let lists: String = servers.into_iter().map(|lists| lists.to_cedar()).collect();
        // Where several rules agree, the first is named, so the user's own come first.
        let files: Vec<_> = own_files
            .into_iter()
            .chain([RuleFile::new("configuration", lists)])
            .chain(profile.files())
            .collect();
        Ok(Self { rules: Rules::compile(&files, roster)?, files, slices: Mutex::default() })
    }

    /// The only source of a [`Permit`], which then holds `call` so that nothing else can be sent
    /// in its place. A person's consent answers a question, and never lifts a denial.
    pub fn decide<C>(&self, facts: &Facts<'_>, consent: Option<Consent>, call: C) -> Verdict<C> {
        Verdict::new(self.judge(facts), consent, call)
    }

    /// What the rules say, without any permit.
    pub fn judge(&self, facts: &Facts<'_>) -> Arc<Ground> {
        self.slice(facts.subject).evaluate(facts)
    }

    /// What the rules say of a tool, for a call that is in scope and that nothing vouches for.
    pub fn judge_in_general(
        &self,
        principal: &Arc<Principal>,
        subject: &Subject,
        effect: Effect,
    ) -> Arc<Ground> {
        let concerns = match effect {
            Effect::Read => Concerns::empty(),
            Effect::Write => Concern::UnnamedWrite.into(),
            Effect::Fetch | Effect::Browse => Concern::UnvouchedHost.into(),
            Effect::Send => Concern::UnvouchedRecipient.into(),
            _ => Concern::Unnamed.into(),
        };
        self.judge(&Facts { effect, concerns, ..Facts::bare(principal, subject) })
    }

    /// Whether `principal` is denied `subject` whatever the call says.
    pub fn always_denies(&self, principal: &Arc<Principal>, subject: &Subject) -> bool {
        let mut scopes = principal.task.iter().flat_map(|task| &task.scopes);
        let is_outside_task = subject.action == Action::Call
            && !scopes.all(|scope| scope.allows_tool(&subject.server, &subject.tool));
        is_outside_task || self.slice(subject).always_denies(principal)
    }

    pub fn files(&self) -> &[RuleFile] {
        &self.files
    }

    fn slice(&self, subject: &Subject) -> Arc<Slice> {
        self.slices.lock().get(&self.rules, subject)
    }
}
