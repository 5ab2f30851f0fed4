//! Sets of hosts, as users write them.

use ipnet::IpNet;

use super::host::split_port;
use super::{AddressClass, Endpoint, Host};
use crate::error::{Unparsed, pattern_from_text, refuse_if};

/// `docs.rs`, `*.example.com`, `localhost:3000`, `10.0.0.0/8` or `*`. Without a port, any port.
///
/// Hosts that are not public match only where they are named, never through a wildcard.
#[derive(Clone, Debug, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct HostPattern {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Public,
    One(Host),
    /// With its leading dot.
    Below(String),
    Network(IpNet),
}

impl HostPattern {
    pub fn matches(&self, endpoint: &Endpoint) -> bool {
        let host = &endpoint.host;
        let is_public = host.class() == AddressClass::Public;
        let host_matches = match &self.hosts {
            Hosts::Public => is_public,
            Hosts::One(named) => named == host,
            Hosts::Below(suffix) => {
                is_public && host.name().is_some_and(|name| name.ends_with(suffix))
            }
            Hosts::Network(network) => {
                // A range that spans classes, such as 0.0.0.0/0, is a wildcard by another name.
                let ends = [network.network(), network.broadcast()].map(AddressClass::of);
                let is_named = network.prefix_len() >= 7 && ends == [host.class(); 2];
                host.address().is_some_and(|address| network.contains(&address))
                    && (is_public || is_named)
            }
        };
        host_matches && self.port.is_none_or(|port| endpoint.port == Some(port))
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Unparsed> {
        if let Ok(network) = text.parse() {
            return Ok(Self { hosts: Hosts::Network(network), port: None });
        }
        refuse_if(text.contains('/'), "a host has no scheme or path")?;
        if !text.starts_with('*') {
            let Endpoint { host, port } = Endpoint::parse(text)?;
            return Ok(Self { hosts: Hosts::One(host), port });
        }
        let (wildcard, port) = split_port(text)?;
        if wildcard == "*" {
            return Ok(Self { hosts: Hosts::Public, port });
        }
        let parent =
            wildcard.strip_prefix("*.").ok_or(Unparsed("`*` stands only for whole labels"))?;
        let parent = Host::parse(parent)?;
        let suffix =
            format!(".{}", parent.name().ok_or(Unparsed("an address has no names below it"))?);
        refuse_if(
            AddressClass::of_name(&suffix) != AddressClass::Public,
            "hosts that are not public must be named one by one",
        )?;
        Ok(Self { hosts: Hosts::Below(suffix), port })
    }
}

pattern_from_text!(HostPattern, "`docs.rs`, `*.example.com`, `localhost:3000` or `10.0.0.0/8`");
