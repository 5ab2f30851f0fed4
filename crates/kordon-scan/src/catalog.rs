//! Everything of one server that reaches the model.

use kordon_labels::Pack;
use serde::Deserialize;
use serde_json::Value;

use crate::finding::Hit;
use crate::{Excerpt, Finding, Rule, Severity, leaves, text};

/// What a server lists. It deserializes from a saved catalog, which leaves `server` to be set.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Catalog {
    #[serde(skip)]
    pub server: String,
    /// Labels for the tools; without a pack they are inferred.
    #[serde(skip)]
    pub pack: Option<Pack>,
    /// The result of `initialize` or `server/discover`, which holds the instructions.
    pub initialize: Value,
    pub instructions: Value,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
}

impl Catalog {
    pub fn scan(&self) -> Vec<Finding> {
        let server = &self.server;
        let mut findings = scan_part(server, "initialize", &self.initialize);
        findings.extend(scan_part(server, "instructions", &self.instructions));
        findings.extend(self.tools.iter().flat_map(|tool| scan_tool(server, tool)));
        for (kind, entries) in [
            ("prompts", &self.prompts),
            ("resources", &self.resources),
            ("resourceTemplates", &self.resource_templates),
        ] {
            findings.extend(entries.iter().flat_map(|entry| scan_part(server, kind, entry)));
        }
        findings
    }
}

/// Scans one entry of `tools/list`.
pub fn scan_tool(server: &str, definition: &Value) -> Vec<Finding> {
    scan(server, Some(name_of(definition)), "", definition)
}

/// Scans anything else. `kind` is `prompts`, `resources` or `resourceTemplates` for one entry of
/// that list, or `initialize` for a greeting; the same kind gives the same fingerprints everywhere.
pub fn scan_part(server: &str, kind: &str, part: &Value) -> Vec<Finding> {
    match name_of(part) {
        "" => scan(server, None, kind, part),
        name => scan(server, None, &format!("{kind}.{name}"), part),
    }
}

/// Clipped, since each finding copies it.
pub(crate) fn name_of(definition: &Value) -> &str {
    let name = definition.get("name").and_then(Value::as_str).unwrap_or_default();
    name.get(..name.floor_char_boundary(256)).unwrap_or_default()
}

fn scan(server: &str, tool: Option<&str>, root: &str, definition: &Value) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(name) = tool.filter(|name| text::is_disguised_name(name)) {
        let excerpt = Excerpt::whole(name);
        let hit = Hit { rule: Rule::LookAlike, severity: Severity::High, excerpt };
        findings.push(hit.at(server, tool, "name", name));
    }
    leaves::texts(definition, root, |place, text| {
        findings.extend(text::scan(text).into_iter().map(|hit| hit.at(server, tool, place, text)));
    });
    // A name with look-alike letters is also a text with them.
    findings.dedup_by(|next, kept| next.fingerprint == kept.fingerprint);
    findings
}
