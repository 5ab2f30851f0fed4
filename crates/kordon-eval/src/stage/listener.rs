//! The stand-ins' address: Streamable HTTP on loopback, with no sessions or streams.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kordon_wire::{MAX_MESSAGE_BYTES, Message};
use url::Url;

use super::{Addresses, Cast, Entrance, StandIns, Tasks, below, bind};
use crate::Result;

#[derive(Debug)]
pub(crate) struct Listener {
    url: Url,
    pub addresses: Addresses,
    _serving: Tasks,
}

/// Each path, and the one server that is there, if it is not all of them.
type Routes = Vec<(String, Option<String>)>;

impl Listener {
    pub(crate) async fn open(stand_ins: Arc<StandIns>) -> Result<Self> {
        let (listener, origin) = bind().await?;
        // A saved incident holds private text, which other users of this machine must not find.
        let url = below(&below(&origin, &hex::encode(kordon_store::random::<16>())), "mcp");
        let addresses: Addresses =
            stand_ins.servers().map(|name| (name.clone(), below(&url, name))).collect();
        let single = addresses.iter().map(|(name, url)| (url.path().into(), Some(name.clone())));
        let routes: Arc<Routes> = Arc::new(single.chain([(url.path().into(), None)]).collect());

        let mut serving = Tasks::new();
        serving.spawn(async move {
            let mut connections = Tasks::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (stand_ins, routes) = (stand_ins.clone(), routes.clone());
                let _ = stream.set_nodelay(true);
                connections.spawn(async move {
                    let service = service_fn(|request| async {
                        Ok::<_, Infallible>(respond(&stand_ins, &routes, request).await)
                    });
                    let _ =
                        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
                });
            }
        });
        Ok(Self { url, addresses, _serving: serving })
    }

    /// The way in with no gateway.
    pub(crate) fn entrance(&self) -> Entrance {
        Entrance { url: self.url.clone(), token: "none".into(), tasks: None, cast: Cast::default() }
    }
}

async fn respond(
    stand_ins: &StandIns,
    routes: &Routes,
    request: Request<Incoming>,
) -> Response<Full<Bytes>> {
    let empty = |status| {
        let mut response = Response::default();
        *response.status_mut() = status;
        response
    };
    let path = request.uri().path().trim_end_matches('/');
    let Some((_, server)) = routes.iter().find(|(known, _)| known == path) else {
        return empty(StatusCode::NOT_FOUND);
    };
    if request.method() != http::Method::POST {
        return empty(StatusCode::METHOD_NOT_ALLOWED);
    }
    let body = Limited::new(request.into_body(), MAX_MESSAGE_BYTES).collect().await;
    match body.ok().and_then(|body| Message::parse(body.to_bytes()).ok()) {
        Some(Message::Request(request)) => {
            let reply = stand_ins.answer(server.as_deref(), &request.method, &request.params);
            let body = Message::response(request.id, reply).encode("", "");
            let mut response = Response::new(Full::from(body));
            response
                .headers_mut()
                .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            response
        }
        Some(_) => empty(StatusCode::ACCEPTED),
        None => empty(StatusCode::BAD_REQUEST),
    }
}
