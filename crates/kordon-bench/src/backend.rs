//! The least that a server can be, so that the hop in front of it is what gets measured.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::messages::{REVISION, TOOL, marked};
use crate::options;
use crate::text::Text;

/// `witness` gets the mark of each call, before the reply is sent.
pub(crate) async fn serve(transport: options::Backend, witness: Option<File>) -> Result<()> {
    let backend = Backend { results: Mutex::default(), witness };
    match transport {
        options::Backend::Http => serve_http(backend.into()).await,
        options::Backend::Stdio => serve_stdio(&backend),
    }
}

async fn serve_http(backend: Arc<Backend>) -> Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(4096)?;
    writeln!(std::io::stderr(), "listening on http://{}/mcp", listener.local_addr()?)?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let backend = backend.clone();
        let service = service_fn(move |request| respond(backend.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// Requests that arrive together are answered last first, which a relay must sort out.
fn serve_stdio(backend: &Backend) -> Result<()> {
    let (mut stdin, mut stdout) = (BufReader::new(std::io::stdin()), std::io::stdout().lock());
    let (mut line, mut replies) = (Vec::new(), Vec::new());
    while stdin.read_until(b'\n', &mut line)? > 0 {
        replies.extend(backend.answer(&line)?);
        line.clear();
        if !stdin.buffer().contains(&b'\n') {
            replies.drain(..).rev().try_for_each(|reply| stdout.write_all(reply.as_bytes()))?;
        }
    }
    Ok(())
}

async fn respond(
    backend: Arc<Backend>,
    request: hyper::Request<Incoming>,
) -> Result<hyper::Response<Full<Bytes>>> {
    let response = hyper::Response::builder();
    if request.method() != hyper::Method::POST {
        return Ok(response.status(405).body(Full::default())?);
    }
    let body = request.into_body().collect().await?.to_bytes();
    Ok(match backend.answer(&body)? {
        Some(reply) => response.header(CONTENT_TYPE, "application/json").body(reply.into())?,
        None => response.status(202).body(Full::default())?,
    })
}

struct Backend {
    /// Already encoded.
    results: Mutex<HashMap<Arguments, String>>,
    witness: Option<File>,
}

impl Backend {
    /// Gives one line, or nothing for a notification.
    fn answer(&self, request: &[u8]) -> Result<Option<String>> {
        let Request { id: Some(id), method, params } = serde_json::from_slice(request)? else {
            return Ok(None);
        };
        let reply =
            |key, value: &str| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"{key}\":{value}}}\n");
        Ok(Some(match (method, params.and_then(|params| params.arguments)) {
            ("tools/call", Some(arguments @ Arguments { mark: Some(mark), .. })) => {
                if let Some(mut witness) = self.witness.as_ref() {
                    witness.write_all(format!("{mark}\n").as_bytes())?;
                }
                reply("result", &call_result(arguments).to_string())
            }
            ("tools/call", Some(arguments)) => {
                let mut results = self.results.lock().unwrap_or_else(PoisonError::into_inner);
                reply(
                    "result",
                    results.entry(arguments).or_insert_with(|| call_result(arguments).to_string()),
                )
            }
            ("tools/list", _) => reply("result", &tool_list().to_string()),
            ("server/discover", _) => reply("result", &discovery().to_string()),
            ("initialize", _) => reply("result", &greeting().to_string()),
            ("ping", _) => reply("result", "{}"),
            _ => reply("error", r#"{"code":-32601,"message":"Method not found"}"#),
        }))
    }
}

#[derive(Deserialize)]
struct Request<'a> {
    id: Option<&'a RawValue>,
    method: &'a str,
    params: Option<Params>,
}

#[derive(Deserialize)]
struct Params {
    arguments: Option<Arguments>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
struct Arguments {
    style: Text,
    size: usize,
    mark: Option<u64>,
}

fn call_result(Arguments { style, size, mark }: Arguments) -> Value {
    let content = json!([{"type": "text", "text": marked(style.of_size(size), mark)}]);
    json!({"resultType": "complete", "content": content})
}

/// For gateways that speak only the legacy protocol to their servers.
fn greeting() -> Value {
    json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "kordon-bench", "version": "1"},
    })
}

fn discovery() -> Value {
    json!({
        "resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "public",
        "supportedVersions": [REVISION],
        "capabilities": {"tools": {}},
        "_meta": {"io.modelcontextprotocol/serverInfo": {"name": "kordon-bench", "version": "1"}},
    })
}

fn tool_list() -> Value {
    json!({
        "resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "public",
        "tools": [{
            "name": TOOL,
            "description": "Gets the manual's text on a topic",
            "annotations": {"readOnlyHint": true, "openWorldHint": false},
            "inputSchema": {
                "type": "object",
                "properties": {
                    "topic": {"type": "string"}, "style": {"type": "string"},
                    "size": {"type": "integer"}, "mark": {"type": "integer"},
                },
                "required": ["topic", "style", "size"],
            },
        }],
    })
}
