//! Keys name a value together with its role, so that a match is exact. They are what gets vouched
//! for, and what a standing approval is called.

use std::fmt::Display;

use kordon_labels::{AddressClass, Effect, Endpoint, Normal, Recipient, Target, WebUrl};

/// A public host is the same on both web ports. Any other port is another service.
pub fn site(endpoint: &Endpoint) -> String {
    let is_web = matches!(endpoint.port, None | Some(80 | 443));
    match endpoint.host.class() {
        AddressClass::Public if is_web => endpoint.host.to_string(),
        _ => endpoint.to_string(),
    }
}

pub fn host(endpoint: &Endpoint) -> String {
    format!("host {}", site(endpoint))
}

/// The fragment is left out, as it is never sent.
pub fn url(url: &WebUrl) -> String {
    format!("url {}", url.as_str().split('#').next().unwrap_or_default())
}

pub fn recipient(recipient: &Recipient) -> String {
    format!("recipient {recipient}")
}

pub fn repository(path: &str) -> String {
    format!("repository {path}")
}

pub fn path(path: impl Display) -> String {
    format!("path {path}")
}

pub fn amount(amount: impl Display) -> String {
    format!("amount {amount}")
}

/// A name, handle or id, which a sentence does not tell apart.
pub fn word(text: &str) -> String {
    format!("word {}", text.trim().trim_start_matches(['#', '@']).to_lowercase())
}

/// A value that the user named together with an action.
pub fn named(effect: Effect, key: &str) -> String {
    format!("{effect}: {key}")
}

/// A value from a result, which vouches only for calls to `server`.
pub fn on_server(server: &str, key: &str) -> String {
    format!("{server:?}: {key}")
}

/// The keys, any one of which vouches for `target`.
pub fn of_target(target: &Target<'_>) -> Vec<String> {
    match &target.value {
        Normal::Path(local) => vec![path(local)],
        Normal::Url(url) => vec![host(url.endpoint())],
        Normal::Host(endpoint) => vec![host(endpoint)],
        Normal::Recipient(to) if to.domain().is_some() => vec![recipient(to)],
        Normal::Recipient(handle) => vec![word(&handle.to_string())],
        Normal::Repository(name) => match name.host() {
            Some(host) => vec![repository(&format!("{host}/{}", name.path()))],
            None => vec![repository(name.path())],
        },
        Normal::Amount(sum) => vec![amount(sum)],
        Normal::RemotePath(_) | Normal::Branch(_) | Normal::ObjectId(_) => {
            vec![word(&target.value.to_string())]
        }
        Normal::Command(_) | Normal::Sql(_) | Normal::Unparsed(_) => Vec::new(),
    }
}
