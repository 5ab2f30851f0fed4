//! The decision function. It does no I/O and reads no clock: the gateway hands it facts.

mod facts;
mod lists;
mod rule;
mod slice;
mod verdict;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub use facts::{Action, Facts, Principal, Subject};
pub use lists::Lists;
pub use rule::{PolicyError, RuleFile};
pub use verdict::{Ground, Outcome, Permit, Verdict};

use rule::Rules;
use slice::Slice;

/// The types that rules are written against.
pub const SCHEMA: &str = include_str!("../cedar/kordon.cedarschema");

const BASE: &str = include_str!("../cedar/base.cedar");

#[derive(Debug)]
pub struct Policy {
    rules: Rules,
    slices: Mutex<HashMap<Subject, Arc<Slice>>>,
}

impl Policy {
    pub fn new<'a>(servers: impl IntoIterator<Item = Lists<'a>>) -> Result<Self, PolicyError> {
        let lists: String = servers.into_iter().map(|lists| lists.to_cedar()).collect();
        let files = [RuleFile::built_in("base", BASE), RuleFile::built_in("configuration", lists)];
        Ok(Self { rules: Rules::compile(&files)?, slices: Mutex::default() })
    }

    /// The only source of a [`Permit`], which then holds `call` so that nothing else can be sent
    /// in its place.
    pub fn decide<C>(&self, facts: &Facts<'_>, call: C) -> Verdict<C> {
        Verdict::new(self.slice(facts.subject).evaluate(facts), call)
    }

    /// Whether `principal` is denied `subject` whatever the call says.
    pub fn always_denies(&self, principal: &Arc<Principal>, subject: &Subject) -> bool {
        self.slice(subject).always_denies(principal)
    }

    fn slice(&self, subject: &Subject) -> Arc<Slice> {
        let mut slices = self.slices.lock();
        if let Some(slice) = slices.get(subject) {
            return slice.clone();
        }
        let slice = Arc::new(Slice::of(&self.rules, subject));
        slices.insert(subject.clone(), slice.clone());
        slice
    }
}
