//! Parses Cedar files into rules.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use cedar_policy::{Effect, Policy, PolicyId, PolicySet, Schema, ValidationMode, Validator};
use miette::Diagnostic;
use serde_json::{Value, json};

use crate::facts::TARGET_SETS;
use crate::{Action, Ground, Outcome, SCHEMA, Subject};

/// Cedar's parser and evaluator recurse, so deeper expressions are refused.
const MAX_NESTING: usize = 64;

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
    pub span: Option<Range<usize>>,
    pub hint: Option<String>,
}

/// A name in a rule that the schema cannot check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mention {
    Server(String),
    /// As `SERVER__NAME`.
    Tool(String),
    /// By the server's own name for it.
    ToolName(String),
    Concern(String),
    Effect(String),
}

#[derive(Debug)]
pub(crate) struct Rules {
    pub roster: Arc<HashMap<String, Vec<String>>>,
    /// A rule's position here is its id to Cedar.
    pub all: Vec<Arc<Rule>>,
    /// The positions of the rules by the one resource that they name, so that slicing for a tool
    /// does not visit the rules of all others.
    by_anchor: HashMap<Anchor, Vec<usize>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Anchor {
    Anywhere,
    Tool(String),
    Name(String),
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub policy: Policy,
    /// A `permit` of those of its conditions that concern only action and resource.
    pub filter: Policy,
    pub ground: Arc<Ground>,
    /// Whether it depends on the call, and not only on who calls which tool.
    pub reads_call: bool,
    pub reads_targets: bool,
    /// Whether it may treat two tools of one server differently.
    pub reads_tool: bool,
}

impl RuleFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// The names in the rules, so that a misspelt one can be caught.
    pub fn mentions(&self) -> Vec<Mention> {
        let mut mentions = Vec::new();
        for policy in self.parse().iter().flat_map(PolicySet::policies) {
            policy.to_json().iter().for_each(|tree| collect_mentions(tree, &mut mentions));
        }
        mentions
    }

    /// Checks the rules against the schema, so that none can fail when it is needed.
    pub(crate) fn validate(&self) -> Result<(), PolicyError> {
        let (schema, _) =
            Schema::from_cedarschema_str(SCHEMA).map_err(|error| self.diagnosis(&error))?;
        let result = Validator::new(schema).validate(&self.parse()?, ValidationMode::Strict);
        result.validation_errors().next().map_or(Ok(()), |error| Err(self.diagnosis(error)))
    }

    fn parse(&self) -> Result<PolicySet, PolicyError> {
        let policies = PolicySet::from_str_with_depth_limit(&self.text, MAX_NESTING);
        let policies = policies.map_err(|error| self.diagnosis(&error))?;
        match policies.num_of_templates() {
            0 => Ok(policies),
            _ => Err(self.error("templates (?principal, ?resource) are not supported")),
        }
    }

    fn diagnosis(&self, error: &dyn Diagnostic) -> PolicyError {
        let label = error.labels().and_then(|mut labels| labels.next());
        let span = label.as_ref().map(|label| label.offset()..label.offset() + label.len());
        let hint = error
            .help()
            .map(|help| help.to_string())
            .or(label.and_then(|l| l.label().map(Into::into)));
        PolicyError { span, hint, ..self.error(error) }
    }

    fn error(&self, error: impl ToString) -> PolicyError {
        PolicyError { file: self.name.clone(), message: error.to_string(), span: None, hint: None }
    }
}

impl Rules {
    pub(crate) fn compile(
        files: &[RuleFile],
        roster: HashMap<String, Vec<String>>,
    ) -> Result<Self, PolicyError> {
        let mut rules = Self { roster: roster.into(), all: Vec::new(), by_anchor: HashMap::new() };
        for file in files {
            for (number, policy) in (1..).zip(file.parse()?.policies()) {
                rules.add(policy, format!("{}#{number}", file.name)).map_err(|e| file.error(e))?;
            }
        }
        Ok(rules)
    }

    /// The positions of all rules that are not tied to some other resource.
    pub(crate) fn candidates(&self, Subject { action, server, tool }: &Subject) -> Vec<usize> {
        let name = if *action == Action::Call { tool } else { server };
        [
            Anchor::Anywhere,
            Anchor::Tool(format!("{server}__{tool}")),
            Anchor::Name(name.to_string()),
        ]
        .iter()
        .flat_map(|anchor| self.by_anchor.get(anchor).into_iter().flatten().copied())
        .collect()
    }

    fn add(
        &mut self,
        policy: &Policy,
        default_name: String,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let id = PolicyId::new(self.all.len().to_string());
        let tree = policy.to_json()?;
        let reads_targets =
            TARGET_SETS.iter().chain(&["cents", "bytes"]).any(|name| reads(&tree, name));
        let reads_call = reads_targets || reads(&tree, "effect") || reads(&tree, "concerns");
        let reads_tool = mentions(&tree, "resource") || has_member(&tree, "type", "Tool");
        let filter = filter_of(tree);
        self.by_anchor.entry(anchor_of(&filter)).or_default().push(self.all.len());
        let filter = Policy::from_json(Some(id.clone()), filter)?;

        let text = |name| policy.annotation(name).filter(|text| !text.is_empty()).map(String::from);
        let rule = text("id").unwrap_or(default_name);
        let reason = |name, does| text(name).unwrap_or_else(|| format!("the rule {rule} {does}"));
        let (outcome, reason) = match (policy.annotation("ask"), policy.effect()) {
            (Some(_), _) => (Outcome::Ask, reason("ask", "asks first")),
            (None, Effect::Permit) => (Outcome::Allow, String::new()),
            (None, Effect::Forbid) => (Outcome::Deny, reason("reason", "forbids it")),
        };
        let ground = Arc::new(Ground { outcome, rule, reason });
        self.all.push(Arc::new(Rule {
            policy: policy.new_id(id),
            filter,
            ground,
            reads_call,
            reads_targets,
            reads_tool,
        }));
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

fn anchor_of(filter: &Value) -> Anchor {
    let text = |tree: &Value, pointer| Some(tree.pointer(pointer)?.as_str()?.to_owned());
    let own_name = json!({".": {"left": {"Var": "resource"}, "attr": "name"}});
    let name = |condition: &Value| {
        let is_test =
            condition.get("kind")? == "when" && *condition.pointer("/body/==/left")? == own_name;
        text(condition, "/body/==/right/Value").filter(|_| is_test).map(Anchor::Name)
    };
    match text(filter, "/resource/entity/type").as_deref() {
        Some("Tool") => text(filter, "/resource/entity/id").map(Anchor::Tool),
        _ => filter.get("conditions").into_iter().flat_map(children).find_map(name),
    }
    .unwrap_or(Anchor::Anywhere)
}

fn conjuncts(expression: &Value) -> Vec<&Value> {
    match (expression.pointer("/&&/left"), expression.pointer("/&&/right")) {
        (Some(left), Some(right)) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![expression],
    }
}

fn mentions(tree: &Value, variable: &str) -> bool {
    has_member(tree, "Var", variable)
}

fn reads(tree: &Value, attribute: &str) -> bool {
    has_member(tree, "attr", attribute)
}

fn has_member(tree: &Value, name: &str, text: &str) -> bool {
    tree.get(name).is_some_and(|value| value == text)
        || children(tree).any(|child| has_member(child, name, text))
}

fn children(tree: &Value) -> impl Iterator<Item = &Value> {
    tree.as_array()
        .into_iter()
        .flatten()
        .chain(tree.as_object().into_iter().flat_map(|members| members.values()))
}

fn collect_mentions(tree: &Value, found: &mut Vec<Mention>) {
    let text = |name| tree.get(name).and_then(Value::as_str).map(String::from);
    found.extend(match text("type").as_deref() {
        Some("Server") => text("id").map(Mention::Server),
        Some("Tool") => text("id").map(Mention::Tool),
        _ => None,
    });
    let tests = ["==", "!=", "contains", "containsAll", "containsAny"];
    for test in tests.into_iter().filter_map(|operator| tree.get(operator)) {
        for (side, other) in [("left", "right"), ("right", "left")] {
            found.extend(test.get(side).zip(test.get(other)).into_iter().flat_map(compared_names));
        }
    }
    children(tree).for_each(|child| collect_mentions(child, found));
}

/// The text, or the texts in a set, that an attribute is compared with.
fn compared_names((attribute, other): (&Value, &Value)) -> Vec<Mention> {
    let text = |pointer| attribute.pointer(pointer).and_then(Value::as_str);
    let mention = match (text("/./left/Var"), text("/./attr")) {
        (Some("resource"), Some("server")) => Mention::Server,
        (Some("resource"), Some("name")) => Mention::ToolName,
        (Some("context"), Some("effect")) => Mention::Effect,
        (Some("context"), Some("concerns")) => Mention::Concern,
        _ => return Vec::new(),
    };
    let literals = other.get("Set").into_iter().flat_map(children).chain([other]);
    literals.filter_map(|literal| Some(mention(literal.get("Value")?.as_str()?.into()))).collect()
}
