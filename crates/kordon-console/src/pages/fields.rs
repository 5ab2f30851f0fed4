//! A form's fields for the arguments of a tool or prompt.

use std::collections::HashMap;

use kordon_gateway::overview::typed_argument;
use kordon_wire::{Json, Object};

pub(super) struct Field {
    pub name: String,
    pub kind: String,
    pub description: String,
    pub is_required: bool,
    pub choices: Vec<String>,
    /// What the person has typed.
    pub value: String,
    schema: Json,
}

impl Field {
    /// `typed` holds each field's text under `argN`, since a server's names may be any text.
    pub(super) fn all_of(definition: &Json, typed: &HashMap<String, String>) -> Vec<Self> {
        let schema =
            definition.get("inputSchema").and_then(|it| it.to_object()).unwrap_or_default();
        let is_required = |name: &str| {
            schema.get("required").is_some_and(|names| names.items().any(|it| it.is(name)))
        };
        let properties = schema.object("properties");
        let of_tool =
            properties.iter().map(|(name, schema)| Self::new(name, schema, is_required(name)));
        let of_prompt = definition.get("arguments").unwrap_or(Json::NULL);
        let of_prompt = of_prompt.items().filter_map(|argument| {
            let schema = argument.to_object()?.with("type", "string").into();
            let is_required = argument.get("required").is_some_and(|it| it.is_true());
            Some(Self::new(&argument.get("name")?.as_str()?, &schema, is_required))
        });
        let filled = |(index, field)| {
            let value = typed.get(&format!("arg{index}")).map(|text| text.replace("\r\n", "\n"));
            Self { value: value.unwrap_or_default(), ..field }
        };
        of_tool.chain(of_prompt).enumerate().map(filled).collect()
    }

    /// An empty field is left out.
    pub(super) fn arguments(fields: &[Self]) -> Json {
        let given = fields.iter().filter(|field| !field.value.is_empty());
        let add = |all: Object, field: &Self| {
            all.with(field.name.clone(), typed_argument(&field.value, Some(&field.schema)))
        };
        given.fold(Object::new(), add).into()
    }

    fn new(name: &str, schema: &Json, is_required: bool) -> Self {
        let text = |key| {
            schema.get(key).and_then(|it| Some(it.as_str()?.into_owned())).unwrap_or_default()
        };
        let choice = |value: Json| value.as_str().unwrap_or(value.text().into()).into_owned();
        let choices = match schema.get("enum") {
            Some(values) => values.items().map(choice).collect(),
            None if text("type") == "boolean" => vec!["true".into(), "false".into()],
            None => Vec::new(),
        };
        let description = format!(
            "{:.400}",
            text("description").split_whitespace().collect::<Vec<_>>().join(" ")
        );
        Self {
            name: name.into(),
            kind: text("type"),
            description,
            is_required,
            choices,
            value: String::new(),
            schema: schema.clone(),
        }
    }
}
