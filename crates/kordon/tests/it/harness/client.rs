//! A scripted client of `kordon run`.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::{Home, LEGACY, MODERN, PATIENCE};

pub(crate) struct Client {
    pub process: Child,
    lines: Receiver<String>,
    skipped: VecDeque<String>,
    /// What every request of a modern client carries.
    meta: Option<Value>,
    last_id: i64,
}

impl Home {
    /// A 2025-11-25 client with no capabilities, on all servers.
    pub(crate) fn client(&self) -> Client {
        self.client_of(LEGACY, json!({}))
    }

    pub(crate) fn client_of(&self, revision: &str, capabilities: Value) -> Client {
        Client::connect(self.command(&["run"]), revision, capabilities)
    }
}

impl Client {
    pub(crate) fn connect(mut command: Command, revision: &str, capabilities: Value) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let mut client = Self { process, lines, skipped: VecDeque::new(), meta: None, last_id: 0 };
        if revision == MODERN {
            client.meta = Some(json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            }));
        } else {
            let info = json!({"name": "test", "version": "1"});
            let hello = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info});
            assert_eq!(client.request("initialize", hello)["result"]["protocolVersion"], revision);
            assert!(client.skipped.is_empty(), "before the handshake: {:?}", client.skipped);
            client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        client
    }

    pub(crate) fn send(&mut self, line: impl std::fmt::Display) {
        self.write(format!("{line}\n").as_bytes());
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.process.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// Sends a request and returns its id.
    pub(crate) fn begin(&mut self, method: &str, mut params: Value) -> i64 {
        for (key, value) in self.meta.iter().flat_map(|meta| meta.as_object().unwrap()) {
            params["_meta"][key] = value.clone();
        }
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    pub(crate) fn cancel(&mut self, id: i64) {
        let params = json!({"requestId": id});
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    }

    /// The first line that is `wanted`, as it was written. Every line must be JSON.
    pub(crate) fn line(&mut self, wanted: impl Fn(&Value) -> bool) -> String {
        let is_wanted = |line: &String| wanted(&serde_json::from_str(line).unwrap());
        if let Some(index) = self.skipped.iter().position(is_wanted) {
            return self.skipped.remove(index).unwrap();
        }
        loop {
            let line = self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|e| panic!("{e}: {:?}", self.skipped));
            if is_wanted(&line) {
                return line;
            }
            self.skipped.push_back(line);
        }
    }

    pub(crate) fn message(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        serde_json::from_str(&self.line(wanted)).unwrap()
    }

    /// The next request or notification with this method.
    pub(crate) fn heard(&mut self, method: &str) -> Value {
        self.message(|message| message["method"] == method)
    }

    pub(crate) fn response(&mut self, id: i64) -> Value {
        self.message(|message| message["id"] == id && message["method"].is_null())
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    /// The result of a request that must not end in an error.
    pub(crate) fn result(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.request(method, params);
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    /// The result of a tool call.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Calls a tool whose server asks one question, and gives `answer` in the way of the client's
    /// era. Returns the question and the result.
    pub(crate) fn call_and_answer(&mut self, tool: &str, answer: &Value) -> (Value, Value) {
        let mut call = json!({"name": tool, "arguments": {}});
        if self.meta.is_none() {
            let id = self.begin("tools/call", call);
            let question = self.message(|m| m["method"].is_string() && !m["id"].is_null());
            self.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": answer}));
            return (question, self.response(id)["result"].take());
        }
        let interim = self.result("tools/call", call.clone());
        assert_eq!(interim["resultType"], "input_required", "{interim}");
        let (key, question) = interim["inputRequests"].as_object().unwrap().iter().next().unwrap();
        call["inputResponses"] = json!({key: answer});
        call["requestState"] = interim["requestState"].clone();
        (question.clone(), self.result("tools/call", call))
    }

    pub(crate) fn tool_names(&mut self) -> Vec<String> {
        let response = self.request("tools/list", json!({}));
        let tools = response["result"]["tools"].as_array().unwrap_or_else(|| panic!("{response}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }
}

/// Closes the input, as a client that quits does, and waits for the end.
impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

pub(crate) fn text_of(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}"))
}

/// `allow` for a result that Kordon did not stop.
pub(crate) fn verdict_of(result: &Value) -> &str {
    result["_meta"]["kordon/decision"]["verdict"].as_str().unwrap_or("allow")
}

/// The id of a call that Kordon stopped.
pub(crate) fn id_of(result: &Value) -> String {
    result["_meta"]["kordon/decision"]["id"].as_str().unwrap_or_else(|| panic!("{result}")).into()
}
