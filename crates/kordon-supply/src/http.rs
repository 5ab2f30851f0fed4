//! Asking a registry.

use url::Url;

use crate::{Result, SupplyError};

const MAX_BYTES: u64 = 32 << 20;

/// The body at `url`, or `None` if there is nothing there.
pub(crate) fn get(url: &Url, accept: &str) -> Result<Option<String>> {
    let agent = kordon_web::settings(url).build().new_agent();
    let response = agent.get(url.as_str()).header("accept", accept).call();
    match response
        .and_then(|it| it.into_body().into_with_config().limit(MAX_BYTES).read_to_string())
    {
        Ok(body) => Ok(Some(body)),
        Err(ureq::Error::StatusCode(404)) => Ok(None),
        Err(error) => Err(unreachable(url, error)),
    }
}

/// `base` with more segments, each escaped.
pub(crate) fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub(crate) fn unreachable(url: &Url, cause: impl ToString) -> SupplyError {
    let host = url.host_str().unwrap_or_default().into();
    SupplyError::Unreachable { host, cause: cause.to_string() }
}
