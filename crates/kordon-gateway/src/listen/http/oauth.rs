//! The pages that OAuth needs.

use std::sync::Arc;

use hyper::body::Incoming;

use super::access::Access;
use super::body::Response;
use crate::Gateway;

/// Returns `None` if the path is none of these.
pub(super) async fn page(
    _: &Arc<Gateway>,
    _: &Access,
    _: &http::request::Parts,
    _: Incoming,
) -> Option<Response> {
    None
}
