//! Streamable HTTP, for clients of either era.

mod access;
mod body;
mod connect;
mod oauth;
mod operations;
mod server;
mod sessions;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use http::header::{ALLOW, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use http_body_util::{BodyExt, Either};
use hyper::body::Incoming;
use kordon_policy::Principal;
use kordon_wire::framing::Frame;
use kordon_wire::{MAX_MESSAGE_BYTES, Message, Method, Revision, RpcError, header, meta};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use tokio::sync::watch;
use tower_service::Service;

use self::access::Access;
use self::body::{Response, Stream, empty, json, refusal};
pub(crate) use self::connect::page;
pub use self::server::{Listeners, Tls, serve_http};
use self::sessions::Sessions;
use crate::Gateway;
use crate::lease::Leased;
use crate::session::{Outbox, is_modern_request};

/// How long a connection may sit idle, or take to send a request.
const READ_LIMIT: Duration = Duration::from_secs(300);
/// How often the token of an open stream is checked again.
const STREAM_RECHECK: Duration = Duration::from_secs(1);

struct Endpoint {
    gateway: Arc<Gateway>,
    access: Access,
    sessions: Sessions,
    console: axum::Router,
    draining: watch::Sender<bool>,
    /// Holds while the database answers.
    database: Leased<()>,
}

/// Who is calling, and which server the path names.
struct Door {
    principal: Arc<Principal>,
    server: Option<String>,
}

impl Endpoint {
    fn new(gateway: Arc<Gateway>, console: axum::Router) -> Self {
        let (access, (sessions, draining, database)) =
            (Access::new(gateway.core.clone()), Default::default());
        Self { gateway, access, sessions, console, draining, database }
    }

    async fn respond(self: &Arc<Self>, request: Request<Incoming>) -> Response {
        if request.uri().path().split('/').nth(1) == Some("console") {
            return Box::pin(self.page(request)).await;
        }
        // These streams have no end that would be worth waiting for.
        let is_endless = request.method() == http::Method::GET
            || request
                .headers()
                .get(header::METHOD)
                .is_some_and(|method| method == Method::Listen.name());
        let origin = match self.access.check_origin(request.headers()) {
            Ok(origin) => origin,
            Err(cause) => return refusal(StatusCode::FORBIDDEN, cause),
        };
        let (token, uri) = (request.headers().get(AUTHORIZATION).cloned(), request.uri().clone());
        let mut response = self.route(request).await.unwrap_or_else(|refusal| *refusal);
        if let (Either::Right(_), Some(token)) = (response.body(), token) {
            let endpoint = self.clone();
            response = body::until(response, async move {
                tokio::select! {
                    () = endpoint.revocation(token, uri.path(), is_endless) => {}
                    () = endpoint.until_draining(), if is_endless => {}
                }
            });
        }
        if let Some(origin) = origin {
            access::allow_page(origin, response.headers_mut());
        }
        response
    }

    async fn page(self: &Arc<Self>, request: Request<Incoming>) -> Response {
        let (Ok(page), endpoint) = (self.console.clone().call(request).await, self.clone());
        let is_live =
            page.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream");
        let page = page.map(Either::Right);
        if is_live {
            body::until(page, async move { endpoint.until_draining().await })
        } else {
            page
        }
    }

    /// Completes when the token no longer lets its holder in. A provider's tokens are short-lived,
    /// so a call outlasts one.
    async fn revocation(&self, token: HeaderValue, path: &str, is_endless: bool) {
        let (headers, server) =
            (HeaderMap::from_iter([(AUTHORIZATION, token)]), server_in(path).flatten());
        if !is_endless && access::bearer(&headers).is_some_and(access::is_jwt) {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep(STREAM_RECHECK).await;
            let refusal = self.access.authenticate(&headers, server.as_deref()).await.err();
            if refusal.is_some_and(|refusal| refusal.status().is_client_error()) {
                return;
            }
        }
    }

    async fn route(&self, request: Request<Incoming>) -> Result<Response, Box<Response>> {
        let (head, body) = request.into_parts();
        if (&head.method, head.uri.path()) == (&http::Method::POST, "/tasks") {
            let token = self.access.authenticate(&head.headers, None).await?;
            let order = read_body(&head.headers, body).await?;
            return Box::pin(tasks::issue(&self.gateway, &token, order.text())).await;
        }
        if head.method == http::Method::OPTIONS {
            return Ok(access::preflight(&head.headers));
        }
        let Some(server) = server_in(head.uri.path()) else {
            let page = match head.uri.path().strip_prefix(oauth::METADATA) {
                Some(path) => {
                    oauth::metadata(&self.gateway.core, server_in(path).flatten().as_deref())
                }
                None => Box::pin(self.connect(&head, body)).await,
            };
            return page
                .ok_or_else(|| refusal(StatusCode::NOT_FOUND, "The endpoint is /mcp").into());
        };
        let token = self.access.authenticate(&head.headers, server.as_deref()).await?;
        let door = Door { principal: token.holder.clone(), server };
        let has_session = head.headers.contains_key(header::SESSION_ID);
        match head.method {
            http::Method::POST => self.post(door, head.headers, body).await,
            http::Method::GET if has_session => {
                Ok(self.sessions.find(&door, &head.headers)?.stream())
            }
            http::Method::DELETE if has_session => {
                self.sessions.end(&door, &head.headers)?;
                // The session's requests let go of its servers as they end.
                tokio::task::yield_now().await;
                self.gateway.sweep();
                Ok(empty(StatusCode::OK))
            }
            _ => {
                let mut response = refusal(StatusCode::METHOD_NOT_ALLOWED, "Send messages by POST");
                response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
                Err(response.into())
            }
        }
    }

    async fn post(
        &self,
        door: Door,
        headers: HeaderMap,
        body: Incoming,
    ) -> Result<Response, Box<Response>> {
        let frame = read_body(&headers, body).await?;
        let status = if frame.is_too_large() {
            StatusCode::PAYLOAD_TOO_LARGE
        } else {
            StatusCode::BAD_REQUEST
        };
        let message = frame.parse().map_err(|malformed| {
            if let (true, Some(id), Ok(held)) =
                (malformed.is_response, &malformed.id, self.sessions.find(&door, &headers))
            {
                held.session.settle_question(id, Err(malformed.error.clone()));
            }
            json(status, &malformed.into_response())
        })?;
        let version =
            headers.get(header::PROTOCOL_VERSION).and_then(|version| version.to_str().ok());
        let revision = version.map(str::parse::<Revision>);
        let says_modern = matches!(revision, Some(Ok(revision)) if revision.is_modern());
        match message {
            Message::Request(request)
                if request.method == Method::Initialize && !is_modern_request(&request.params) =>
            {
                self.sessions.open(self.session(&door)?, request).await
            }
            Message::Request(request) if says_modern || is_modern_request(&request.params) => {
                self.post_modern(&door, headers, request).await
            }
            _ if says_modern => Ok(empty(StatusCode::ACCEPTED)),
            _ if matches!(revision, Some(Err(_))) => {
                Err(refusal(StatusCode::BAD_REQUEST, "The MCP-Protocol-Version is not supported")
                    .into())
            }
            message => Ok(self.sessions.find(&door, &headers)?.post(message).await),
        }
    }

    /// The response drives the request, so a client that hangs up cancels it.
    async fn post_modern(
        &self,
        door: &Door,
        headers: HeaderMap,
        request: kordon_wire::Request,
    ) -> Result<Response, Box<Response>> {
        let id = request.id.clone();
        if let Err(error) = check_mirrored(&headers, &request) {
            return Err(json(StatusCode::BAD_REQUEST, &Message::response(id, Err(error))).into());
        }
        let session = self.session(door)?;
        let (outbox, inbox) = Outbox::new();
        let work = async move {
            let reply = session.answer(request, outbox.clone(), Some(headers)).await;
            outbox.send(Message::response(id, reply));
        };
        Ok(Stream::driving(Box::pin(work), inbox).into_response(modern_status).await)
    }

    fn session(&self, door: &Door) -> Result<Arc<crate::Session>, Box<Response>> {
        let session = self.gateway.session(door.principal.clone(), door.server.as_deref());
        session.map_err(|error| refusal(StatusCode::NOT_FOUND, &error.to_string()).into())
    }
}

async fn read_body(headers: &HeaderMap, mut body: Incoming) -> Result<Frame, Box<Response>> {
    let is_json =
        |kind: &HeaderValue| kind.as_bytes().to_ascii_lowercase().starts_with(b"application/json");
    if !headers.get(CONTENT_TYPE).is_some_and(is_json) {
        return Err(refusal(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "The body must be application/json",
        )
        .into());
    }
    let (mut frame, mut bytes) = (Frame::default(), 0);
    // Reading somewhat past the limit lets the client finish sending, and so hear the refusal.
    let read = async {
        while bytes <= 4 * MAX_MESSAGE_BYTES
            && let Some(part) = body.frame().await
        {
            let data = part.ok()?.into_data().unwrap_or_default();
            bytes += data.len();
            frame.push(data);
        }
        Some(())
    };
    match tokio::time::timeout(READ_LIMIT, read).await {
        Ok(Some(())) => Ok(frame),
        _ => Err(refusal(StatusCode::BAD_REQUEST, "The body did not arrive whole").into()),
    }
}

fn check_mirrored(headers: &HeaderMap, request: &kordon_wire::Request) -> Result<(), RpcError> {
    let version = request.params.get(meta::KEY).and_then(|meta| meta.get(meta::PROTOCOL_VERSION));
    if let Some(version) = version.as_ref().and_then(|version| version.as_str()) {
        header::check(headers, &header::PROTOCOL_VERSION, &version)?;
    }
    header::check(headers, &header::METHOD, request.method.name())?;
    match request.method.subject_key().and_then(|key| request.params.str(key)) {
        Some(subject) => header::check(headers, &header::NAME, &subject),
        None => Ok(()),
    }
}

fn modern_status(error: &RpcError) -> StatusCode {
    match error.code() {
        RpcError::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        RpcError::HEADER_MISMATCH
        | RpcError::MISSING_CAPABILITY
        | RpcError::UNSUPPORTED_VERSION => StatusCode::BAD_REQUEST,
        RpcError::INVALID_PARAMS if error.message().contains(meta::KEY) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// `None` unless the path is that of all servers or of one.
fn server_in(path: &str) -> Option<Option<String>> {
    match path.trim_end_matches('/').strip_prefix("/mcp")? {
        "" => Some(None),
        rest => Some(Some(decode_segment(rest.strip_prefix('/')?))),
    }
}

fn encode_segment(name: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(name, RESERVED).to_string()
}

fn decode_segment(segment: &str) -> String {
    percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into()
}
