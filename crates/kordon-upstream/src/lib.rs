//! Connections to MCP servers of any revision, over stdio, Streamable HTTP or HTTP+SSE.

mod connection;
mod exchange;
mod handshake;
mod http;
pub mod pipe;
mod process;
mod switchboard;

use std::sync::Arc;

use ::http::{HeaderMap, HeaderValue, StatusCode};
use futures_util::future::BoxFuture;
use kordon_sandbox::Plan;
use url::Url;

pub use connection::{Connection, Outgoing};
pub use exchange::{Event, Exchange, Question};
pub use handshake::{Greeting, Profile};
pub use switchboard::{Asker, Unsolicited};

/// Where a server is.
#[derive(Debug, Clone)]
pub enum Endpoint {
    Process(Plan),
    /// Streamable HTTP, or HTTP+SSE if the server turns that down.
    Http(Remote),
    Sse(Remote),
}

#[derive(Clone)]
pub struct Remote {
    pub url: Url,
    pub headers: HeaderMap,
    pub credentials: Option<Arc<dyn Credentials>>,
}

/// The source of an `Authorization` header that may change.
pub trait Credentials: Send + Sync {
    fn authorization(&self) -> BoxFuture<'_, Result<Option<HeaderValue>, Failure>>;

    /// Hears of a 401 or a 403, and gives the header with which to try again if it `may_retry`.
    /// `None` lets the response stand.
    fn refused<'a>(
        &'a self,
        status: StatusCode,
        headers: &HeaderMap,
        sent: Option<&'a HeaderValue>,
        may_retry: bool,
    ) -> BoxFuture<'a, Result<Option<HeaderValue>, Failure>>;
}

/// The path, query and headers may hold credentials.
impl std::fmt::Debug for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}

/// Why a request has no reply. Only one that is known not to have run may be sent again.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    NotSent(String),
    #[error("it has ended the session")]
    SessionExpired,
    /// With the way forward.
    #[error("{0}")]
    Unauthorized(String),
    #[error("it answered HTTP {0}")]
    Status(StatusCode),
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    pub fn may_have_run(&self) -> bool {
        match self {
            Self::NotSent(_) | Self::SessionExpired | Self::Unauthorized(_) => false,
            Self::Status(status) => !status.is_client_error(),
            Self::Broken(_) => true,
        }
    }
}
