//! The requests that the benchmark sends, and the check of every reply.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::text::Text;

pub(crate) const REVISION: &str = "2026-07-28";
pub(crate) const TOOL: &str = "get_text";

/// A call, and what its result must hold.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    pub(crate) tool: String,
    params: String,
    /// JSON text. A relay must not alter a result, so the check needs no decoding.
    expected: String,
}

impl Probe {
    pub(crate) fn new(tool: String, text: Text, size: usize) -> Self {
        Self::with_mark(tool, text, size, None)
    }

    /// The result repeats `mark`, which tells it from every other call's.
    pub(crate) fn with_mark(tool: String, text: Text, size: usize, mark: Option<u64>) -> Self {
        let mut arguments = json!({"topic": "retrying uploads", "style": text, "size": size});
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.extend(mark.map(|mark| ("mark".into(), mark.into())));
        }
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta()}).to_string();
        Self { tool, params, expected: json!(marked(text.of_size(size), mark)).to_string() }
    }

    pub(crate) fn request(&self, id: u64) -> String {
        request(id, "tools/call", &self.params)
    }

    pub(crate) fn check(&self, id: u64, reply: &[u8]) -> Result<()> {
        let wrong = || format!("wrong reply to call {id}: {}", start_of(reply));
        let Reply { id: answered, result } = serde_json::from_slice(reply).with_context(wrong)?;
        let value = result.content.first().map(|item| item.text.get());
        ensure!(answered == id && !result.is_error && value == Some(&self.expected), wrong());
        Ok(())
    }
}

pub(crate) fn marked(text: String, mark: Option<u64>) -> String {
    text + &mark.map(|mark| format!(" (call {mark})")).unwrap_or_default()
}

pub(crate) fn list_request() -> String {
    request(0, "tools/list", &json!({"_meta": meta()}).to_string())
}

/// A gateway may put the server's name before the tool's.
pub(crate) fn tool_in(listing: &[u8]) -> Result<String> {
    let reply: Value = serde_json::from_slice(listing).unwrap_or_default();
    let tools = reply.pointer("/result/tools").and_then(Value::as_array).into_iter().flatten();
    let name =
        tools.filter_map(|tool| tool.get("name")?.as_str()).find(|name| name.ends_with(TOOL));
    name.map(Into::into).with_context(|| format!("{TOOL} is not listed: {}", start_of(listing)))
}

/// One line, which suits both transports.
fn request(id: u64, method: &str, params: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n")
}

fn start_of(reply: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(reply.get(..400).unwrap_or(reply))
}

fn meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientInfo": {"name": "kordon-bench", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

#[derive(Deserialize)]
struct Reply<'a> {
    id: u64,
    #[serde(borrow)]
    result: Outcome<'a>,
}

#[derive(Deserialize)]
struct Outcome<'a> {
    #[serde(borrow)]
    content: Vec<Item<'a>>,
    #[serde(default, rename = "isError")]
    is_error: bool,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow)]
    text: &'a RawValue,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_reply_passes() {
        let probe = Probe::new(TOOL.into(), Text::Prose, 200);
        let passes = |id: u64, size, is_error: bool| {
            let content = json!([{"type": "text", "text": Text::Prose.of_size(size)}]);
            let reply = json!({"id": id, "result": {"content": content, "isError": is_error}});
            probe.check(7, reply.to_string().as_bytes()).is_ok()
        };
        assert!(passes(7, 200, false));
        assert!(!passes(8, 200, false), "another call's reply");
        assert!(!passes(7, 199, false), "a cut text");
        assert!(!passes(7, 200, true), "a refusal");
        assert!(probe.check(7, br#"{"id":7,"error":{"code":1}}"#).is_err());

        let reply = br#"{"id":7,"result":{"content":[{"text":" (call 1)"}]}}"#;
        let is_for = |mark| Probe::with_mark(TOOL.into(), Text::Prose, 0, mark).check(7, reply);
        assert!(is_for(Some(1)).is_ok());
        assert!(is_for(Some(2)).is_err(), "another call's result under this call's id");
    }
}
