//! Combines the three sources of labels for one server.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{LabelSpec, Pack, Source, ToolLabel, infer};

/// Labels the tools of one server: the user's overrides first, then its pack, then inference.
#[derive(Clone, Debug, Default)]
pub struct Labeller {
    pack: Option<Pack>,
    overrides: BTreeMap<String, LabelSpec>,
}

impl Labeller {
    /// `overrides` are keyed by the server's own tool names.
    pub fn new(pack: Option<Pack>, overrides: BTreeMap<String, LabelSpec>) -> Self {
        Self { pack, overrides }
    }

    pub fn pack(&self) -> Option<&Pack> {
        self.pack.as_ref()
    }

    /// Takes one entry of `tools/list`. Compute this once per tool, not per call.
    pub fn label(&self, definition: &Value) -> ToolLabel {
        let name = definition.get("name").and_then(Value::as_str).unwrap_or_default();
        let schema = definition.get("inputSchema").unwrap_or(&Value::Null);
        let mut label = infer::label(name, definition, schema);
        if let Some(pack) = &self.pack
            && let Some(spec) = pack.spec(name, schema, label.effect())
        {
            label.apply(&spec, Source::Pack(pack.name()), schema);
        }
        if let Some(spec) = self.overrides.get(name) {
            label.apply(spec, Source::Configuration, schema);
        }
        label
    }
}
