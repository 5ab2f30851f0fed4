//! The requests that the benchmark sends, and the check of every reply.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::text;

pub(crate) const REVISION: &str = "2026-07-28";
pub(crate) const TOOL: &str = "get_text";

/// A request, and what its result must hold.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    pub(crate) method: &'static str,
    params: String,
    /// JSON text. A relay must not alter a result, so the check needs no decoding.
    expected: String,
}

impl Probe {
    pub(crate) fn list() -> Self {
        let params = json!({"_meta": meta()}).to_string();
        Self { method: "tools/list", params, expected: json!(TOOL).to_string() }
    }

    pub(crate) fn call(size: usize) -> Self {
        let arguments = json!({"topic": "retrying uploads", "size": size});
        let params = json!({"name": TOOL, "arguments": arguments, "_meta": meta()}).to_string();
        Self { method: "tools/call", params, expected: json!(text::of_size(size)).to_string() }
    }

    /// One line, which suits both transports.
    pub(crate) fn request(&self, id: u64) -> String {
        let Self { method, params, .. } = self;
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n")
    }

    pub(crate) fn check(&self, id: u64, reply: &[u8]) -> Result<()> {
        let excerpt = || {
            let start = reply.get(..400).unwrap_or(reply);
            format!("wrong reply to {} {id}: {}", self.method, String::from_utf8_lossy(start))
        };
        let Reply { id: answered, result } = serde_json::from_slice(reply).with_context(excerpt)?;
        let value = result.content.first().map(|item| item.text.get());
        ensure!(answered == id && !result.is_error && value == Some(&self.expected), excerpt());
        Ok(())
    }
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

/// A call's text blocks or a listing's tool names.
#[derive(Deserialize)]
struct Outcome<'a> {
    #[serde(borrow, alias = "tools")]
    content: Vec<Item<'a>>,
    #[serde(default, rename = "isError")]
    is_error: bool,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow, alias = "name")]
    text: &'a RawValue,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_reply_passes() {
        let passes = |id: u64, size, is_error: bool| {
            let content = json!([{"type": "text", "text": text::of_size(size)}]);
            let reply = json!({"id": id, "result": {"content": content, "isError": is_error}});
            Probe::call(200).check(7, reply.to_string().as_bytes()).is_ok()
        };
        assert!(passes(7, 200, false));
        assert!(!passes(8, 200, false), "another call's reply");
        assert!(!passes(7, 199, false), "a cut text");
        assert!(!passes(7, 200, true), "a refusal");
        assert!(Probe::call(200).check(7, br#"{"id":7,"error":{"code":1}}"#).is_err());
    }
}
