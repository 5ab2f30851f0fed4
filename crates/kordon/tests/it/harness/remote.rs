//! A scripted legacy server on Streamable HTTP, with one tool, `echo`.

use std::fmt::Display;
use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::Head;
use super::{ALLOW_ALL, LEGACY, reply, text_result, tool};

/// With its body.
type Request = (Head, Vec<u8>);

#[derive(Clone)]
pub(crate) struct Remote {
    pub url: String,
    received: Arc<Mutex<Vec<Request>>>,
}

/// A whole HTTP response. `headers` are lines.
pub(crate) fn respond(status: u16, headers: &[&str], body: impl Display) -> String {
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}")
}

impl Remote {
    /// `script` returns the response, or `None` to leave it to the default behaviour.
    pub(crate) fn new(script: impl Fn(&Head, &Value) -> Option<String> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let remote = Self { url, received: Arc::default() };
        let server = remote.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let Some((head, body)) = read_request(&stream) else { continue };
                let message = parse(&body);
                server.received.lock().unwrap().push((head.clone(), body));
                let response = script(&head, &message).unwrap_or_else(|| server.default(&message));
                let _ = stream.write_all(response.as_bytes());
            }
        });
        remote
    }

    /// Its table in `kordon.toml`, as `s` with all tools allowed.
    pub(crate) fn config(&self, settings: &str) -> String {
        format!("[servers.s]\nurl = '{}'\n{ALLOW_ALL}\n{settings}\n", self.url)
    }

    /// The head of each request that carried this method.
    pub(crate) fn saw(&self, method: &str) -> Vec<Head> {
        let requests = self.requests().into_iter();
        requests.filter(|(_, body)| parse(body)["method"] == method).map(|(head, _)| head).collect()
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.received.lock().unwrap().clone()
    }

    /// Sessions are numbered from 1.
    fn default(&self, message: &Value) -> String {
        let result = match message["method"].as_str() {
            Some("initialize") => json!({"protocolVersion": LEGACY, "capabilities": {"tools": {}}}),
            Some("tools/list") => json!({"tools": [tool("echo", &[])]}),
            Some("tools/call") => text_result(&message["params"]["arguments"]),
            Some(_) if message["id"].is_null() => return respond(202, &[], ""),
            _ => return respond(405, &[], ""),
        };
        let session = format!("mcp-session-id: {}", self.saw("initialize").len());
        respond(200, &["content-type: application/json", &session], reply(&message["id"], result))
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head = Head::read(&mut reader);
    head.0.first()?;
    let mut body = vec![0; head.get("content-length").map_or(0, |bytes| bytes.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some((head, body))
}

/// A body that is not JSON becomes a string.
fn parse(body: &[u8]) -> Value {
    let text = || (!body.is_empty()).then(|| String::from_utf8_lossy(body)).into();
    serde_json::from_slice(body).unwrap_or_else(|_| text())
}
