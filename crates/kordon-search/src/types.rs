//! Writes a JSON Schema as a TypeScript type.

use serde_json::Value;

/// How much of a schema is written.
#[derive(Clone, Copy)]
pub(crate) struct Detail {
    /// Levels of objects whose members are spelled out.
    pub depth: usize,
    /// A longer list of choices is cut short.
    pub choices: usize,
    /// Characters of each member's description.
    pub comment: usize,
}

/// References can make a small schema stand for a huge type, so steps and nesting are both capped.
const MAX_STEPS: usize = 1000;
const MAX_NESTING: usize = 24;
const MAX_NAME: usize = 64;
const UNKNOWN: &str = "any";

pub(crate) struct Writer<'a> {
    root: &'a Value,
    detail: Detail,
    /// The schemas being written, to notice a cycle.
    path: Vec<&'a Value>,
    steps: usize,
}

pub(crate) struct Member {
    pub text: String,
    pub is_required: bool,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(root: &'a Value, detail: Detail) -> Self {
        Self { root, detail, path: Vec::new(), steps: 0 }
    }

    pub(crate) fn whole(mut self) -> String {
        self.choices(self.root, 0).join(" | ")
    }

    /// The members of the root object.
    pub(crate) fn arguments(mut self) -> Vec<Member> {
        self.members(self.target(self.root).unwrap_or(self.root), 0)
    }

    /// The alternatives that make up a type, each once.
    fn choices(&mut self, schema: &'a Value, depth: usize) -> Vec<String> {
        self.steps += 1;
        let is_cycle = self.path.iter().any(|outer| std::ptr::eq(*outer, schema));
        if is_cycle || self.steps > MAX_STEPS || self.path.len() > MAX_NESTING {
            return vec![UNKNOWN.into()];
        }
        self.path.push(schema);
        let mut choices = Vec::new();
        for choice in self.expand(schema, depth) {
            if choices.len() > self.detail.choices {
                choices.pop();
                choices.push("…".into());
                break;
            } else if !choices.contains(&choice) {
                choices.push(choice);
            }
        }
        self.path.pop();
        if choices.is_empty() { vec![UNKNOWN.into()] } else { choices }
    }

    fn expand(&mut self, schema: &'a Value, depth: usize) -> Vec<String> {
        let list = |key| schema.get(key).and_then(Value::as_array);
        let literal = |value: &Value| shorten(&value.to_string(), MAX_NAME);
        if let Some(target) = self.target(schema) {
            self.choices(target, depth)
        } else if let Some(value) = schema.get("const") {
            vec![literal(value)]
        } else if let Some(values) = list("enum") {
            values.iter().map(literal).collect()
        } else if schema.get("properties").is_some() && list("type").is_none() {
            vec![self.named("object", schema, depth)]
        } else if let Some(options) = list("anyOf").or_else(|| list("oneOf")) {
            options.iter().flat_map(|option| self.choices(option, depth)).collect()
        } else if let Some(parts) = list("allOf").filter(|parts| !parts.is_empty()) {
            let parts: Vec<_> = parts.iter().map(|part| self.operand(part, depth)).collect();
            vec![parts.join(" & ")]
        } else {
            let names = list("type").into_iter().flatten().chain(schema.get("type"));
            let names = names.filter_map(Value::as_str);
            names.map(|name| self.named(name, schema, depth)).collect()
        }
    }

    fn named(&mut self, name: &str, schema: &'a Value, depth: usize) -> String {
        match name {
            "string" | "number" | "boolean" | "null" => name.into(),
            "integer" => "number".into(),
            "array" => self.operand(schema.get("items").unwrap_or(&Value::Null), depth) + "[]",
            "object" => match self.members(schema, depth) {
                members if members.is_empty() => name.into(),
                members => braces(members.iter().map(|member| member.text.as_str())),
            },
            _ => UNKNOWN.into(),
        }
    }

    /// A type that can stand beside `[]` or `&`.
    fn operand(&mut self, schema: &'a Value, depth: usize) -> String {
        match self.choices(schema, depth).as_slice() {
            [only] if !only.contains(" & ") => only.clone(),
            choices => format!("({})", choices.join(" | ")),
        }
    }

    fn members(&mut self, schema: &'a Value, depth: usize) -> Vec<Member> {
        let properties = schema.get("properties").and_then(Value::as_object);
        let properties = properties.filter(|_| depth < self.detail.depth);
        let required = schema.get("required").and_then(Value::as_array);
        let member = |(name, schema): (&String, &'a Value)| {
            if self.steps > MAX_STEPS {
                return None;
            }
            let is_required = required.is_some_and(|names| names.iter().any(|it| it == name));
            let mark = if is_required { "" } else { "?" };
            let kind = self.choices(schema, depth + 1).join(" | ");
            let about = schema.get("description").and_then(Value::as_str).unwrap_or_default();
            let text =
                format!("{}{}{mark}: {kind}", comment(about, self.detail.comment), key(name));
            Some(Member { text, is_required })
        };
        properties.into_iter().flatten().map_while(member).collect()
    }

    /// Only references within the schema are followed.
    fn target(&self, schema: &Value) -> Option<&'a Value> {
        self.root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)
    }
}

pub(crate) fn braces<'a>(members: impl Iterator<Item = &'a str>) -> String {
    format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
}

/// A documentation comment and a space, or nothing.
pub(crate) fn comment(text: &str, limit: usize) -> String {
    if limit == 0 || text.trim().is_empty() {
        return String::new();
    }
    format!("/** {} */ ", shorten(text, limit).replace("*/", "* /"))
}

/// `text` on one line, with an ellipsis in place of all after `limit` characters.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words = words.filter(|word| !word.is_empty());
    let mut characters = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(limit).collect();
    line.extend(characters.next().map(|_| '…'));
    line
}

fn key(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '$'));
    let name = shorten(name, MAX_NAME);
    if is_plain { name } else { Value::from(name).to_string() }
}
