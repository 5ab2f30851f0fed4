//! Host names and addresses, with or without a port.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use super::class::{AddressClass, unwrap_ipv4};
use crate::error::{Unparsed, refuse_if};
use crate::text::is_made_of;

const MAX_BYTES: usize = 255;

/// A lower-case ASCII name without a trailing dot, or an address in its plainest form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host(Kind);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        refuse_if(text.len() > MAX_BYTES, "the host is too long")?;
        refuse_if(text.contains('%'), "the host is percent-encoded, which only some parsers undo")?;
        refuse_if(
            text.contains(['ß', 'ẞ', 'ς', '\u{200c}', '\u{200d}']),
            "the host has a letter that versions of IDNA map differently",
        )?;
        match url::Host::parse(text).map_err(|_| Unparsed("the host is not valid"))? {
            url::Host::Domain(name) => Self::named(name),
            url::Host::Ipv6(address) => Ok(IpAddr::from(address).into()),
            url::Host::Ipv4(address) => {
                // Read as octal 010.0.0.1 is public; read as decimal it is private.
                let host = Self::from(IpAddr::from(address));
                let unusual = text != address.to_string();
                let padded = text.split('.').any(|part| {
                    part.len() > 1 && part.starts_with('0') && !part.contains(['x', 'X'])
                });
                refuse_if(
                    unusual && (padded || !text.is_ascii()) && host.class() == AddressClass::Public,
                    "parsers disagree on whether the address is octal",
                )?;
                Ok(host)
            }
        }
    }

    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Kind::Name(name) => Some(name),
            Kind::Address(_) => None,
        }
    }

    pub fn address(&self) -> Option<IpAddr> {
        match self.0 {
            Kind::Name(_) => None,
            Kind::Address(address) => Some(address),
        }
    }

    /// Judged without DNS: a public name may still resolve to a private address.
    pub fn class(&self) -> AddressClass {
        match &self.0 {
            Kind::Name(name) => AddressClass::of_name(name),
            Kind::Address(address) => AddressClass::of(*address),
        }
    }

    fn named(mut name: String) -> Result<Self, Unparsed> {
        if name.ends_with('.') {
            name.pop();
        }
        let valid = name
            .split('.')
            .all(|label| !label.is_empty() && !label.starts_with('-') && is_made_of(label, "-_"));
        refuse_if(!valid, "the host is not valid")?;
        Ok(Self(Kind::Name(name)))
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self(Kind::Address(unwrap_ipv4(address)))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Name(name) => f.write_str(name),
            Kind::Address(IpAddr::V4(address)) => address.fmt(f),
            Kind::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

/// A host and, where it is known, a port.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub host: Host,
    pub port: Option<u16>,
}

impl Endpoint {
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self { host: IpAddr::from(address).into(), port: None });
        }
        let (host, port) = split_port(text)?;
        Ok(Self { host: Host::parse(host)?, port })
    }
}

impl From<SocketAddr> for Endpoint {
    fn from(address: SocketAddr) -> Self {
        Self { host: address.ip().into(), port: Some(address.port()) }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.fmt(f)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

pub(super) fn split_port(text: &str) -> Result<(&str, Option<u16>), Unparsed> {
    match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => {
            let port = port.parse().ok().filter(|_| !port.starts_with('+'));
            Ok((host, Some(port.ok_or(Unparsed("the port is not valid"))?)))
        }
        _ => Ok((text, None)),
    }
}
