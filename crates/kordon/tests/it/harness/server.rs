//! A scripted stdio server. It runs inside the test; the process that Kordon starts is a shell that
//! joins its standard streams to a loopback socket.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::MODERN;

/// Returns the result for a message, or `None` to leave it to the default behaviour.
/// `Some(Value::Null)` sends nothing.
type Script = dyn Fn(&Value, &mut TcpStream) -> Option<Value> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Mock {
    port: u16,
    /// Without one, it agrees to any legacy revision.
    revision: Option<&'static str>,
    pub tools: Arc<Mutex<Vec<Value>>>,
    /// Every line, as Kordon wrote it.
    pub received: Arc<Mutex<Vec<String>>>,
}

/// A tool whose arguments are all optional and of any type.
pub(crate) fn tool(name: &str, arguments: &[&str]) -> Value {
    let properties: Value = arguments.iter().map(|name| (*name, json!({}))).collect();
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

pub(crate) fn text_result(text: impl Display) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

/// Writes one line, which need not be a message.
pub(crate) fn say(stream: &mut TcpStream, line: impl Display) {
    let _ = stream.write_all(format!("{line}\n").as_bytes());
}

pub(crate) fn notify(stream: &mut TcpStream, method: &str, params: Value) {
    say(stream, json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

pub(crate) fn reply(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

impl Mock {
    /// A legacy server whose tools all answer with their arguments.
    pub(crate) fn new(tools: impl Into<Vec<Value>>) -> Self {
        Self::scripted(tools, |_, _| None)
    }

    pub(crate) fn scripted(
        tools: impl Into<Vec<Value>>,
        script: impl Fn(&Value, &mut TcpStream) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        Self::speaking(None, tools, script)
    }

    pub(crate) fn speaking(
        revision: impl Into<Option<&'static str>>,
        tools: impl Into<Vec<Value>>,
        script: impl Fn(&Value, &mut TcpStream) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let (revision, tools) = (revision.into(), Arc::new(tools.into().into()));
        let mock = Self { port, revision, tools, received: Arc::default() };
        let (server, script): (_, Arc<Script>) = (mock.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let (server, script) = (server.clone(), script.clone());
                std::thread::spawn(move || server.serve(stream.unwrap(), &*script));
            }
        });
        mock
    }

    /// Its table in `kordon.toml`, with `settings` added.
    pub(crate) fn config(&self, name: &str, settings: &str) -> String {
        self.config_after("true", name, settings)
    }

    /// The same, for a server that first runs the shell commands in `prelude`.
    pub(crate) fn config_after(&self, prelude: &str, name: &str, settings: &str) -> String {
        let port = self.port;
        let bridge = format!(
            "{prelude}; exec 3<>/dev/tcp/127.0.0.1/{port}; (cat >&3; kill $$) <&0 & cat <&3"
        );
        format!(
            "[servers.{name}]\ncommand = 'bash'\nargs = ['-c', '{bridge}']\nsandbox = 'off'\n{settings}\n"
        )
    }

    /// The parameters of each message with this method.
    pub(crate) fn saw(&self, method: &str) -> Vec<Value> {
        let received = self.received.lock().unwrap();
        let messages = received.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        messages
            .filter(|message| message["method"] == method)
            .map(|mut message| message["params"].take())
            .collect()
    }

    fn serve(&self, mut stream: TcpStream, script: &Script) {
        stream.set_nodelay(true).unwrap();
        for line in BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok) {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            self.received.lock().unwrap().push(line);
            let result = script(&message, &mut stream).or_else(|| self.default_result(&message));
            let id = &message["id"];
            let response = match result {
                _ if id.is_null() || message["method"].is_null() => continue,
                Some(Value::Null) => continue,
                Some(mut result) if self.revision == Some(MODERN) => {
                    result
                        .as_object_mut()
                        .unwrap()
                        .entry("resultType")
                        .or_insert("complete".into());
                    reply(id, result)
                }
                Some(result) => reply(id, result),
                None => {
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no"}})
                }
            };
            say(&mut stream, response);
        }
    }

    fn default_result(&self, message: &Value) -> Option<Value> {
        let params = &message["params"];
        let is_modern = self.revision == Some(MODERN);
        Some(match message["method"].as_str()? {
            "server/discover" if is_modern => json!({
                "supportedVersions": [MODERN],
                "capabilities": {"tools": {"listChanged": true}, "prompts": {}, "resources": {}},
            }),
            "initialize" if !is_modern => json!({
                "protocolVersion": self.revision.or(params["protocolVersion"].as_str()),
                "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
                "serverInfo": {"name": "mock", "version": "1"},
            }),
            "tools/list" => json!({"tools": *self.tools.lock().unwrap()}),
            "tools/call" => text_result(&params["arguments"]),
            _ => return None,
        })
    }
}
