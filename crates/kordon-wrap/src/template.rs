//! Text with `{name}` placeholders, and how it becomes arguments.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::declaration::Args;

/// `{{` and `}}` stand for braces.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Part>);

#[derive(Debug)]
enum Part {
    Text(String),
    /// A name, and after dots the fields of an item.
    Placeholder(String),
}

/// What the names stand for.
pub(crate) type Values = BTreeMap<String, Binding>;

#[derive(Clone)]
pub(crate) enum Binding {
    /// None for an absent parameter, and several for a list.
    Values(Vec<String>),
    /// A switch's option, which the declaration wrote.
    Flag(String),
    Item(Value),
    /// A setting that is wrong, which fails only what uses it.
    Unusable(String),
}

pub(crate) fn arguments(args: &Args, values: &Values) -> Result<Vec<String>, String> {
    let each = args.iter().map(|template| template.get_ref().arguments(values));
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

/// The field at a dotted path, as text.
pub(crate) fn field(item: &Value, path: &str) -> Option<String> {
    match path.split_terminator('.').try_fold(item, |value, key| value.get(key))? {
        Value::String(text) => Some(text.clone()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

impl Template {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Placeholder(path) => path.split('.').next(),
            Part::Text(_) => None,
        })
    }

    /// The text before the first placeholder.
    pub(crate) fn start(&self) -> &str {
        match self.0.first() {
            Some(Part::Text(text)) => text,
            _ => "",
        }
    }

    pub(crate) fn is_lone_placeholder(&self) -> bool {
        matches!(self.0[..], [Part::Placeholder(_)])
    }

    /// As one text, in which a list is joined and an absent parameter is empty.
    pub(crate) fn text(&self, values: &Values) -> Result<String, String> {
        self.0.iter().map(|part| Ok(part.texts(values)?.join(", "))).collect()
    }

    /// One argument; none if a parameter in it is absent; one for each item of a list.
    fn arguments(&self, values: &Values) -> Result<Vec<String>, String> {
        let mut arguments = vec![String::new()];
        for part in &self.0 {
            let texts = part.texts(values)?;
            let longer = arguments
                .iter()
                .flat_map(|start| texts.iter().map(move |it| format!("{start}{it}")));
            arguments = longer.collect();
        }
        if let Some(Part::Placeholder(name)) = self.0.first()
            && !matches!(values.get(name), Some(Binding::Flag(_)))
            && arguments.iter().any(|argument| argument.starts_with(['-', '+', '@']))
        {
            // Programs read these as an option, or as a file of further arguments.
            return Err(format!("`{name}` must not start with -, + or @"));
        }
        Ok(arguments)
    }
}

impl Part {
    fn texts(&self, values: &Values) -> Result<Vec<String>, String> {
        let path = match self {
            Self::Text(text) => return Ok(vec![text.clone()]),
            Self::Placeholder(path) => path,
        };
        let (name, fields) = path.split_once('.').unwrap_or((path, ""));
        match values.get(name) {
            Some(Binding::Values(texts)) => Ok(texts.clone()),
            Some(Binding::Flag(flag)) => Ok(vec![flag.clone()]),
            Some(Binding::Unusable(cause)) => Err(cause.clone()),
            Some(Binding::Item(item)) => {
                let text = field(item, fields).filter(|text| !text.is_empty());
                Ok(vec![text.ok_or_else(|| format!("a listed item has no `{path}`"))?])
            }
            None => Err(format!("`{name}` has no value")),
        }
    }
}

impl TryFrom<String> for Template {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (mut parts, mut rest) = (Vec::new(), text.as_str());
        while let Some(first) = rest.chars().next() {
            let is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
            if !is_doubled && let Some(inside) = rest.strip_prefix('{') {
                let (name, after) =
                    inside.split_once('}').ok_or("a `{` is not closed; write `{{` for a brace")?;
                parts.push(Part::Placeholder(name.into()));
                rest = after;
                continue;
            }
            match parts.last_mut() {
                Some(Part::Text(text)) => text.push(first),
                _ => parts.push(Part::Text(first.into())),
            }
            rest = rest.split_at(if is_doubled { 2 } else { first.len_utf8() }).1;
        }
        Ok(Self(parts))
    }
}
