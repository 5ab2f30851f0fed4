//! Prometheus metrics. Every label takes its values from the configuration or from a fixed list.

use std::time::Duration;

use kordon_wire::Method;
use prometheus_client::encoding::prometheus_text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Debug)]
pub struct Metrics {
    registry: Registry,
    decisions: Family<Labels<3>, Counter>,
    durations: Family<Labels<2>, Histogram, fn() -> Histogram>,
    responses: Family<Labels<1>, Counter>,
    alerts: Family<Labels<2>, Counter>,
    pub calls_in_flight: Gauge,
    pub journal_failures: Counter,
    pub database_up: Gauge,
}

impl Metrics {
    pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

    /// `server` must be a configured one, or empty.
    pub fn decided(&self, server: &str, method: &Method, verdict: &str) {
        let method = if matches!(method, Method::Unknown(_)) { "other" } else { method.name() };
        let labels =
            [("server", server.into()), ("method", method.into()), ("verdict", verdict.into())];
        self.decisions.get_or_create(&labels).inc();
    }

    pub fn ended(&self, server: &str, outcome: &str, duration: Duration) {
        let labels = [("server", server.into()), ("outcome", outcome.into())];
        self.durations.get_or_create(&labels).observe(duration.as_secs_f64());
    }

    pub fn responded(&self, status: http::StatusCode) {
        self.responses.get_or_create(&[("status", status.as_str().into())]).inc();
    }

    pub fn alerted(&self, signal: &str, response: &str) {
        self.alerts
            .get_or_create(&[("signal", signal.into()), ("response", response.into())])
            .inc();
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let _ = encode(&mut text, &self.registry);
        text
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 10));
        let mut metrics = Self {
            registry: Registry::with_prefix("kordon"),
            decisions: Family::default(),
            durations: Family::new_with_constructor(histogram),
            responses: Family::default(),
            alerts: Family::default(),
            calls_in_flight: Gauge::default(),
            journal_failures: Counter::default(),
            database_up: Gauge::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("decisions", "Requests that were decided", metrics.decisions.clone());
        registry.register(
            "call_duration_seconds",
            "From a decision to its outcome",
            metrics.durations.clone(),
        );
        registry.register("http_responses", "Responses to callers", metrics.responses.clone());
        registry.register("alerts", "Alerts that were raised", metrics.alerts.clone());
        registry.register(
            "calls_in_flight",
            "Allowed calls with no outcome yet",
            metrics.calls_in_flight.clone(),
        );
        registry.register(
            "journal_failures",
            "Calls refused for want of a record",
            metrics.journal_failures.clone(),
        );
        registry.register(
            "database_up",
            "Whether the database answers",
            metrics.database_up.clone(),
        );
        metrics
    }
}
