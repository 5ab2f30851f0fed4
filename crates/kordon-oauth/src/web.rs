//! Requests to addresses that someone else chose.

use std::sync::Arc;

use http::{Request, Response, Uri, header};
use kordon_labels::{AddressClass, Host};
use serde::de::DeserializeOwned;
use ureq::config::Config;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use url::Url;

use crate::{Error, Result, clipped};

const MAX_BYTES: u64 = 1 << 20;
const MAX_REDIRECTS: usize = 3;

/// Reaches what the user configured, and the public internet. From a configured address that is
/// plainly on loopback or a private network, it also reaches others of that kind.
#[derive(Debug, Clone)]
pub(crate) struct Web {
    configured: Arc<[Url]>,
    hosts: Arc<[String]>,
}

/// Checks the very addresses that are dialled, so a name cannot change its meaning in between.
#[derive(Debug)]
struct Guarded(Web, Url);

impl Web {
    pub(crate) fn new(configured: impl IntoIterator<Item = Url>, hosts: &[String]) -> Self {
        Self { configured: configured.into_iter().collect(), hosts: hosts.into() }
    }

    /// Judges `url` by its spelling, which is all there is to go by for a browser or a proxy.
    pub(crate) fn check(&self, url: &Url) -> Result<()> {
        let class = class_of(url).ok_or_else(|| Error::invalid("an address has no valid host"))?;
        let is_secure = match url.scheme() {
            "http" => class == AddressClass::Loopback || self.is_configured(url),
            scheme => scheme == "https",
        };
        if !is_secure || !url.username().is_empty() || url.password().is_some() {
            let host = host_of(url);
            return Err(Error::invalid(format!("the address at {host} is not plain https")));
        }
        self.admit(url, class)
    }

    /// `None` if there is no such document.
    pub(crate) async fn document<T: DeserializeOwned>(&self, url: &Url) -> Result<Option<T>> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, Request::builder(), None).await?;
            let (status, location) = (response.status(), response.headers().get(header::LOCATION));
            match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
                Some(next) if status.is_redirection() => url = next,
                _ if status.is_server_error() => return Err(failed(&url, status)),
                // Many sites answer any path with their front page.
                _ => {
                    return Ok(serde_json::from_slice(response.body())
                        .ok()
                        .filter(|_| status.is_success()));
                }
            }
        }
        Ok(None)
    }

    /// Follows no redirect, since the request may hold a credential.
    pub(crate) async fn send(
        &self,
        url: &Url,
        request: http::request::Builder,
        body: Option<String>,
    ) -> Result<Response<Vec<u8>>> {
        self.check(url)?;
        let settings = kordon_web::settings(url).max_redirects(0).http_status_as_error(false);
        let guarded = Guarded(self.clone(), url.clone());
        let agent = ureq::Agent::with_parts(settings.build(), DefaultConnector::new(), guarded);
        let request = request.uri(url.as_str()).header(header::ACCEPT, "application/json");
        let exchange = tokio::task::spawn_blocking(move || {
            let (head, mut body) = match body {
                Some(body) => agent.run(request.body(body)?)?.into_parts(),
                None => agent.run(request.body(())?)?.into_parts(),
            };
            let body = body.with_config().limit(MAX_BYTES).read_to_vec()?;
            Ok::<_, ureq::Error>(Response::from_parts(head, body))
        });
        let unreachable = |cause: &dyn std::fmt::Display| {
            Error::Unreachable(format!("cannot reach {}: {cause}", host_of(url)))
        };
        exchange.await.map_err(|error| unreachable(&error))?.map_err(|error| match error {
            ureq::Error::Other(verdict) => Error::invalid(verdict.to_string()),
            error => unreachable(&error),
        })
    }

    fn admit(&self, url: &Url, class: AddressClass) -> Result<()> {
        let is_listed =
            |host: &String| url.host_str().is_some_and(|it| it.eq_ignore_ascii_case(host));
        let is_near = class != AddressClass::LinkLocal
            && self.configured.iter().any(|known| class_of(known) == Some(class));
        let is_allowed = class == AddressClass::Public
            || is_near
            || self.is_configured(url)
            || self.hosts.iter().any(is_listed);
        is_allowed.then_some(()).ok_or_else(|| {
            let host = host_of(url);
            Error::invalid(format!(
                "{host} is not a public host; if it is yours, list it in `hosts`"
            ))
        })
    }

    fn is_configured(&self, url: &Url) -> bool {
        self.configured.iter().any(|known| known.origin() == url.origin())
    }
}

impl Resolver for Guarded {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        if config.proxy().is_none_or(|proxy| proxy.uri() != uri) {
            for address in &addresses {
                let verdict = self.0.admit(&self.1, AddressClass::of(address.ip()));
                verdict.map_err(|error| ureq::Error::Other(error.into()))?;
            }
        }
        Ok(addresses)
    }
}

pub(crate) fn failed(url: &Url, status: http::StatusCode) -> Error {
    Error::Unreachable(format!("{} answered HTTP {status}", host_of(url)))
}

fn host_of(url: &Url) -> String {
    clipped(url.host_str().unwrap_or_default())
}

fn class_of(url: &Url) -> Option<AddressClass> {
    Some(Host::parse(url.host_str()?).ok()?.class())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn web(configured: &str, hosts: &[String]) -> Web {
        Web::new([configured.parse().unwrap()], hosts)
    }

    #[test]
    fn a_server_may_point_outwards_and_to_its_own_kind_only() {
        let (public, private, local) =
            ("https://mcp.example.com", "http://10.0.0.1/mcp", "http://127.0.0.1:1/mcp");
        for (configured, named, is_allowed) in [
            (public, "https://login.example.org/x", true),
            (public, "http://login.example.org", false),
            (public, "https://user@login.example.org", false),
            (public, "javascript://login.example.org/%0aalert(1)", false),
            (public, "file:///etc/passwd", false),
            (public, "https://localhost", false),
            (public, "https://0x7f.1", false),
            (public, "https://[::ffff:10.0.0.2]", false),
            (public, "https://sso.internal", true),
            (public, "https://other.internal", false),
            (private, "http://10.0.0.1/token", true),
            (private, "https://10.0.0.2", true),
            (private, "http://10.0.0.2", false),
            (private, "http://127.0.0.1", false),
            (private, "https://169.254.0.1", false),
            (local, "http://localhost:2", true),
            (local, "https://10.0.0.2", false),
        ] {
            let verdict = web(configured, &["sso.internal".into()]).check(&named.parse().unwrap());
            assert_eq!(verdict.is_ok(), is_allowed, "{configured} names {named}");
        }
    }

    #[test]
    fn a_public_name_is_judged_by_the_address_that_it_leads_to() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let leads_to = format!("https://{}", listener.local_addr().unwrap()).parse().unwrap();
        let resolve = |hosts: &[String]| {
            let named = "https://login.example.org".parse().unwrap();
            let timeout = NextTimeout {
                after: ureq::unversioned::transport::time::Duration::NotHappening,
                reason: ureq::Timeout::Resolve,
                per_read: None,
                per_write: None,
            };
            let config = Config::builder().proxy(None).build();
            Guarded(web("https://mcp.example.com", hosts), named)
                .resolve(&leads_to, &config, timeout)
        };
        assert!(resolve(&[]).unwrap_err().to_string().contains("not a public host"));
        assert!(resolve(&["login.example.org".into()]).is_ok());
    }
}
