//! A server's use of the client's model.

use kordon_wire::{Json, Object};
use serde::de::{self, Deserialize, Deserializer};
use serde_json::Value;

use super::Refused;
use crate::{Severity, leaves, text};

/// The `sampling` setting of a server: `false`, `true`, or a table of caps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SamplingGrant(pub Option<SamplingCaps>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SamplingCaps {
    /// Requests during one call.
    pub requests: u32,
    /// Tokens that the model may write for one request.
    pub tokens: u32,
    /// The size of one request, since what the model reads is paid for too.
    pub bytes: usize,
    /// Whether the client may add context from servers.
    pub context: bool,
    /// Whether the request may offer the model tools.
    pub tools: bool,
}

impl Default for SamplingCaps {
    fn default() -> Self {
        Self { requests: 5, tokens: 2048, bytes: 256 << 10, context: false, tools: false }
    }
}

impl SamplingGrant {
    pub fn is_granted(self) -> bool {
        self.0.is_some()
    }

    /// Takes the parameters of `sampling/createMessage`, and how many such requests the call in
    /// flight has made before.
    pub fn guard(self, earlier: u32, mut params: Object) -> Result<Object, Refused> {
        let caps = self.0.ok_or(Refused::NotGranted)?;
        if earlier >= caps.requests {
            return Err(Refused::TooManyRequests(caps.requests));
        }
        if params.encoded_length() > caps.bytes {
            return Err(Refused::TooLarge(caps.bytes));
        }
        params.retain(|key| match key {
            // To the client, "this server" is Kordon, and so all servers.
            "includeContext" => caps.context,
            // Metadata goes to the model's provider, where it can turn on tools too.
            "tools" | "toolChoice" | "metadata" => caps.tools,
            _ => true,
        });
        let cap = i64::from(caps.tokens);
        let asked = params.get("maxTokens").and_then(Json::as_i64).filter(|&tokens| tokens > 0);
        params.set("maxTokens", asked.unwrap_or(cap).min(cap));

        let mut planted = None;
        leaves::texts(&params.to_json().to_value(), "", |_, text| {
            let worst = || text::scan(text).into_iter().find(|hit| hit.severity == Severity::High);
            planted = planted.or_else(|| Some(worst()?.rule));
        });
        planted.map_or(Ok(params), |rule| Err(Refused::PlantedInstructions(rule)))
    }
}

/// By hand, because an untagged enum would not name a misspelt cap.
impl schemars::JsonSchema for SamplingGrant {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "SamplingGrant".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let caps = generator.subschema_for::<SamplingCaps>();
        schemars::json_schema!({"anyOf": [{"type": "boolean"}, caps]})
    }
}

impl<'de> Deserialize<'de> for SamplingGrant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bool(is_granted) => Ok(Self(is_granted.then(SamplingCaps::default))),
            caps @ Value::Object(_) => {
                SamplingCaps::deserialize(caps).map(Some).map(Self).map_err(de::Error::custom)
            }
            _ => Err(de::Error::custom("expected true, false or a table of caps")),
        }
    }
}
