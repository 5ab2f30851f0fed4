//! One connection that makes one checked request at a time.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{ChildStdin, ChildStdout};

use crate::messages::{Probe, REVISION, list_request, tool_in};

const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

/// The server's name in a gateway's configuration.
pub(crate) const SERVER: &str = "bench";

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub(crate) address: SocketAddr,
    pub(crate) path: String,
    /// `Authorization` headers, which requests take in turn.
    pub(crate) bearers: Arc<[String]>,
}

#[derive(Debug)]
pub(crate) enum Client {
    Http { sender: SendRequest<Full<Bytes>>, host: String, endpoint: Endpoint },
    Stdio { input: ChildStdin, output: BufReader<ChildStdout> },
}

impl Client {
    pub(crate) async fn http(endpoint: &Endpoint) -> Result<Self> {
        let stream = TcpStream::connect(endpoint.address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self::Http { sender, host: endpoint.address.to_string(), endpoint: endpoint.clone() })
    }

    pub(crate) fn stdio(input: ChildStdin, output: ChildStdout) -> Self {
        Self::Stdio { input, output: BufReader::with_capacity(128 * 1024, output) }
    }

    /// The name under which the target lists the server's tool.
    pub(crate) async fn find_tool(&mut self) -> Result<String> {
        let exchange = self.exchange(0, None, list_request());
        tool_in(&tokio::time::timeout(REPLY_TIMEOUT, exchange).await.context("no reply")??)
    }

    /// Gives the time until the reply had arrived, which leaves out checking it.
    pub(crate) async fn ask(&mut self, probe: &Probe, id: u64) -> Result<Duration> {
        let request = probe.request(id);
        let start = Instant::now();
        let exchange = self.exchange(id, Some(&probe.tool), request);
        let reply = tokio::time::timeout(REPLY_TIMEOUT, exchange).await.context("no reply")??;
        let latency = start.elapsed();
        probe.check(id, &reply)?;
        Ok(latency)
    }

    /// Without a tool, the request is for the list of them.
    async fn exchange(&mut self, id: u64, tool: Option<&str>, body: String) -> Result<Bytes> {
        match self {
            Self::Http { sender, host, endpoint: Endpoint { path, bearers, .. } } => {
                let bearer = bearers.get(id as usize % bearers.len()).context("no token")?;
                let mut request = hyper::Request::post(path.as_str())
                    .header(HOST, host.as_str())
                    .header(AUTHORIZATION, bearer.as_str())
                    .header(CONTENT_TYPE, "application/json")
                    .header(ACCEPT, "application/json, text/event-stream")
                    .header("mcp-protocol-version", REVISION)
                    .header("mcp-method", tool.map_or("tools/list", |_| "tools/call"));
                if let Some(tool) = tool {
                    request = request.header("mcp-name", tool);
                }
                sender.ready().await?;
                let (head, body) =
                    sender.send_request(request.body(body.into())?).await?.into_parts();
                let body = body.collect().await?.to_bytes();
                ensure!(
                    head.status == 200,
                    "HTTP {}: {}",
                    head.status,
                    String::from_utf8_lossy(&body)
                );
                let streamed =
                    head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream");
                if streamed { last_event(&body) } else { Ok(body) }
            }
            Self::Stdio { input, output } => {
                input.write_all(body.as_bytes()).await?;
                let mut line = Vec::new();
                ensure!(output.read_until(b'\n', &mut line).await? > 0, "the process ended");
                Ok(line.into())
            }
        }
    }
}

/// A server may answer any request with a stream, whose last event is the reply.
fn last_event(body: &Bytes) -> Result<Bytes> {
    let data = body.rsplit(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"data:"));
    Ok(body.slice_ref(data.context("an event stream without a reply")?))
}
