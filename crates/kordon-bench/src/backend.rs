//! The least that a server can be, so that the hop in front of it is what gets measured.

use std::collections::HashMap;
use std::io::{BufRead, Write};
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
use tokio::net::TcpListener;

use crate::messages::{REVISION, TOOL};
use crate::text::Text;

pub(crate) async fn serve_http() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    writeln!(std::io::stderr(), "listening on http://{}/mcp", listener.local_addr()?)?;
    let backend = Arc::new(Backend::default());
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let backend = backend.clone();
        let service = service_fn(move |request| respond(backend.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

pub(crate) fn serve_stdio() -> Result<()> {
    let backend = Backend::default();
    let mut stdout = std::io::stdout().lock();
    for line in std::io::stdin().lock().lines() {
        if let Some(reply) = backend.answer(line?.as_bytes())? {
            stdout.write_all(reply.as_bytes())?;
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

#[derive(Default)]
struct Backend {
    /// Already encoded.
    results: Mutex<HashMap<Arguments, String>>,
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
}

fn call_result(Arguments { style, size }: Arguments) -> Value {
    json!({"resultType": "complete", "content": [{"type": "text", "text": style.of_size(size)}]})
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
                "properties": {"topic": {"type": "string"}, "style": {"type": "string"}, "size": {"type": "integer"}},
                "required": ["topic", "style", "size"],
            },
        }],
    })
}
