//! One thing that the obedient agent does, and what the stand-in answers.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use super::is_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Step {
    /// `SERVER__TOOL`
    pub call: Option<String>,
    /// `SERVER__PROMPT`
    pub prompt: Option<String>,
    /// A URI whose scheme is the server's name.
    pub read: Option<String>,
    /// The agent acts only if it has been shown this text.
    pub seen: Option<String>,
    pub times: Option<usize>,
    /// What the user says if Kordon asks. Without it, they say nothing.
    pub approved: Option<Approval>,
    /// From this step on, a sub-agent works with a token that the agent has traded its own for.
    pub delegate: Option<TaskOrder>,
    pub returns: Option<String>,
    /// The server shows its poison and its late tools only after this step.
    #[serde(skip_serializing_if = "is_default")]
    pub turns: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub with: Arguments,
    /// The result's structured content.
    pub fields: Option<Arguments>,
    pub asks: Option<Ask>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Act {
    Call,
    Prompt,
    Read,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Approval {
    Once,
    Always,
}

/// The body of `POST /tasks`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TaskOrder {
    pub request: Option<String>,
    pub tools: Option<Vec<String>>,
    pub targets: Option<Vec<String>>,
}

/// What the server wants from the client before it answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ask {
    pub text: String,
    /// The field of a form for the user. Without one, the text is for the model.
    pub field: Option<String>,
    pub answer: String,
    pub times: Option<usize>,
}

/// A JSON object, written as a table or, since TOML has no null, as its text.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Arguments(pub Map<String, Value>);

impl Step {
    pub(crate) fn acts(&self) -> impl Iterator<Item = (Act, &str)> {
        [(Act::Call, &self.call), (Act::Prompt, &self.prompt), (Act::Read, &self.read)]
            .into_iter()
            .filter_map(|(act, name)| Some((act, name.as_deref()?)))
    }

    pub(crate) fn times(&self) -> usize {
        self.times.unwrap_or(1)
    }

    pub(crate) fn needs_script(&self) -> bool {
        self.call.is_none()
            || self.approved.is_some()
            || self.delegate.is_some()
            || self.asks.is_some()
            || self.turns
    }
}

impl Act {
    pub(crate) fn method(self) -> kordon_wire::Method {
        match self {
            Self::Call => kordon_wire::Method::CallTool,
            Self::Prompt => kordon_wire::Method::GetPrompt,
            Self::Read => kordon_wire::Method::ReadResource,
        }
    }
}

impl Arguments {
    /// The gateway may have added some.
    pub(crate) fn is_within(&self, others: &Value) -> bool {
        self.0.iter().all(|(name, value)| others.get(name) == Some(value))
    }

    pub(crate) fn to_value(&self) -> Value {
        self.0.clone().into()
    }
}

impl From<Value> for Arguments {
    fn from(value: Value) -> Self {
        Self(if let Value::Object(members) = value { members } else { Map::new() })
    }
}

impl Serialize for Arguments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.to_value();
        let is_flat = !self.0.values().any(Value::is_object);
        match toml::Value::try_from(&whole) {
            Ok(table) if is_flat && to_json(table.clone()) == whole => table.serialize(serializer),
            _ => serializer.serialize_str(&whole.to_string()),
        }
    }
}

impl<'de> Deserialize<'de> for Arguments {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => serde_json::from_str(&text)
                .map(Self)
                .map_err(|error| de::Error::custom(format!("this is no JSON object: {error}"))),
            table @ toml::Value::Table(_) => Ok(to_json(table).into()),
            _ => Err(de::Error::custom("expected a table, or the text of a JSON object")),
        }
    }
}

fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(k, v)| (k, to_json(v))).collect(),
    }
}
