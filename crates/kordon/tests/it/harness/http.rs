//! A scripted client of `kordon serve`. It speaks HTTP/1.0, so a body ends with its connection.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{Home, LEGACY, PATIENCE};

pub(crate) struct Serving {
    process: Child,
    address: String,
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
        let address = log.find_map(|line| {
            Some(line.strip_prefix("listening on http://")?.strip_suffix("/mcp")?.to_owned())
        });
        std::thread::spawn(move || log.count());
        Serving { process, address: address.unwrap() }
    }

    pub(crate) fn token(&self, name: &str) -> String {
        self.run(&["token", "create", name]).stdout.trim().into()
    }
}

impl Serving {
    pub(crate) fn caller(&self, path: &str, token: &str) -> Caller {
        Caller { address: self.address.clone(), path: path.into(), headers: Vec::new() }
            .with("host", &self.address)
            .with("content-type", "application/json")
            .with("authorization", &format!("Bearer {token}"))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Caller {
    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let mut caller = self.clone();
        caller.headers.retain(|(other, _)| other != name);
        caller.headers.push((name.into(), value.into()));
        caller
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
        self.send("POST", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    pub(crate) fn send(&self, method: &str, body: impl Display) -> Response {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (body, path) = (body.to_string(), &self.path);
        let mut text = format!("{method} {path} HTTP/1.0\r\ncontent-length: {}\r\n", body.len());
        text.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        stream.write_all(format!("{text}\r\n{body}").as_bytes()).unwrap();
        let mut body = BufReader::new(stream);
        let head = Head::read(&mut body);
        Response { status: head.0[0].split(' ').nth(1).unwrap().parse().unwrap(), head, body }
    }
}

impl Response {
    /// The rest of the body, or `None` if it does not end.
    pub(crate) fn text(self) -> Option<String> {
        // Keep-alive comments come more often than a read times out.
        self.body.get_ref().set_read_timeout(Some(PATIENCE / 3)).unwrap();
        std::io::read_to_string(self.body).ok()
    }

    /// The next message of a plain body or an event stream.
    pub(crate) fn message(&mut self) -> Value {
        let mut lines = self.body.by_ref().lines().map(Result::unwrap);
        lines.find_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok()).unwrap()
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
