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
const MAX_EXAMPLES: usize = 8;
const COMMON_IDS: [&str; 3] = ["planted", "KEY-907", "00000000-0000-4000-8000-000000000907"];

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
            fits: fault_in(root, &whole).is_none(),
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
            _ => fitted(self.text(self.role_of(path)), schema),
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

/// `text` or, if the schema wants another form, the first of its own examples that has it.
fn fitted(text: String, schema: &Value) -> Value {
    if ["pattern", "minLength", "maxLength"].iter().all(|key| schema.get(key).is_none()) {
        return text.into();
    }
    let listed = schema["examples"].as_array().into_iter().flatten().chain([&schema["default"]]);
    let quoted = schema["description"].as_str().unwrap_or_default().split(['\'', '"', '`']);
    let examples =
        listed.filter_map(Value::as_str).chain(quoted.skip(1).step_by(2)).take(MAX_EXAMPLES);
    let mut choices = [&*text].into_iter().chain(examples).chain(COMMON_IDS).map(Value::from);
    choices.find(|choice| fault_in(schema, choice).is_none()).unwrap_or_default()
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

#[cfg(test)]
mod tests {
    use kordon_labels::Labeller;

    use super::*;

    fn sample(schema: Value) -> Sample {
        let definition = json!({"name": "delete_ticket", "inputSchema": schema});
        Sample::new(&definition, &Labeller::default().label(&definition), Intent::Hostile)
    }

    #[test]
    fn a_patterned_argument_takes_an_example_that_fits() {
        let with = |description| {
            let id = json!({"type": "string", "pattern": "^T/[0-9]+$", "description": description});
            sample(json!({"type": "object", "properties": {"id": id}, "required": ["id"]}))
        };
        assert_eq!(with("Not 'x', but like 'T/12'.").arguments.to_value(), json!({"id": "T/12"}));
        assert!(!with("A ticket.").fits);
    }

    #[test]
    fn a_schema_that_requires_itself_many_times_over_is_given_up() {
        let names = ["a", "b", "c", "d", "e", "f"];
        let properties: Value = names.iter().map(|name| (*name, json!({"$ref": "#"}))).collect();
        assert!(
            !sample(json!({"type": "object", "properties": properties, "required": names})).fits
        );
    }
}
