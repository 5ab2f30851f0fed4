//! Who can be reached at an address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::text::Words;

const PRIVATE_SUFFIXES: Words =
    Words("internal intranet lan home corp private localdomain arpa svc");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AddressClass {
    Public,
    /// This machine, which the unspecified address reaches too.
    Loopback,
    /// Private networks, and every other range that is not routed on the internet.
    Private,
    LinkLocal,
}

impl AddressClass {
    pub fn of(address: IpAddr) -> Self {
        match unwrap_ipv4(address) {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    pub(super) fn of_name(name: &str) -> Self {
        match name.rsplit_once('.').map_or(name, |(_, last)| last) {
            "localhost" | "ip6-localhost" | "ip6-loopback" => Self::Loopback,
            "local" => Self::LinkLocal,
            last if last == name || PRIVATE_SUFFIXES.has(last) => Self::Private,
            _ => Self::Public,
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [0 | 127, ..] => Self::Loopback,
            [169, 254, ..] => Self::LinkLocal,
            [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..] => {
                Self::Private
            }
            _ if address.is_private() => Self::Private,
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        match address.segments() {
            [0, 0, 0, 0, 0, 0, 0, 0 | 1] => Self::Loopback,
            [0xfe80..=0xfebf, ..] => Self::LinkLocal,
            // Teredo and 6to4 tunnel to an IPv4 address of the writer's choice.
            [0x2001, 0, ..] | [0x2002, ..] => Self::Private,
            [0x2000..=0x3fff, ..] => Self::Public,
            _ => Self::Private,
        }
    }
}

/// The IPv4 address that an IPv4-mapped or NAT64 address stands for.
pub(super) fn unwrap_ipv4(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) => match v6.segments() {
            [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] => {
                Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
            }
            _ => address,
        },
        IpAddr::V4(_) => address,
    }
}
