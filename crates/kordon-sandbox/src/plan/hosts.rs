//! Finds the hosts that a server's own arguments and variables name.

use std::collections::BTreeMap;

use kordon_labels::{AddressClass, Endpoint};

use crate::HostRule;

const PORTS: &[(&str, u16)] = &[
    ("http", 80),
    ("https", 443),
    ("ws", 80),
    ("wss", 443),
    ("postgres", 5432),
    ("postgresql", 5432),
    ("mysql", 3306),
    ("mongodb", 27017),
    ("redis", 6379),
    ("rediss", 6379),
    ("bolt", 7687),
    ("amqp", 5672),
];

/// A setting with one of these in its name lists hosts to avoid or package sources, or is ours.
const NOT_DESTINATIONS: &[&str] =
    &["block", "deny", "exclude", "ignore", "no_proxy", "npm_config_", "uv_", "pip_", "kordon_"];

pub(super) fn named_in(args: &[String], env: &BTreeMap<String, String>) -> Vec<HostRule> {
    let previous = std::iter::once("").chain(args.iter().map(String::as_str));
    let options = previous.zip(args).map(|(previous, arg)| match arg.split_once('=') {
        Some(option) if arg.starts_with('-') => option,
        _ => (
            if previous.starts_with('-') && !previous.contains('=') { previous } else { "" },
            &**arg,
        ),
    });
    let variables = env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let settings: Vec<_> =
        options.chain(variables).map(|(name, it)| (name.to_lowercase(), it)).collect();

    let mut hosts = Vec::new();
    for (name, value) in &settings {
        if NOT_DESTINATIONS.iter().any(|word| name.contains(word)) {
            continue;
        }
        hosts.extend(in_urls(value));
        if let Some(stem) = name.strip_suffix("host").or(name.strip_suffix("hostname")) {
            let port = settings.iter().find(|(name, _)| name.strip_suffix("port") == Some(stem));
            let usual =
                usual_port(if stem == "pg" { "postgres" } else { stem.trim_matches(['-', '_']) });
            hosts.extend(rule(value, port.and_then(|(_, port)| port.parse().ok()).or(usual)));
        }
    }
    hosts
}

/// The hosts of all URLs in a text, of any scheme.
pub(super) fn in_urls(text: &str) -> impl Iterator<Item = HostRule> {
    let pieces = || text.split("://");
    pieces().zip(pieces().skip(1)).flat_map(|(before, after)| {
        let scheme = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '+').next();
        let port = scheme.and_then(|scheme| scheme.split('+').find_map(usual_port));
        let authority =
            after.split(['/', '?', '#', '"', '\'', ' ', '\n', '\r']).next().unwrap_or_default();
        let hosts = authority.rsplit('@').next().unwrap_or_default().split([',', ';']);
        // What follows a comma is another host of this URL only if it has a port.
        let hosts = hosts.enumerate().filter(|(at, host)| *at == 0 || host.contains(':'));
        hosts.filter_map(move |(_, host)| rule(host, port))
    })
}

fn usual_port(scheme: &str) -> Option<u16> {
    PORTS.iter().find(|(known, _)| *known == scheme).map(|(_, port)| *port)
}

/// Loopback counts only with a port, since every local service shares that host.
fn rule(text: &str, usual_port: Option<u16>) -> Option<HostRule> {
    let Endpoint { host, port } = Endpoint::parse(text).ok()?;
    let port = port.or(usual_port);
    (port.is_some() || host.class() != AddressClass::Loopback).then_some(())?;
    Endpoint { host, port }.to_string().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(args: &str, env: &[(&str, &str)], expected: &[&str]) {
        let args: Vec<_> = args.split(' ').map(String::from).collect();
        let env = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let expected: Vec<HostRule> = expected.iter().map(|host| host.parse().unwrap()).collect();
        assert_eq!(named_in(&args, &env), expected);
    }

    #[test]
    fn urls_and_host_settings_name_hosts() {
        check("postgresql://me:p@ss@localhost/db", &[], &["localhost:5432"]);
        check("--url=https://a.example.com/x?y=z", &[], &["a.example.com:443"]);
        check(
            "mongodb://a.example.com:1,b.example.com:2/db",
            &[],
            &["a.example.com:1", "b.example.com:2"],
        );
        check("--db-host localhost --db-port 99", &[], &["localhost:99"]);
        check("", &[("PGHOST", "db.example.com")], &["db.example.com:5432"]);
    }

    #[test]
    fn block_lists_sources_and_bare_loopback_do_not() {
        check("--blocked-origins https://a.example.com --host localhost", &[], &[]);
        check("file:///a https://*", &[("UV_INDEX", "https://a.example.com")], &[]);
    }
}
