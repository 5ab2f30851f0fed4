//! Asking a registry.

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};
use url::{Host, Url};

use crate::{Result, SupplyError};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_BYTES: u64 = 32 << 20;

/// The body at `url`, or `None` if there is nothing there.
pub(crate) fn get(url: &Url, accept: &str) -> Result<Option<String>> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(
            Arc::new(rustls::crypto::aws_lc_rs::default_provider()),
        );
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .https_only(url.scheme() == "https")
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(url)))
        .user_agent(concat!("kordon/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(PATIENCE));
    let response = config.build().new_agent().get(url.as_str()).header("accept", accept).call();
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

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}
