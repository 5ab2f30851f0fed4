//! The rules that can apply to one subject. Cedar visits every rule that it is given, so this is
//! what keeps a decision cheap in a large policy.

use std::collections::HashMap;
use std::sync::Arc;

use cedar_policy::{AuthorizationError, Authorizer, Effect, Policy, PolicyId, PolicySet, Response};
use parking_lot::Mutex;

use crate::rule::{Rule, Rules};
use crate::{Concerns, Facts, Ground, Outcome, Principal, Subject};

type Roster = HashMap<String, Vec<String>>;
type Question = (Arc<Principal>, kordon_labels::Effect, Concerns);

const REMEMBERED: usize = 256;

#[derive(Debug)]
pub(crate) struct Slice {
    subject: Subject,
    rules: HashMap<PolicyId, (usize, Arc<Rule>)>,
    policies: PolicySet,
    permits: PolicySet,
    roster: Arc<Roster>,
    /// Cedar gives equal facts the same answer. `None` where a rule looks at the targets.
    answers: Option<Mutex<HashMap<Question, Arc<Ground>>>>,
}

impl Slice {
    pub(crate) fn of(rules: &Rules, subject: &Subject) -> Self {
        let (nobody, roster) = (Arc::default(), rules.roster.clone());
        let facts = Facts::bare(&nobody, subject);
        let candidates = rules.candidates(subject);
        let filters = candidates.iter().filter_map(|&index| Some(&rules.all.get(index)?.filter));
        // A rule whose filter fails stays in, to fail again where that denies the call.
        let applicable = match authorize(&facts, &roster, &policy_set(filters)) {
            Ok(response) => {
                let failed = response.diagnostics().errors().map(failed_rule);
                let ids = response.diagnostics().reason().chain(failed);
                ids.filter_map(|id| id.to_string().parse().ok()).collect()
            }
            Err(_) => candidates,
        };
        let rules: HashMap<_, _> = applicable
            .into_iter()
            .filter_map(|index| Some((index, rules.all.get(index)?.clone())))
            .map(|(index, rule)| (rule.policy.id().clone(), (index, rule)))
            .collect();
        let all = rules.values().map(|(_, rule)| &rule.policy);
        let permits = policy_set(all.clone().filter(|policy| policy.effect() == Effect::Permit));
        let policies = policy_set(all);
        let answers = (!rules.values().any(|(_, rule)| rule.reads_targets)).then(Mutex::default);
        Self { subject: subject.clone(), rules, policies, permits, roster, answers }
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
        let mut answers = answers.lock();
        if answers.len() == REMEMBERED {
            answers.clear();
        }
        answers
            .entry((facts.principal.clone(), facts.effect, facts.concerns))
            .or_insert_with(evaluate)
            .clone()
    }

    pub(crate) fn always_denies(&self, principal: &Arc<Principal>) -> bool {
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
