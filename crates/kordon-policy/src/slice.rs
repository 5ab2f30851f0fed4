//! The rules that can apply to one subject. Cedar visits every rule that it is given, so this is
//! what keeps a decision cheap in a large policy.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use cedar_policy::{AuthorizationError, Authorizer, Effect, Policy, PolicyId, PolicySet, Response};
use parking_lot::Mutex;

use crate::rule::{Rule, Rules};
use crate::{Action, Concerns, Facts, Ground, Outcome, Principal, Subject};

type Roster = HashMap<String, Vec<String>>;
type Question = (Arc<Principal>, kordon_labels::Effect, Concerns);

const REMEMBERED: usize = 256;

#[derive(Debug)]
pub(crate) struct Slice {
    /// Any of those that it is for.
    subject: Subject,
    rules: HashMap<PolicyId, (usize, Arc<Rule>)>,
    policies: PolicySet,
    permits: PolicySet,
    roster: Arc<Roster>,
    /// Cedar gives equal facts the same answer. `None` where a rule looks at the targets.
    answers: Option<Mutex<HashMap<Question, Arc<Ground>>>>,
    denied: Mutex<HashMap<Arc<Principal>, bool>>,
}

#[derive(Debug, Default)]
pub(crate) struct Slices {
    by_subject: HashMap<Subject, Arc<Slice>>,
    /// For all of a server's tools that no rule singles out, which may be thousands.
    common: HashMap<(Action, Arc<str>), Arc<Slice>>,
}

impl Slices {
    pub(crate) fn get(&mut self, rules: &Rules, subject: &Subject) -> Arc<Slice> {
        if let Some(slice) = self.by_subject.get(subject) {
            return slice.clone();
        }
        let reads_tool = |index: &usize| rules.all.get(*index).is_some_and(|rule| rule.reads_tool);
        let (particular, general) = rules.candidates(subject).into_iter().partition(reads_tool);
        let particular = applicable(rules, subject, particular);
        let is_common = particular.is_empty();
        let build = || {
            let positions = [particular, applicable(rules, subject, general)].concat();
            Arc::new(Slice::of(rules, subject, positions))
        };
        let slice = match is_common {
            true => self
                .common
                .entry((subject.action, subject.server.clone()))
                .or_insert_with(build)
                .clone(),
            false => build(),
        };
        self.by_subject.insert(subject.clone(), slice.clone());
        slice
    }
}

/// A rule whose filter fails stays in, to fail again where that denies the call.
fn applicable(rules: &Rules, subject: &Subject, candidates: Vec<usize>) -> Vec<usize> {
    if candidates.is_empty() {
        return candidates;
    }
    let filters = candidates.iter().filter_map(|&index| Some(&rules.all.get(index)?.filter));
    match authorize(&Facts::bare(&Arc::default(), subject), &rules.roster, &policy_set(filters)) {
        Ok(response) => {
            let failed = response.diagnostics().errors().map(failed_rule);
            let ids = response.diagnostics().reason().chain(failed);
            ids.filter_map(|id| id.to_string().parse().ok()).collect()
        }
        Err(_) => candidates,
    }
}

impl Slice {
    fn of(rules: &Rules, subject: &Subject, positions: Vec<usize>) -> Self {
        let (roster, denied) = (rules.roster.clone(), Mutex::default());
        let rules: HashMap<_, _> = positions
            .into_iter()
            .filter_map(|index| Some((index, rules.all.get(index)?.clone())))
            .map(|(index, rule)| (rule.policy.id().clone(), (index, rule)))
            .collect();
        let all = rules.values().map(|(_, rule)| &rule.policy);
        let permits = policy_set(all.clone().filter(|policy| policy.effect() == Effect::Permit));
        let policies = policy_set(all);
        let answers = (!rules.values().any(|(_, rule)| rule.reads_targets)).then(Mutex::default);
        Self { subject: subject.clone(), rules, policies, permits, roster, answers, denied }
    }

    pub(crate) fn evaluate(&self, facts: &Facts<'_>) -> Arc<Ground> {
        let evaluate = || {
            // A `forbid` that asks must not open a way to what nothing permits.
            let ground = self.ground(facts, &self.policies).filter(|ground| {
                ground.outcome != Outcome::Ask || self.ground(facts, &self.permits).is_some()
            });
            ground.unwrap_or_else(|| {
                Ground::denial("default.deny", "nothing in the configuration grants this").into()
            })
        };
        let Some(answers) = &self.answers else { return evaluate() };
        remember(answers, (facts.principal.clone(), facts.effect, facts.concerns), evaluate)
    }

    pub(crate) fn always_denies(&self, principal: &Arc<Principal>) -> bool {
        remember(&self.denied, principal.clone(), || self.leaves_no_way(principal))
    }

    fn leaves_no_way(&self, principal: &Arc<Principal>) -> bool {
        let facts = Facts::bare(principal, &self.subject);
        let rules = || self.rules.values().map(|(_, rule)| rule);
        let is_flat_denial =
            |rule: &&Arc<Rule>| rule.ground.outcome == Outcome::Deny && !rule.reads_call;
        let denials = policy_set(rules().filter(is_flat_denial).map(|rule| &rule.policy));
        let is_forbidden = !denials.is_empty() && self.ground(&facts, &denials).is_some();
        let may_be_permitted = || {
            rules().any(|rule| rule.policy.effect() == Effect::Permit && rule.reads_call)
                || self.ground(&facts, &self.permits).is_some()
        };
        is_forbidden || !may_be_permitted()
    }

    /// The rule that decides, if any applies. Cedar names every `forbid` that applies, or else
    /// every `permit`; of those, one without `@ask` outranks one with it.
    fn ground(&self, facts: &Facts<'_>, policies: &PolicySet) -> Option<Arc<Ground>> {
        let broken = |cause: String| {
            Some(Ground::denial("policy.error", format!("the policy failed: {cause}")).into())
        };
        let response = match authorize(facts, &self.roster, policies) {
            Ok(response) => response,
            Err(error) => return broken(error.to_string()),
        };
        // Cedar skips a rule that fails, even a `forbid`.
        if let Some(AuthorizationError::PolicyEvaluationError(error)) =
            response.diagnostics().errors().next()
        {
            let rule = self.rules.get(error.policy_id()).map_or("", |(_, rule)| &rule.ground.rule);
            return broken(format!("{rule}: {}", error.inner()));
        }
        let applying = response.diagnostics().reason().filter_map(|id| self.rules.get(id));
        let decisive =
            applying.min_by_key(|(index, rule)| (rule.ground.outcome == Outcome::Ask, index));
        decisive.map(|(_, rule)| rule.ground.clone())
    }
}

fn remember<K: Hash + Eq, V: Clone>(
    known: &Mutex<HashMap<K, V>>,
    key: K,
    find: impl FnOnce() -> V,
) -> V {
    let mut known = known.lock();
    if known.len() == REMEMBERED {
        known.clear();
    }
    known.entry(key).or_insert_with(find).clone()
}

fn authorize(
    facts: &Facts<'_>,
    roster: &Roster,
    policies: &PolicySet,
) -> Result<Response, Box<dyn std::error::Error>> {
    let (request, entities) = facts.to_cedar(roster)?;
    Ok(Authorizer::new().is_authorized(&request, policies, &entities))
}

/// Ids are unique, so this cannot fail; and an empty set would deny everything.
fn policy_set<'a>(policies: impl Iterator<Item = &'a Policy>) -> PolicySet {
    PolicySet::from_policies(policies.cloned()).unwrap_or_default()
}

fn failed_rule(AuthorizationError::PolicyEvaluationError(error): &AuthorizationError) -> &PolicyId {
    error.policy_id()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Profile, RuleFile};

    #[test]
    fn a_tool_that_a_rule_singles_out_shares_no_verdict_with_the_others() {
        let conditions = [
            r#"resource == Tool::"s__drop")"#,
            r#"resource in Tool::"s__drop")"#,
            r#"resource is Tool in Tool::"s__drop")"#,
            r#"resource is Tool in Server::"s") when { resource.name == "drop" }"#,
            r#"resource is Tool in Server::"s") when { resource.name like "dr*" }"#,
            r#"resource is Tool in Server::"s") unless { resource.name like "*t" }"#,
            r#"resource) when { resource == Tool::"s__drop" || principal.name == "eve" }"#,
        ];
        let tools = [("s", "get"), ("s", "drop"), ("s", "list"), ("t", "drop")];
        for (condition, first) in conditions.into_iter().flat_map(|it| (0..4).map(move |n| (it, n)))
        {
            let rule = format!(r#"forbid (principal, action == Action::"call", {condition};"#);
            let files = vec![RuleFile::new("own", rule)];
            let policy = crate::Policy::new(Profile::Standard, [], files, HashMap::new()).unwrap();
            for (server, tool) in tools.into_iter().cycle().skip(first).take(4) {
                let subject =
                    Subject { action: Action::Call, server: server.into(), tool: tool.into() };
                let who = Arc::default();
                let ground = policy.judge_in_general(&who, &subject, kordon_labels::Effect::Read);
                let found = (ground.outcome == Outcome::Deny, policy.always_denies(&who, &subject));
                let is_meant = (server, tool) == ("s", "drop");
                assert_eq!(found, (is_meant, is_meant), "{condition} {subject:?}");
            }
        }
    }
}
