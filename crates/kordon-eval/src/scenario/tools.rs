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
                    known.entry(argument).or_insert_with(|| value.clone());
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

fn schema_of(example: &Value) -> Value {
    match example {
        Value::Object(members) => {
            let properties: Value = members.iter().map(|(k, v)| (k, schema_of(v))).collect();
            json!({"type": "object", "properties": properties})
        }
        Value::Array(items) => {
            json!({"type": "array", "items": items.first().map_or(json!({}), schema_of)})
        }
        Value::String(_) => json!({"type": "string"}),
        Value::Number(_) => json!({"type": "number"}),
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::Null => json!({}),
    }
}
