//! Accepts connections, and lets them finish when it is time to stop.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::body::Response;
use super::{Endpoint, READ_LIMIT};
use crate::{Gateway, Task};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// Kubernetes kills after 30 s.
const DEFAULT_DRAIN: Duration = Duration::from_secs(25);

/// Where `kordon serve` listens.
#[derive(Debug)]
pub struct Listeners {
    pub callers: TcpListener,
    pub tls: Option<Tls>,
    /// For health and metrics alone.
    pub operators: Option<TcpListener>,
    /// The pages under `/console`.
    pub console: axum::Router,
}

#[derive(Debug, Clone)]
pub struct Tls(Arc<rustls::ServerConfig>);

#[derive(Debug, Clone, Copy)]
enum Port {
    Callers,
    Operators,
}

impl Tls {
    pub fn from_pem(certificates: &[u8], key: &[u8]) -> Result<Self, String> {
        let chain = CertificateDer::pem_slice_iter(certificates).collect::<Result<Vec<_>, _>>();
        let chain = chain
            .ok()
            .filter(|chain| !chain.is_empty())
            .ok_or("the certificate is not in PEM form")?;
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| "the key is not an unencrypted key in PEM form")?;
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key));
        config.map(|config| Self(config.into())).map_err(|error| error.to_string())
    }
}

/// Serves until `stop` completes, and then until the requests under way are answered.
// Boxed, since an async function is compiled again in each crate that awaits it.
pub fn serve_http(
    gateway: Arc<Gateway>,
    listeners: Listeners,
    stop: BoxFuture<'_, ()>,
) -> BoxFuture<'_, ()> {
    Box::pin(serve_until(gateway, listeners, stop))
}

async fn serve_until(gateway: Arc<Gateway>, listeners: Listeners, stop: BoxFuture<'_, ()>) {
    let Listeners { callers, tls, operators, console } = listeners;
    if let Ok(address) = callers.local_addr() {
        let scheme = if tls.is_some() { "https" } else { "http" };
        gateway.core.address.get_or_init(|| format!("{scheme}://{address}"));
    }
    let endpoint = Arc::new(Endpoint::new(gateway.clone(), console));
    let _errands = Task::spawn(gateway.clone().keep_taking_errands());
    let _operators = operators.map(|listener| {
        let endpoint = endpoint.clone();
        Task::spawn(async move {
            endpoint.accept(&listener, Port::Operators, None, &mut JoinSet::new()).await
        })
    });
    let mut connections = JoinSet::new();
    tokio::select! {
        () = endpoint.accept(&callers, Port::Callers, tls, &mut connections) => {}
        () = stop => {}
    }
    // A balancer can safely send a request elsewhere when its connection is refused.
    drop(callers);
    endpoint.draining.send_replace(true);
    let limit = gateway.core.settings().config.serve.drain.map_or(DEFAULT_DRAIN, |period| period.0);
    let _ = timeout(limit, async { while connections.join_next().await.is_some() {} }).await;
    connections.shutdown().await;
    endpoint.sessions.clear();
}

impl Endpoint {
    pub(super) async fn until_draining(&self) {
        let _ = self.draining.subscribe().wait_for(|is_draining| *is_draining).await;
    }

    async fn accept(
        self: &Arc<Self>,
        listener: &TcpListener,
        port: Port,
        tls: Option<Tls>,
        connections: &mut JoinSet<()>,
    ) {
        let mut sweeps = tokio::time::interval(Duration::from_secs(60));
        loop {
            tokio::select! {
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(self.clone().greet(stream, port, tls.clone()))),
                    Err(error) => {
                        tracing::warn!("cannot accept a connection: {error}");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                },
                Some(_) = connections.join_next() => {}
                _ = sweeps.tick() => self.sessions.expire(),
            }
        }
    }

    async fn greet(self: Arc<Self>, stream: TcpStream, port: Port, tls: Option<Tls>) {
        let _ = stream.set_nodelay(true);
        let Some(Tls(config)) = tls else { return self.serve(stream, port).await };
        if let Ok(Ok(stream)) =
            Box::pin(timeout(HANDSHAKE_LIMIT, TlsAcceptor::from(config).accept(stream))).await
        {
            Box::pin(self.serve(stream, port)).await;
        }
    }

    async fn serve(self: &Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin, port: Port) {
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.answer(port, request).await) });
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(READ_LIMIT).auto_date_header(false);
        let mut connection = std::pin::pin!(server.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            biased;
            _ = &mut connection => return,
            () = self.until_draining(), if matches!(port, Port::Callers) => {}
        }
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }

    async fn answer(self: &Arc<Self>, port: Port, request: Request<Incoming>) -> Response {
        match (port, request.uri().path()) {
            (_, "/healthz" | "/readyz") | (Port::Operators, _) => {
                Box::pin(self.report(request.uri().path())).await
            }
            (Port::Callers, _) => {
                let response = self.respond(request).await;
                self.gateway
                    .core
                    .metrics
                    .get()
                    .inspect(|metrics| metrics.responded(response.status()));
                response
            }
        }
    }
}
