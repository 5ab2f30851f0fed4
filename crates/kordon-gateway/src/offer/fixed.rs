//! Kordon's own tools. Every word here is paid for in each of the model's turns.

use kordon_config::{Config, Listing};
use kordon_wire::Json;
use serde_json::json;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fixed {
    Search,
    Describe,
    Read,
    Call,
    Script,
}

impl Fixed {
    pub(crate) fn named(name: &str, config: &Config) -> Option<Self> {
        Self::offered(config.tools, config.scripts).find(|tool| tool.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Search => "search_tools",
            Self::Describe => "describe_tool",
            Self::Read => "read_tool",
            Self::Call => "call_tool",
            Self::Script => "run_script",
        }
    }

    fn offered(listing: Listing, has_scripts: bool) -> impl Iterator<Item = Self> {
        let lazy = [Self::Search, Self::Describe, Self::Read, Self::Call].into_iter();
        lazy.filter(move |_| listing == Listing::Lazy).chain(has_scripts.then_some(Self::Script))
    }

    fn definition(self, servers: &[&str]) -> Json {
        let (text, call) = (
            json!({"type": "string"}),
            json!({"name": {"type": "string"}, "arguments": {"type": "object"}}),
        );
        let (description, properties, required) = match self {
            Self::Search => (
                format!("Find tools by what they do, or list a server's. Servers: {}", servers.join(", ")),
                json!({"query": text, "server": text, "offset": {"type": "integer"}}),
                None,
            ),
            Self::Describe => ("Get a tool's full schema.".into(), json!({"name": text}), Some("name")),
            Self::Read => ("Call a tool marked [read].".into(), call, Some("name")),
            Self::Call => ("Call any tool.".into(), call, Some("name")),
            Self::Script => (
                "Run JavaScript that calls tools: await tools.SERVER.NAME(args). Return only what you need.".into(),
                json!({"code": text}),
                Some("code"),
            ),
        };
        let mut schema = json!({"type": "object", "properties": properties});
        schema.as_object_mut().into_iter().for_each(|schema| {
            schema.extend(required.map(|name| ("required".into(), json!([name]))))
        });
        let annotations = match self {
            Self::Search | Self::Describe | Self::Read => json!({"readOnlyHint": true}),
            Self::Call | Self::Script => json!({"readOnlyHint": false, "destructiveHint": true}),
        };
        json!({"name": self.name(), "description": description, "inputSchema": schema, "annotations": annotations}).into()
    }
}

pub(crate) fn fixed_tools(config: &Config, servers: &[&str]) -> Vec<Json> {
    Fixed::offered(config.tools, config.scripts).map(|tool| tool.definition(servers)).collect()
}

/// What a client is listed when these servers are loaded lazily.
pub fn lazy_tools(servers: &[&str], has_scripts: bool) -> Json {
    Fixed::offered(Listing::Lazy, has_scripts).map(|tool| tool.definition(servers)).collect()
}
