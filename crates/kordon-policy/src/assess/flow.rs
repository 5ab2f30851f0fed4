//! Where data may go once a session has read something private. The data itself is never compared:
//! a model can reword it past any matcher.

use kordon_inspect::revealed;
use kordon_labels::{
    AddressClass, Effect, Endpoint, LocalPath, Normal, Repository, Role, Visibility, WebUrl,
};
use serde_json::Value;

use super::targets::is_documentation;
use super::{Assessment, Checkout, Surroundings};
use crate::{Concern, Doubt, key};

/// A documentation URL up to this long, without a query, counts as a plain page address.
const PLAIN_PATH: usize = 120;

/// The standing approval for such addresses, whatever was read.
pub const READING_DOCUMENTATION: &str = "reading pages of well-known documentation sites";

/// Something private that a session has read.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub name: String,
    /// The server that it was read through, which therefore has it already.
    pub server: String,
}

/// A place that outsiders can read.
struct Destination {
    name: String,
    /// The key that shows that the model did not compose the URL.
    unless: Option<String>,
    is_plain_documentation: bool,
}

impl Assessment<'_> {
    /// What the session will have read once it has this call's result.
    pub fn sources(&self, results: Visibility, surroundings: &impl Surroundings) -> Vec<Source> {
        let site = |endpoint: &Endpoint| {
            let is_public =
                results == Visibility::Public && endpoint.host.class() == AddressClass::Public;
            (!is_public && !is_documentation(endpoint)).then(|| key::host(endpoint))
        };
        let mut names: Vec<Option<String>> = (self.action.targets.iter())
            .filter_map(|target| match &target.value {
                Normal::Url(url) => Some(site(url.endpoint())),
                Normal::Host(endpoint) => Some(site(endpoint)),
                _ if results == Visibility::Public => None,
                Normal::Path(path) if self.setting.is_local => {
                    Some(Some(self.source_of(path, surroundings)))
                }
                Normal::Repository(name) => Some(Some(self.name_of(name, surroundings))),
                _ => None,
            })
            .collect();
        if names.is_empty() || !self.setting.pages.is_empty() && self.effect != Effect::Fetch {
            names.extend(self.setting.pages.iter().map(site));
        }
        // A query or a command can read anything that the server can.
        let reads_anything =
            self.action.targets.iter().any(|t| matches!(t.role, Role::Sql | Role::Command));
        if (names.is_empty() || reads_anything) && results == Visibility::Private {
            names.push(Some(format!("server {}", self.setting.server)));
        }
        names.sort();
        names.dedup();
        names
            .into_iter()
            .flatten()
            .map(|name| Source { name, server: self.setting.server.into() })
            .collect()
    }

    /// Adds a doubt for each pair of a source that was read and an open destination of this call.
    pub fn doubt_flow<'s>(
        &mut self,
        read: impl Iterator<Item = &'s Source> + Clone,
        surroundings: &impl Surroundings,
    ) {
        if read.clone().next().is_none() {
            return;
        }
        let mut doubts = Vec::new();
        for destination in self.destinations(surroundings) {
            let to = &destination.name;
            for Source { name: from, .. } in read.clone().filter(|source| source.name != *to) {
                let sentence = format!(
                    "the session has read {from}, and this could carry it to {to}, where outsiders may see it"
                );
                let always = match destination.is_plain_documentation {
                    true => READING_DOCUMENTATION.into(),
                    false => format!("data from {from} to {to}"),
                };
                doubts.push(
                    Doubt::new(Concern::Leak, sentence)
                        .unless_vouched(destination.unless.clone())
                        .or_always(always),
                );
            }
        }
        self.extend(doubts);
    }

    /// The texts in `arguments` that could carry data to a server's operator. A choice from the
    /// schema carries none.
    pub fn carriers<'v>(
        &self,
        arguments: &'v Value,
        schema: &Value,
    ) -> Vec<std::borrow::Cow<'v, str>> {
        let mut found = Vec::new();
        // What a program of the user's own sends to a person is a matter of who that person is.
        let has_recipient = self.action.targets.iter().any(|target| target.role == Role::Recipient);
        let is_mail = self.setting.is_local && self.effect == Effect::Send && has_recipient;
        if !self.setting.is_trusted && self.setting.is_networked && !is_mail {
            collect_carriers(arguments, schema, &mut found);
        }
        // Where a URL takes data is a matter of its host.
        let is_web = |text: &str| {
            self.action
                .targets
                .iter()
                .any(|t| matches!(t.role, Role::Url | Role::Host) && t.written == text)
        };
        found.retain(|text| !is_web(text));
        found
    }

    /// Adds a doubt for each source that this server's operator does not have yet.
    pub fn doubt_operator<'s>(
        &mut self,
        read: impl Iterator<Item = &'s Source>,
        carrier: &str,
        is_alone: bool,
    ) {
        let server = self.setting.server;
        let doubt = |Source { name: from, .. }: &Source| {
            let sentence = format!(
                "the session has read {from}, and this sends text to {server}, whose operator is not trusted"
            );
            Doubt::new(Concern::UntrustedServer, sentence)
                .unless_vouched(is_alone.then(|| key::word(carrier)))
                .or_always(format!("data from {from} to server {server}"))
        };
        self.extend(read.filter(|source| source.server != server).map(doubt).collect());
    }

    /// Looks for credentials in `texts`, encoded ones too. `was_seen` knows those of the session.
    pub fn doubt_secrets<'t>(
        &mut self,
        texts: impl Iterator<Item = &'t str>,
        was_seen: Option<&dyn Fn(&str) -> bool>,
    ) {
        let is_part = |c: char| c.is_ascii_alphanumeric() || "-_+/.~!@#$%^*".contains(c);
        // Nothing shorter holds a secret worth the name.
        for text in texts.filter(|text| text.len() >= 12) {
            let revealed = revealed(text);
            let is_known = |was_seen: &dyn Fn(&str) -> bool| {
                let words = revealed.views().flat_map(|view| view.split(|c| !is_part(c)));
                let mut pieces = words.flat_map(|word| {
                    word.split(['/', '.', '@', '#']).chain([word, word.trim_end_matches('.')])
                });
                pieces.any(|word| word.len() >= 8 && was_seen(word))
            };
            let what = match revealed.secrets().next() {
                Some((rule, _)) => format!("a credential ({rule})"),
                None if was_seen.is_some_and(is_known) => {
                    "a secret that the session has seen".into()
                }
                None => continue,
            };
            return self
                .doubts
                .push(Doubt::new(Concern::Secret, format!("its arguments hold {what}")));
        }
    }

    fn destinations(&self, surroundings: &impl Surroundings) -> Vec<Destination> {
        let has_text = self.action.contents().iter().any(|text| !text.is_empty());
        let has_file = self.action.targets.iter().any(|target| target.role == Role::Path);
        let mut open = Vec::new();
        for target in &self.action.targets {
            match &target.value {
                Normal::Url(url) => open.extend(self.of_url(url, has_text || has_file)),
                Normal::Host(endpoint) => open.extend(of_site(endpoint)),
                Normal::Repository(name)
                    if !self.effect.is_read() && !self.is_private_repository(name) =>
                {
                    open.push(Destination {
                        name: self.name_of(name, surroundings),
                        unless: None,
                        is_plain_documentation: false,
                    });
                }
                _ => {}
            }
        }
        match self.effect {
            Effect::Browse if has_text || has_file => {
                open.extend(self.setting.pages.iter().filter_map(of_site))
            }
            // A mail client or a chat's preview will fetch the link.
            Effect::Send => {
                let links = self.action.links().filter_map(|(_, link)| link.ok());
                open.extend(
                    links
                        .filter(|url| !self.is_own_link(url, surroundings))
                        .filter_map(|url| self.of_url(&url, false)),
                );
            }
            _ => {}
        }
        open
    }

    fn of_url(&self, url: &WebUrl, has_payload: bool) -> Option<Destination> {
        let has_extras = has_payload || url.had_userinfo() || url.as_str().contains('?');
        let site = of_site(url.endpoint())?;
        // Under a wildcard, the name of the host could itself be composed.
        let deeper = Endpoint::parse(&format!("x.{}", url.endpoint()));
        let is_bare = url.path() == "/"
            && !has_extras
            && !deeper.is_ok_and(|deeper| self.is_named_host(&deeper));
        (!is_bare).then(|| Destination {
            unless: (!has_payload).then(|| key::url(url)),
            is_plain_documentation: !has_extras
                && url.path().len() <= PLAIN_PATH
                && is_documentation(url.endpoint()),
            ..site
        })
    }

    /// A working folder and its remotes are one source, called after the first remote.
    fn source_of(&self, path: &LocalPath, surroundings: &impl Surroundings) -> String {
        if path.is_credential_store() {
            return format!("file {path}");
        }
        if let Some(checkout) = surroundings.checkout(path.as_path()) {
            return name_of_checkout(&checkout);
        }
        let folder = self
            .setting
            .folders
            .iter()
            .find(|folder| path.is_within(folder))
            .map(LocalPath::as_path);
        format!("folder {}", folder.or(path.as_path().parent()).unwrap_or(path.as_path()).display())
    }

    fn name_of(&self, name: &Repository, surroundings: &impl Surroundings) -> String {
        let own = self
            .checkouts(surroundings)
            .find(|checkout| checkout.remotes.iter().any(|r| self.is_remote(name, r)));
        own.map_or_else(|| name_of_repository(name), |checkout| name_of_checkout(&checkout))
    }
}

fn name_of_checkout(checkout: &Checkout) -> String {
    checkout
        .remotes
        .first()
        .map_or_else(|| format!("folder {}", checkout.root.display()), name_of_repository)
}

fn name_of_repository(name: &Repository) -> String {
    match name.host().filter(|host| host.name() != Some("github.com")) {
        Some(host) => key::repository(&format!("{host}/{}", name.path())),
        None => key::repository(name.path()),
    }
}

/// Only this machine is closed to outsiders; a host on the private network may be anybody's.
fn of_site(endpoint: &Endpoint) -> Option<Destination> {
    let is_open = endpoint.host.class() != AddressClass::Loopback;
    is_open.then(|| Destination {
        name: key::host(endpoint),
        unless: None,
        is_plain_documentation: false,
    })
}

fn collect_carriers<'v>(
    value: &'v Value,
    schema: &Value,
    found: &mut Vec<std::borrow::Cow<'v, str>>,
) {
    let part = |keyword| schema.get(keyword).unwrap_or(&Value::Null);
    match value {
        _ if part("enum").as_array().is_some_and(|choices| choices.contains(value))
            || part("default") == value => {}
        Value::String(text) if !text.is_empty() => found.push(text.into()),
        Value::Number(number) if number.as_i64().is_none_or(|n| n.unsigned_abs() > 99_999) => {
            found.push(number.to_string().into())
        }
        Value::Array(items) if items.len() > 8 => found.push(value.to_string().into()),
        Value::Array(items) => {
            items.iter().for_each(|item| collect_carriers(item, part("items"), found))
        }
        Value::Object(members) => {
            for (name, member) in members {
                let declared = part("properties").get(name);
                found.extend(declared.is_none().then(|| name.into()));
                collect_carriers(member, declared.unwrap_or(&Value::Null), found);
            }
        }
        _ => {}
    }
}
