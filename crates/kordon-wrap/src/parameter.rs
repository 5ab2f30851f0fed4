//! Typed, constrained parameters: their schema, and the check of a caller's values.

use std::fmt;

use indexmap::IndexMap;
use kordon_labels::Role;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toml::Spanned;

use crate::template::{Binding, Values};

const MAX_LENGTH: usize = 1000;
const MAX_ITEMS: usize = 100;

pub(crate) type Parameters = IndexMap<String, Spanned<Parameter>>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parameter {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub description: Option<String>,
    pub role: Option<Role>,
    pub default: Option<Value>,
    #[serde(default)]
    pub optional: bool,
    /// It takes one value or more.
    #[serde(default)]
    pub list: bool,
    pub choices: Option<Vec<String>>,
    pub pattern: Option<Pattern>,
    pub max_length: Option<usize>,
    pub min: Option<i64>,
    pub max: Option<i64>,
    /// The option that a boolean adds when it is true.
    pub flag: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    String,
    Integer,
    Boolean,
}

/// A regular expression for a whole value.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(Regex);

pub(crate) fn schema(parameters: &Parameters) -> Value {
    let all = || parameters.iter().map(|(name, parameter)| (name.as_str(), parameter.get_ref()));
    json!({
        "type": "object",
        "properties": all().map(|(name, it)| (name, it.schema())).collect::<Value>(),
        "required": all().filter(|(_, it)| it.is_required()).map(|(name, _)| name).collect::<Value>(),
        "additionalProperties": false,
    })
}

pub(crate) fn bind(parameters: &Parameters, given: &Map<String, Value>) -> Result<Values, String> {
    if let Some(unknown) = given.keys().find(|name| !parameters.contains_key(*name)) {
        return Err(format!("there is no parameter {unknown:?}"));
    }
    let bind = |(name, parameter): (&String, &Spanned<Parameter>)| {
        let binding = parameter.get_ref().bind(given.get(name));
        Ok((name.clone(), binding.map_err(|problem| format!("`{name}` {problem}"))?))
    };
    parameters.iter().map(bind).collect()
}

impl Parameter {
    pub(crate) fn is_required(&self) -> bool {
        !self.optional && self.default.is_none() && self.flag.is_none()
    }

    /// Whether it can leave its argument out.
    pub(crate) fn may_be_absent(&self) -> bool {
        self.optional && self.default.is_none()
    }

    pub(crate) fn bind(&self, given: Option<&Value>) -> Result<Binding, String> {
        let items = match given.filter(|value| !value.is_null()).or(self.default.as_ref()) {
            None if self.is_required() => return Err("is required".into()),
            None => &[],
            Some(Value::Array(items)) if self.list && (1..=MAX_ITEMS).contains(&items.len()) => {
                &items[..]
            }
            Some(_) if self.list => {
                return Err(format!("must be a list of 1 to {MAX_ITEMS} values"));
            }
            Some(value) => std::slice::from_ref(value),
        };
        let texts = items.iter().map(|item| self.text(item)).collect::<Result<Vec<_>, _>>()?;
        Ok(match &self.flag {
            Some(flag) if texts == ["true"] => Binding::Flag(flag.clone()),
            Some(_) => Binding::Values(Vec::new()),
            None => Binding::Values(texts),
        })
    }

    fn text(&self, value: &Value) -> Result<String, String> {
        match (self.kind, value, value.as_i64()) {
            (Kind::String, Value::String(text), _) => self.check_text(text).map(|()| text.clone()),
            (Kind::Boolean, Value::Bool(switch), _) => Ok(switch.to_string()),
            (Kind::Integer, _, Some(number)) => match (self.min, self.max) {
                (Some(min), _) if number < min => Err(format!("must be at least {min}")),
                (_, Some(max)) if number > max => Err(format!("must be at most {max}")),
                _ => Ok(number.to_string()),
            },
            (kind, ..) => Err(format!("must be of type {}", json!(kind))),
        }
    }

    fn check_text(&self, text: &str) -> Result<(), String> {
        let max_length = self.max_length.unwrap_or(MAX_LENGTH);
        if !(1..=max_length).contains(&text.chars().count()) {
            return Err(format!("must have 1 to {max_length} characters"));
        }
        if text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')) {
            return Err("must not hold control characters".into());
        }
        match (&self.choices, &self.pattern) {
            (Some(choices), _) if !choices.iter().any(|choice| choice == text) => {
                Err(format!("must be one of {}", choices.join(", ")))
            }
            (_, Some(pattern)) if !pattern.matches(text) => Err(format!("must match {pattern}")),
            _ => Ok(()),
        }
    }

    fn schema(&self) -> Value {
        let one = present(json!({
            "type": self.kind,
            "enum": self.choices,
            "pattern": self.pattern.as_ref().map(Pattern::to_string),
            "maxLength": self.max_length,
            "minimum": self.min,
            "maximum": self.max,
        }));
        let mut schema = if self.list {
            present(json!({"type": "array", "items": one, "minItems": 1, "maxItems": MAX_ITEMS}))
        } else {
            one
        };
        schema.extend(present(json!({"description": self.description, "default": self.default})));
        schema.into()
    }
}

impl Pattern {
    pub(crate) fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        // Alone first, since `a)|(b` is valid only once wrapped, and would then shed its anchors.
        Regex::new(&pattern)?;
        Regex::new(&format!("^(?:{pattern})$")).map(Self)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An object without its null members.
pub(crate) fn present(object: Value) -> Map<String, Value> {
    let Value::Object(mut members) = object else { return Map::new() };
    members.retain(|_, value| !value.is_null());
    members
}
