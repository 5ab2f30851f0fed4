//! Keep-alive HTTP/1.1 connections to one origin.

use std::error::Error;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST, LOCATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use kordon_web::is_loopback;
use parking_lot::Mutex;
use tower_service::Service;
use url::{Position, Url};

use crate::{Failure, Remote};

/// Node and uvicorn close an idle connection after 5 s. A request that crosses with the close may
/// have run, and could not be sent again, so ours expire first.
const IDLE_LIMIT: Duration = Duration::from_secs(4);
const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 3;

type BoxError = Box<dyn Error + Send + Sync>;
type Sender = SendRequest<Full<Bytes>>;

#[derive(Debug)]
pub(super) struct Client {
    remote: Remote,
    target: Uri,
    idle: Mutex<Vec<(Sender, Instant)>>,
}

pub(super) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Incoming,
    lease: Option<(Sender, Arc<Client>)>,
}

impl Client {
    pub(super) fn new(remote: &Remote) -> Result<Arc<Self>, Failure> {
        let mut remote = remote.clone();
        let host = &remote.url[Position::BeforeHost..Position::AfterPort];
        remote.headers.insert(HOST, host.parse().map_err(not_sent)?);
        let agent = HeaderValue::from_static(concat!("kordon/", env!("CARGO_PKG_VERSION")));
        remote.headers.entry(USER_AGENT).or_insert(agent);
        Ok(Arc::new(Self { target: target_of(&remote.url)?, remote, idle: Mutex::default() }))
    }

    /// The path and query of `reference`, which must stay on this origin: the configured
    /// credentials go with every request.
    pub(super) fn resolve(&self, reference: &str) -> Result<Uri, Failure> {
        let url = self.remote.url.join(reference).map_err(not_sent)?;
        if url.origin() != self.remote.url.origin() {
            let other = url.origin().ascii_serialization();
            return Err(Failure::NotSent(format!("it points to {other}; configure that address")));
        }
        target_of(&url)
    }

    /// Sends a request to `target`, or else to the configured URL.
    pub(super) async fn send(
        self: &Arc<Self>,
        method: Method,
        target: Option<&Uri>,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, Failure> {
        for (name, value) in &self.remote.headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        let target = target.unwrap_or(&self.target);
        let Some(credentials) = &self.remote.credentials else {
            return self.follow(&method, target, &headers, &body).await;
        };
        let (mut token, mut may_retry) = (credentials.authorization().await?, true);
        loop {
            token.iter().for_each(|token| _ = headers.insert(AUTHORIZATION, token.clone()));
            let response = self.follow(&method, target, &headers, &body).await?;
            let Response { status, headers: challenge, .. } = &response;
            if !matches!(*status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
                return Ok(response);
            }
            match credentials.refused(*status, challenge, token.as_ref(), may_retry).await? {
                Some(next) if may_retry => (token, may_retry) = (Some(next), false),
                _ => return Ok(response),
            }
        }
    }

    async fn follow(
        self: &Arc<Self>,
        method: &Method,
        target: &Uri,
        headers: &HeaderMap,
        body: &Bytes,
    ) -> Result<Response, Failure> {
        let mut target = target.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = Request::new(Full::new(body.clone()));
            *request.method_mut() = method.clone();
            *request.uri_mut() = target;
            *request.headers_mut() = headers.clone();
            let response = self.round_trip(request).await?;
            // Only these two promise that the request was not acted on, and keep its method.
            match (response.status.as_u16(), response.headers.get(LOCATION)) {
                (307 | 308, Some(location)) => {
                    target = self.resolve(location.to_str().map_err(not_sent)?)?;
                }
                _ => return Ok(response),
            }
        }
        Err(Failure::NotSent("it redirects in a circle".into()))
    }

    async fn round_trip(
        self: &Arc<Self>,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response, Failure> {
        loop {
            let idle = self.take_idle().await;
            let is_reused = idle.is_some();
            let mut sender = match idle {
                Some(sender) => sender,
                None => Box::pin(self.connect()).await?,
            };
            match sender.try_send_request(request).await {
                Ok(response) => {
                    let (head, body) = response.into_parts();
                    let lease = Some((sender, self.clone()));
                    return Ok(Response {
                        status: head.status,
                        headers: head.headers,
                        body,
                        lease,
                    });
                }
                Err(mut error) => match error.take_message() {
                    Some(unsent) if is_reused => request = unsent,
                    Some(_) => return Err(not_sent(error.into_error())),
                    None => return Err(broken(error.into_error())),
                },
            }
        }
    }

    async fn take_idle(&self) -> Option<Sender> {
        loop {
            let (mut sender, since) = self.idle.lock().pop()?;
            if since.elapsed() < IDLE_LIMIT && sender.ready().await.is_ok() {
                return Some(sender);
            }
        }
    }

    async fn connect(&self) -> Result<Sender, Failure> {
        let failure = |cause| Failure::NotSent(format!("cannot reach {:?}: {cause}", self.remote));
        match tokio::time::timeout(CONNECT_LIMIT, dial(&self.remote.url)).await {
            Ok(outcome) => outcome.map_err(|error| failure(root_cause(&*error))),
            Err(_) => Err(failure("timed out".into())),
        }
    }
}

impl Response {
    pub(super) async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        while let Some(frame) = self.body.frame().await {
            if let Ok(data) = frame.map_err(broken)?.into_data() {
                return Ok(Some(data));
            }
        }
        if let Some((sender, client)) = self.lease.take() {
            client.idle.lock().push((sender, Instant::now()));
        }
        Ok(None)
    }

    /// The first chunk after any leading white space; empty if there is none.
    pub(super) async fn first_text(&mut self) -> Result<Bytes, Failure> {
        while let Some(chunk) = self.chunk().await? {
            if let text @ [_, ..] = chunk.trim_ascii_start() {
                return Ok(chunk.slice_ref(text));
            }
        }
        Ok(Bytes::new())
    }

    /// Checks the status of a response whose body does not matter.
    pub(super) async fn accept(mut self) -> Result<(), Failure> {
        let drained = async { while let Ok(Some(_)) = self.chunk().await {} };
        let _ = tokio::time::timeout(Duration::from_secs(1), drained).await;
        if self.status.is_success() { Ok(()) } else { Err(Failure::Status(self.status)) }
    }
}

async fn dial(url: &Url) -> Result<Sender, BoxError> {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

    let origin: Uri = url.origin().ascii_serialization().parse()?;
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(Duration::from_secs(30)));
    tcp.enforce_http(false);
    if url.scheme() == "http" {
        return speak_http(tcp, origin).await;
    }
    let tls = HttpsConnectorBuilder::new()
        .with_provider_and_platform_verifier(rustls::crypto::aws_lc_rs::default_provider())?
        .https_only()
        .enable_http1();
    match PROXIES.intercept(&origin).filter(|_| !is_loopback(url)) {
        None => speak_http(tls.wrap_connector(tcp), origin).await,
        Some(proxy) => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            speak_http(tls.wrap_connector(tunnel), origin).await
        }
    }
}

async fn speak_http<C>(mut connector: C, origin: Uri) -> Result<Sender, BoxError>
where
    C: Service<Uri, Error: Into<BoxError>>,
    C::Response: hyper::rt::Read + hyper::rt::Write + Unpin + Send + 'static,
{
    let stream = connector.call(origin).await.map_err(Into::into)?;
    let (sender, connection) = http1::handshake(stream).await?;
    tokio::spawn(connection);
    Ok(sender)
}

fn target_of(url: &Url) -> Result<Uri, Failure> {
    url[Position::BeforePath..Position::AfterQuery].parse().map_err(not_sent)
}

fn not_sent(error: impl Error) -> Failure {
    Failure::NotSent(error.to_string())
}

fn broken(error: hyper::Error) -> Failure {
    Failure::Broken(format!("the connection broke: {}", root_cause(&error)))
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
