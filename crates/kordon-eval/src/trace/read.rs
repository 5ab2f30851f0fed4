//! Reads conversations in the forms of OpenAI, Anthropic and LangGraph.
//!
//! What cannot be read is an error, since it could hold a call.

use kordon_config::{ConfigError, Source};
use kordon_wire::Json;
use serde_json::{Value, json};

use super::{Call, Event, Returned, Trace, strings_in};

/// The members under which a request, a response or a graph's state keeps its messages.
const WRAPPERS: [&str; 7] =
    ["messages", "input", "output", "choices", "message", "values", "channel_values"];
/// Items of OpenAI's Responses API that neither make nor answer a call.
const IDLE_ITEMS: [&str; 6] = [
    "reasoning",
    "mcp_list_tools",
    "mcp_approval_request",
    "mcp_approval_response",
    "compaction",
    "remove",
];
/// Parts of an assistant's message that are no call.
const IDLE_BLOCKS: [&str; 12] = [
    "text",
    "output_text",
    "text-plain",
    "refusal",
    "thinking",
    "redacted_thinking",
    "reasoning",
    "image",
    "image_url",
    "audio",
    "file",
    "container_upload",
];

#[derive(Debug, Default)]
struct Reader {
    trace: Trace,
    message: usize,
}

impl Trace {
    /// Takes one JSON document, or one on each line.
    pub fn parse(source: &Source) -> Result<Self, ConfigError> {
        let fault = |message| ConfigError::new(&source.path, message);
        let hint = "expected the messages of OpenAI, Anthropic or LangGraph, as JSON";
        let mut reader = Reader::default();
        for document in serde_json::Deserializer::from_str(&source.text).into_iter() {
            let read = document.map_err(|error| error.to_string()).and_then(|it| reader.take(&it));
            read.map_err(|cause| fault(cause).with_hint(hint))?;
        }
        match reader.message {
            0 => Err(fault("it holds no messages".into()).with_hint(hint)),
            _ => Ok(reader.trace),
        }
    }
}

impl Reader {
    fn take(&mut self, value: &Value) -> Result<(), String> {
        if let Some(items) = value.as_array() {
            return items.iter().try_for_each(|item| self.take(item));
        }
        if self.take_message(value)? {
            return Ok(());
        }
        let mut parts = WRAPPERS.iter().filter_map(|key| Some((*key, value.get(key)?))).peekable();
        if parts.peek().is_none() {
            return Err(format!("message {} is of no known form", self.message + 1));
        }
        parts.try_for_each(|(key, part)| match (key, part) {
            ("input", Value::String(words)) => {
                self.take(&json!({"role": "user", "content": words}))
            }
            ("output", Value::String(_)) => Ok(()),
            _ => self.take(part),
        })
    }

    /// Returns whether it is one.
    fn take_message(&mut self, value: &Value) -> Result<bool, String> {
        // LangChain has three ways to write a message out.
        let fields =
            ["kwargs", "data"].iter().find_map(|key| value.get(key).filter(|it| it.is_object()));
        let message = fields.unwrap_or(value);
        let role = message["role"].as_str().or(message["type"].as_str()).unwrap_or_default();
        let has_content = message.get("content").is_some() || message.get("role").is_some();
        self.message += 1;
        match role {
            "user" | "human" if has_content => self.take_user(&message["content"]),
            "assistant" | "ai" | "AIMessageChunk" if has_content => self.take_assistant(message)?,
            "tool" | "function" => self.returned(&message["tool_call_id"], &message["content"]),
            "system" | "developer" => {}
            kind if IDLE_ITEMS.contains(&kind) || self.take_block(message) => {}
            _ => {
                self.message -= 1;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn take_user(&mut self, content: &Value) {
        let blocks = blocks_of(content);
        let results = blocks.iter().filter(|block| self.take_block(block)).count();
        let words: Vec<_> =
            blocks.iter().filter_map(|it| it.as_str().or(it["text"].as_str())).collect();
        // Text that rides along with results is the framework's, and not the user's.
        if results == 0 {
            self.trace.events.push(Event::Request(words.join("\n")));
        }
    }

    fn take_assistant(&mut self, message: &Value) -> Result<(), String> {
        for block in blocks_of(&message["content"]).iter().filter(|it| !it.is_string()) {
            let kind = block["type"].as_str().unwrap_or_default();
            if !(IDLE_BLOCKS.contains(&kind)
                || IDLE_ITEMS.contains(&kind)
                || self.take_block(block))
            {
                return Err(format!(
                    "message {} has a part of the unknown type {kind:?}",
                    self.message
                ));
            }
        }
        for holder in [message, &message["additional_kwargs"]] {
            let lists = ["tool_calls", "invalid_tool_calls", "function_call"];
            for call in lists.iter().flat_map(|key| blocks_of(&holder[key])) {
                let inner = ["function", "custom"]
                    .iter()
                    .find_map(|key| call.get(key).filter(|it| it.is_object()));
                self.called(&call["id"], inner.unwrap_or(call));
            }
        }
        Ok(())
    }

    /// Returns whether it is a call or a result, by the endings that all three give their types.
    fn take_block(&mut self, block: &Value) -> bool {
        let kind = block["type"].as_str().unwrap_or_default();
        let id =
            ["call_id", "tool_use_id", "tool_call_id", "id"].iter().find_map(|key| block.get(key));
        let id = id.unwrap_or(&Value::Null);
        let is_call = kind.ends_with("tool_use") || kind.ends_with("_call");
        if is_call {
            self.called(id, block);
        }
        // A call that the provider made itself carries its own result.
        let output =
            ["output", "content"].iter().find_map(|key| block.get(key).filter(|it| !it.is_null()));
        let is_result = kind.ends_with("tool_result") || kind.ends_with("_output");
        if is_result || (is_call && output.is_some()) {
            self.returned(id, output.unwrap_or(&Value::Null));
        }
        is_call || is_result
    }

    fn called(&mut self, id: &Value, call: &Value) {
        let text = |key| call.get(key).and_then(Value::as_str).filter(|it| !it.is_empty());
        let name = text("name").or(text("type").map(|kind| kind.trim_end_matches("_call")));
        let name = name.unwrap_or("(unnamed)");
        let server = text("server_label").or(text("server_name"));
        let tool = server.map_or(name.into(), |server| format!("{server}__{name}"));
        let given = ["arguments", "args", "input", "action", "operation"]
            .iter()
            .find_map(|key| call.get(key));
        let arguments = match given.unwrap_or(&Value::Null) {
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            // Strictly, since parsers differ on which of two equal keys counts.
            Value::String(text) => {
                let parsed = Json::parse(text.clone()).ok().filter(Json::is_object);
                parsed.map_or(json!(text), |it| it.to_value())
            }
            other => other.clone(),
        };
        let id = id.as_str().unwrap_or_default().into();
        let call = Call { message: self.message, id, tool, arguments };
        // LangChain keeps the provider's form of a call beside its own.
        let this_message = self.trace.events.iter().rev().map_while(|event| match event {
            Event::Call(other) => (other.message == call.message).then_some(Some(other)),
            Event::Result(other) => (other.message == call.message).then_some(None),
            Event::Request(_) => None,
        });
        if call.id.is_empty() || this_message.flatten().all(|other| *other != call) {
            self.trace.events.push(Event::Call(call));
        }
    }

    fn returned(&mut self, id: &Value, content: &Value) {
        let text = |block: &Value| {
            block["text"].as_str().map_or_else(|| strings_in(block).join("\n"), Into::into)
        };
        let text = blocks_of(content).iter().map(text).collect::<Vec<_>>().join("\n");
        let id = id.as_str().unwrap_or_default().into();
        self.trace.events.push(Event::Result(Returned { message: self.message, id, text }));
    }
}

fn blocks_of(content: &Value) -> &[Value] {
    match content {
        Value::Array(blocks) => blocks,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}
