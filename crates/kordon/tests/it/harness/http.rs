//! A scripted client of `kordon serve`. It speaks HTTP/1.0, so a body ends with its connection.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Home, LEGACY, MODERN, PATIENCE};

pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

pub(crate) struct Serving {
    pub process: Child,
    pub address: String,
    /// The address of the metrics, if there are any.
    pub operators: Option<String>,
}

/// Sends the same headers with every request.
#[derive(Clone)]
pub(crate) struct Caller {
    address: String,
    path: String,
    headers: Vec<(String, String)>,
}

pub(crate) struct Response {
    pub status: u16,
    pub head: Head,
    body: BufReader<TcpStream>,
}

/// The first line and the headers of a request or response.
#[derive(Debug, Clone)]
pub(crate) struct Head(pub Vec<String>);

impl Home {
    pub(crate) fn serve(&self) -> Serving {
        let mut command = self.command(&["serve", "--listen", "0"]);
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut start = Vec::new();
        let address = log.find_map(|line| {
            start.push(line);
            address_of(start.last()?, "/mcp")
        });
        std::thread::spawn(move || log.count());
        let operators = start.iter().find_map(|line| address_of(line, "/metrics"));
        Serving { process, address: address.unwrap_or_else(|| panic!("{start:?}")), operators }
    }

    pub(crate) fn token(&self, name: &str) -> String {
        self.run(&["token", "create", name]).stdout.trim().into()
    }
}

fn address_of(line: &str, page: &str) -> Option<String> {
    Some(line.split_once("://")?.1.strip_suffix(page)?.into())
}

impl Serving {
    pub(crate) fn caller(&self, path: &str, token: &str) -> Caller {
        Caller::new(&self.address, path).with("authorization", &format!("Bearer {token}"))
    }

    pub(crate) fn terminate(&self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Caller {
    pub(crate) fn new(address: &str, path: &str) -> Self {
        Self { address: address.into(), path: path.into(), headers: Vec::new() }
            .with("host", address)
            .with("content-type", "application/json")
    }

    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let mut caller = self.clone();
        caller.headers.retain(|(other, _)| other != name);
        caller.headers.push((name.into(), value.into()));
        caller
    }

    /// The same request, sent somewhere else.
    pub(crate) fn to(&self, address: &str) -> Self {
        Self { address: address.into(), ..self.with("host", address) }
    }

    pub(crate) fn at(&self, path: &str) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    pub(crate) fn initialize(&self) -> Response {
        self.request("initialize", json!({"protocolVersion": LEGACY, "capabilities": {}}))
    }

    /// The same caller in a new legacy session.
    pub(crate) fn in_session(&self, capabilities: Value) -> Self {
        let hello = json!({"protocolVersion": LEGACY, "capabilities": capabilities});
        let response = self.request("initialize", hello);
        self.with("mcp-session-id", response.head.get("mcp-session-id").unwrap())
    }

    /// Every request has the id 1.
    pub(crate) fn request(&self, method: &str, params: Value) -> Response {
        self.send("POST", request(method, params))
    }

    /// A request of the modern era, which needs no session.
    pub(crate) fn modern(&self, method: &str, params: Value) -> Response {
        self.try_modern(method, params).unwrap()
    }

    fn try_modern(&self, method: &str, mut params: Value) -> Option<Response> {
        let meta = &mut params["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
        meta.as_object_mut().unwrap().entry(CAPABILITIES).or_insert(json!({}));
        let caller = self.with("mcp-protocol-version", MODERN).with("mcp-method", method);
        match params["name"].as_str().or(params["taskId"].as_str()) {
            Some(name) => caller.with("mcp-name", name),
            None => caller,
        }
        .try_send("POST", request(method, params))
    }

    /// The result of a modern tool call.
    pub(crate) fn call(&self, tool: &str, arguments: Value) -> Value {
        self.modern("tools/call", json!({"name": tool, "arguments": arguments})).result()
    }

    /// The same, where the gateway may be gone or answer with an error.
    pub(crate) fn try_call(&self, tool: &str, arguments: Value) -> Option<Value> {
        let call = json!({"name": tool, "arguments": arguments});
        self.try_modern("tools/call", call)?.try_message()?.get("result").cloned()
    }

    pub(crate) fn send(&self, method: &str, body: impl Display) -> Response {
        self.try_send(method, body).unwrap()
    }

    fn try_send(&self, method: &str, body: impl Display) -> Option<Response> {
        let mut stream = TcpStream::connect(&self.address).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (body, path) = (body.to_string(), &self.path);
        let mut text = format!("{method} {path} HTTP/1.0\r\ncontent-length: {}\r\n", body.len());
        text.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        stream.write_all(format!("{text}\r\n{body}").as_bytes()).ok()?;
        let mut body = BufReader::new(stream);
        let head = Head::read(&mut body);
        Some(Response { status: head.0.first()?.split(' ').nth(1)?.parse().ok()?, head, body })
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

impl Response {
    /// The rest of the body, or `None` if it does not end.
    pub(crate) fn text(self) -> Option<String> {
        // Keep-alive comments come more often than a read times out.
        self.body.get_ref().set_read_timeout(Some(PATIENCE / 3)).unwrap();
        std::io::read_to_string(self.body).ok()
    }

    /// The result of a request that must not end in an error.
    pub(crate) fn result(mut self) -> Value {
        let mut response = self.message();
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    /// The next message of a plain body or an event stream.
    pub(crate) fn message(&mut self) -> Value {
        self.try_message().unwrap()
    }

    fn try_message(&mut self) -> Option<Value> {
        let mut lines = self.body.by_ref().lines().map_while(Result::ok);
        lines.find_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok())
    }
}

impl Head {
    pub(super) fn read(stream: &mut impl BufRead) -> Self {
        Self(stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}
