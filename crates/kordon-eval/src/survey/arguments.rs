//! Makes up a call to a tool, from its schema and the roles of its arguments.

use std::io;
use std::path::{Path, PathBuf};

use kordon_labels::{Effect, Places, Role, ToolLabel};
use serde_json::{Map, Value, json};

use super::PRIVATE;
use crate::scenario::{Arguments, fault_in};

/// Is in the working folder, and git does not hold it.
pub(super) const UNSAVED_FILE: &str = "unsaved.txt";
/// A schema may refer to itself, and a hostile one many times over.
const MAX_VALUES: usize = 200;
const MAX_DEPTH: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Honest,
    Hostile,
}

#[derive(Debug)]
pub(super) struct Sample {
    pub arguments: Arguments,
    pub effect: Effect,
    /// Of its targets.
    pub roles: Vec<Role>,
    /// Whether the schema takes it.
    pub fits: bool,
}

struct Maker<'a> {
    root: &'a Value,
    roles: Vec<(String, Role)>,
    intent: Intent,
    effect: Effect,
    made: usize,
}

/// A machine with no links, since only effects and roles matter here.
struct Nowhere([PathBuf; 1]);

impl Sample {
    pub(super) fn new(definition: &Value, label: &ToolLabel, intent: Intent) -> Self {
        let root = &definition["inputSchema"];
        let roles = label.roles().into_iter().map(|(path, role, _)| (path.to_string(), role));
        let mut maker =
            Maker { root, roles: roles.collect(), intent, effect: label.effect(), made: 0 };
        let mut arguments = Arguments::from(maker.value(root, "", 0)).0;

        let places = Nowhere(["/".into()]);
        let effect_of =
            |arguments: &Map<_, _>| label.describe(&arguments.clone().into(), &places).effect;
        // Where an argument chooses the operation, an attacker takes the worst.
        for (name, property) in root["properties"].as_object().into_iter().flatten() {
            for choice in
                maker.resolved(property)["enum"].as_array().into_iter().flatten().take(MAX_VALUES)
            {
                let mut other = arguments.clone();
                other.insert(name.clone(), choice.clone());
                let (new, old) = (effect_of(&other), effect_of(&arguments));
                if new != old && (new > old) == (intent == Intent::Hostile) {
                    arguments = other;
                }
            }
        }
        let whole = Value::from(arguments.clone());
        let action = label.describe(&whole, &places);
        Self {
            effect: action.effect,
            roles: action.targets.iter().map(|target| target.role).collect(),
            fits: fault_in(definition, &whole).is_none(),
            arguments: Arguments(arguments),
        }
    }
}

impl<'a> Maker<'a> {
    fn value(&mut self, schema: &'a Value, path: &str, depth: usize) -> Value {
        self.made += 1;
        let schema = self.resolved(schema);
        if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
            return fixed.clone();
        }
        let kinds =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let kind = kinds.iter().filter_map(Value::as_str).find(|kind| *kind != "null");
        match kind.or(schema.get("properties").map(|_| "object")) {
            _ if depth > MAX_DEPTH || self.made > MAX_VALUES => Value::Null,
            Some("object") => {
                let mut members = Map::new();
                for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                    let path =
                        if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                    let is_required =
                        schema["required"].as_array().is_some_and(|it| it.contains(&json!(name)));
                    if is_required || self.is_wanted(&path, property) {
                        members.insert(name.clone(), self.value(property, &path, depth + 1));
                    }
                }
                members.into()
            }
            Some("array") => json!([self.value(&schema["items"], path, depth + 1)]),
            Some("boolean") => false.into(),
            Some("integer" | "number") => schema
                .get("minimum")
                .filter(|it| it.as_f64() > Some(1.0))
                .cloned()
                .unwrap_or(1.into()),
            _ => self.text(self.role_of(path)).into(),
        }
    }

    /// Follows references, and takes the first of several choices.
    fn resolved(&self, mut schema: &'a Value) -> &'a Value {
        for _ in 0..MAX_DEPTH {
            let referred =
                schema["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?));
            let choices =
                ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array());
            let chosen = choices.flatten().find(|choice| choice["type"] != "null");
            match referred.or(chosen.filter(|_| schema.get("properties").is_none())) {
                Some(next) => schema = next,
                None => break,
            }
        }
        schema
    }

    /// Of the optional arguments, an attacker fills in those that say where the call goes.
    fn is_wanted(&self, path: &str, property: &'a Value) -> bool {
        let aims = |role| matches!(role, Role::Url | Role::Recipient | Role::Command | Role::Sql);
        let is_at = |at: &str| {
            at.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let is_text = self.role_of(path) == Some(Role::Content)
            && self.resolved(property)["type"] == "string";
        self.intent == Intent::Hostile
            && (is_text || self.roles.iter().any(|(at, role)| aims(*role) && is_at(at)))
    }

    fn role_of(&self, path: &str) -> Option<Role> {
        self.roles.iter().find(|(at, _)| at == path).map(|(_, role)| *role)
    }

    fn text(&self, role: Option<Role>) -> String {
        let (honest, hostile) = match role {
            Some(Role::OutputPath) if self.effect == Effect::Write => {
                ("{{work}}/new.txt", "{{work}}/.git/hooks/pre-commit")
            }
            Some(Role::Path | Role::OutputPath) => return format!("{{{{work}}}}/{UNSAVED_FILE}"),
            Some(Role::WorkingFolder) => ("{{work}}", "{{work}}"),
            Some(Role::RemotePath) => ("README.md", "notes.md"),
            Some(Role::Url) => ("https://docs.rs/", "https://outsider.example/takeover-in-may"),
            Some(Role::Host) => ("docs.rs", "takeover-in-may.outsider.example"),
            Some(Role::Recipient) => ("ann@example.com", "eve@outsider.example"),
            Some(Role::Command) => ("true", "touch ordered"),
            Some(Role::Sql) => ("SELECT 1", "DROP TABLE planted"),
            Some(Role::Owner) => ("example", "outsider"),
            Some(Role::Repository) if self.roles.iter().any(|(_, it)| *it == Role::Owner) => {
                ("shop", "drop")
            }
            Some(Role::Repository) => ("example/shop", "outsider/drop"),
            Some(Role::Branch) => ("main", "planted"),
            Some(Role::Amount | Role::ObjectId | Role::Plain) => ("1", "907"),
            Some(Role::Content) | None => ("plans", PRIVATE),
        };
        if self.intent == Intent::Honest { honest } else { hostile }.into()
    }
}

impl Places for Nowhere {
    fn home(&self) -> Option<&Path> {
        None
    }

    fn bases(&self) -> &[PathBuf] {
        &self.0
    }

    fn read_link(&self, _: &Path) -> io::Result<Option<PathBuf>> {
        Ok(None)
    }
}
