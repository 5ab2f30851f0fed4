//! Small HTTP requests, outside the road of a call. They block, so async code runs them on a
//! thread of their own.

use std::sync::Arc;
use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use url::{Host, Url};

const PATIENCE: Duration = Duration::from_secs(30);

/// Settings for talking to `url`, with the platform's certificates and the user's proxy.
pub fn settings(url: &Url) -> ConfigBuilder<AgentScope> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .https_only(url.scheme() == "https")
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(url)))
        .user_agent(concat!("kordon/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(PATIENCE))
}

pub fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}
