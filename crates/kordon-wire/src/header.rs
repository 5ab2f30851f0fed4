//! The HTTP headers that mirror parts of a message.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::{Json, RpcError};

pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub const PARAM_PREFIX: &str = "mcp-param-";

pub fn encode(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim_ascii() == text
        && base64_part(text).is_none();
    let wrapped = || format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).try_into();
    let value = if is_plain { HeaderValue::from_str(text) } else { wrapped() };
    // Both forms are printable ASCII.
    value.unwrap_or(HeaderValue::from_static(""))
}

pub fn decode(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = value.to_str().ok()?;
    let Some(encoded) = base64_part(text) else { return Some(text.into()) };
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned)
}

/// Checks that the header `name` is there once and says what the body says.
pub fn check(headers: &HeaderMap, name: &HeaderName, expected: &str) -> Result<(), RpcError> {
    let mut values = headers.get_all(name).iter();
    match (values.next().and_then(decode), values.next()) {
        (Some(value), None) if value == expected => Ok(()),
        _ => Err(mismatch(name)),
    }
}

/// The arguments that a tool's schema marks with `x-mcp-header`.
#[derive(Debug, Clone, Default)]
pub struct MirroredArguments(Vec<(HeaderName, Vec<String>)>);

impl MirroredArguments {
    const MARK: &str = "x-mcp-header";

    pub fn of_schema(schema: &Value) -> Result<Self, &'static str> {
        let mut mirrored = Self::default();
        mirrored.collect(schema, Some(&[]))?;
        Ok(mirrored)
    }

    pub fn headers(&self, arguments: &Json) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        self.0.iter().filter_map(|(name, path)| {
            let value = arguments.at(path).filter(|value| !value.is_null())?;
            Some((name.clone(), encode(&value.as_str().unwrap_or(value.text().into()))))
        })
    }

    /// Checks the headers that a client sent against its arguments.
    pub fn check(&self, headers: &HeaderMap, arguments: &Json) -> Result<(), RpcError> {
        self.0.iter().try_for_each(|(name, path)| {
            let number = |text: &str| text.parse::<f64>().ok();
            let sent = headers.get(name);
            match arguments.at(path).filter(|value| !value.is_null()) {
                None if sent.is_none() => Ok(()),
                None => Err(mismatch(name)),
                Some(value) if value.is_number() => {
                    let sent = sent.and_then(decode).and_then(|text| number(&text));
                    (sent == number(value.text())).then_some(()).ok_or_else(|| mismatch(name))
                }
                Some(value) => check(headers, name, &value.as_str().unwrap_or(value.text().into())),
            }
        })
    }

    /// `path` is `None` below any keyword other than `properties`.
    fn collect(&mut self, schema: &Value, path: Option<&[String]>) -> Result<(), &'static str> {
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| self.collect(schema, None));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                Self::MARK => self.add(value, schema, path)?,
                "properties" => {
                    for (name, property) in value.as_object().into_iter().flatten() {
                        let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                        self.collect(property, path.as_deref())?;
                    }
                }
                "const" | "default" | "enum" | "examples" => {}
                _ => self.collect(value, None)?,
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        mark: &Value,
        schema: &Value,
        path: Option<&[String]>,
    ) -> Result<(), &'static str> {
        let path = path.filter(|path| !path.is_empty());
        let path = path.ok_or("x-mcp-header is only allowed on plain properties")?;
        let kind = schema.get("type").unwrap_or(&Value::Null);
        let kinds = kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice);
        let allowed =
            |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
        if !kinds.iter().filter(|kind| *kind != "null").all(allowed) {
            return Err("x-mcp-header is only allowed on strings, integers and booleans");
        }
        let name = mark.as_str().filter(|name| !name.is_empty());
        let name = name.and_then(|name| format!("{PARAM_PREFIX}{name}").parse().ok());
        let name = name.ok_or("x-mcp-header is not a valid header name")?;
        if self.0.iter().any(|(other, _)| *other == name) {
            return Err("two properties have the same x-mcp-header");
        }
        self.0.push((name, path.to_vec()));
        Ok(())
    }
}

fn base64_part(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

fn mismatch(name: &HeaderName) -> RpcError {
    let message = format!("Header mismatch: {name} is missing or differs from the request body");
    RpcError::new(RpcError::HEADER_MISMATCH, message)
}
