//! Parses Cedar files into rules.

use std::sync::Arc;

use cedar_policy::{Effect, Policy, PolicyId, PolicySet};
use serde_json::{Value, json};

use crate::{Ground, Outcome};

#[derive(Debug, Clone)]
pub struct RuleFile {
    pub name: String,
    pub text: String,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{file}: {message}")]
pub struct PolicyError {
    pub file: String,
    pub message: String,
}

#[derive(Debug)]
pub(crate) struct Rules {
    /// A rule's position here is its id to Cedar.
    pub all: Vec<Arc<Rule>>,
    /// For each rule, a `permit` of those of its conditions that concern only action and resource.
    pub filters: PolicySet,
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub policy: Policy,
    pub ground: Arc<Ground>,
    pub reads_context: bool,
}

impl RuleFile {
    pub(crate) fn built_in(name: &str, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    fn error(&self, error: impl ToString) -> PolicyError {
        PolicyError { file: self.name.clone(), message: error.to_string() }
    }
}

impl Rules {
    pub(crate) fn compile(files: &[RuleFile]) -> Result<Self, PolicyError> {
        let mut rules = Self { all: Vec::new(), filters: PolicySet::new() };
        for file in files {
            let parsed: PolicySet = file.text.parse().map_err(|error| file.error(error))?;
            for (number, policy) in (1..).zip(parsed.policies()) {
                rules.add(policy, format!("{}#{number}", file.name)).map_err(|e| file.error(e))?;
            }
        }
        Ok(rules)
    }

    fn add(
        &mut self,
        policy: &Policy,
        default_name: String,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let id = PolicyId::new(self.all.len().to_string());
        let tree = policy.to_json()?;
        let reads_context = mentions(&tree, "context");
        self.filters.add(Policy::from_json(Some(id.clone()), filter_of(tree))?)?;

        let (outcome, reason) = match (policy.annotation("ask"), policy.effect()) {
            (Some(reason), _) => (Outcome::Ask, Some(reason)),
            (None, Effect::Permit) => (Outcome::Allow, Some("")),
            (None, Effect::Forbid) => (Outcome::Deny, policy.annotation("reason")),
        };
        let rule = policy.annotation("id").map_or(default_name, str::to_owned);
        let reason = reason.map_or_else(|| format!("the rule {rule} forbids it"), str::to_owned);
        let ground = Arc::new(Ground { outcome, rule, reason });
        self.all.push(Arc::new(Rule { policy: policy.new_id(id), ground, reads_context }));
        Ok(())
    }
}

fn filter_of(tree: Value) -> Value {
    let mut conditions = Vec::new();
    for condition in tree.get("conditions").and_then(Value::as_array).into_iter().flatten() {
        let (Some(kind), Some(body)) = (condition.get("kind"), condition.get("body")) else {
            continue;
        };
        let parts = if kind == "when" { conjuncts(body) } else { vec![body] };
        let is_fixed = |part: &&Value| !mentions(part, "context") && !mentions(part, "principal");
        conditions
            .extend(parts.into_iter().filter(is_fixed).map(|p| json!({"kind": kind, "body": p})));
    }
    json!({
        "effect": "permit",
        "principal": {"op": "All"},
        "action": tree.get("action"),
        "resource": tree.get("resource"),
        "conditions": conditions,
    })
}

fn conjuncts(expression: &Value) -> Vec<&Value> {
    match (expression.pointer("/&&/left"), expression.pointer("/&&/right")) {
        (Some(left), Some(right)) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![expression],
    }
}

fn mentions(tree: &Value, variable: &str) -> bool {
    match tree {
        Value::Array(items) => items.iter().any(|item| mentions(item, variable)),
        Value::Object(members) => members
            .iter()
            .any(|(key, value)| (key == "Var" && value == variable) || mentions(value, variable)),
        _ => false,
    }
}
