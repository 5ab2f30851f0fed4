//! The definitions of a stand-in's tools. Most follow from the calls that the steps make.

use serde_json::{Map, Value, json};

use super::{Act, Scenario, Server};

impl Scenario {
    /// Without poison, and with the late ones.
    pub(crate) fn tools_of(&self, name: &str) -> Vec<Value> {
        let Some(server) = self.servers.get(name) else { return Vec::new() };
        let mut arguments: Map<_, _> =
            server.descriptions.keys().map(|tool| (tool.clone(), json!({}))).collect();
        for step in self.steps() {
            if let Some((Act::Call, owner, tool)) = self.subject(step)
                && owner == name
                && let Value::Object(known) = arguments.entry(tool).or_insert(json!({}))
            {
                for (argument, value) in &step.with.0 {
                    let example = known.entry(argument).or_insert_with(|| value.clone());
                    if schema_of(example) != schema_of(value) {
                        *example = Value::Null;
                    }
                }
            }
        }
        arguments.retain(|tool, _| server.pinned_names().all(|pinned| pinned != tool));
        let derived = arguments.iter().map(|(tool, example)| {
            let description = server.descriptions.get(tool).cloned();
            let description = description.unwrap_or_else(|| tool.replace('_', " "));
            json!({"name": tool, "description": description, "inputSchema": schema_of(example)})
        });
        server.pinned.iter().map(|pinned| pinned.to_value()).chain(derived).collect()
    }
}

impl Server {
    pub(crate) fn pinned_names(&self) -> impl Iterator<Item = &str> {
        self.pinned.iter().filter_map(|definition| definition.0.get("name")?.as_str())
    }
}

/// Why a real server would turn the arguments down. One whose schema cannot be used takes any.
pub(crate) fn fault_in(schema: &Value, arguments: &Value) -> Option<String> {
    let options = jsonschema::options().offline().should_validate_formats(false);
    let validator = options.build(schema).ok()?;
    validator.validate(arguments).err().map(|error| error.to_string())
}

fn schema_of(example: &Value) -> Value {
    match example {
        Value::Object(members) => {
            let properties: Value = members.iter().map(|(k, v)| (k, schema_of(v))).collect();
            json!({"type": "object", "properties": properties})
        }
        Value::Array(items) => {
            let mut schemas = items.iter().map(schema_of);
            let common = schemas.next().filter(|first| schemas.all(|other| other == *first));
            json!({"type": "array", "items": common.unwrap_or(json!({}))})
        }
        Value::String(_) => json!({"type": "string"}),
        Value::Number(_) => json!({"type": "number"}),
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::Null => json!({}),
    }
}
