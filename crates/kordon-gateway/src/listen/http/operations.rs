//! Health, readiness and metrics. None of them needs a token.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use kordon_telemetry::Metrics;
use tokio::time::timeout;

use super::Endpoint;
use super::body::{Response, json_text};

/// However often somebody asks, the database is asked no more often than this.
const PING_INTERVAL: Duration = Duration::from_millis(500);
const PING_LIMIT: Duration = Duration::from_millis(900);

impl Endpoint {
    pub(super) async fn report(&self, path: &str) -> Response {
        let core = &self.gateway.core;
        let unready = |why: &str| (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n"));
        let (status, text) = match (path, core.metrics.get()) {
            ("/healthz", _) => (StatusCode::OK, "alive\n".into()),
            ("/readyz", _) if *self.draining.borrow() => unready("draining"),
            ("/readyz", _) if self.has_database().await => (StatusCode::OK, "ready\n".into()),
            ("/readyz", _) => unready("the database does not answer"),
            ("/metrics", Some(metrics)) => {
                metrics.database_up.set(self.has_database().await.into());
                (StatusCode::OK, metrics.text())
            }
            _ => (StatusCode::NOT_FOUND, "The pages are /healthz, /readyz and /metrics\n".into()),
        };
        let mut response = json_text(status, text.into());
        response
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static(Metrics::CONTENT_TYPE));
        response
    }

    async fn has_database(&self) -> bool {
        let ping = self.database.get(PING_INTERVAL, |_| self.gateway.store().ping());
        matches!(timeout(PING_LIMIT, ping).await, Ok(Ok(())))
    }
}
