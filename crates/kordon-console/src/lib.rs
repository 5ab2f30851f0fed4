//! The web pages of Kordon.

use std::sync::Arc;

use kordon_gateway::Gateway;

/// The pages under `/console` for `kordon serve`.
pub fn for_team(_gateway: Arc<Gateway>) -> axum::Router {
    axum::Router::new()
}
