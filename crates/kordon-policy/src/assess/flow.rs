//! Where data may go once a session has read something private. The data itself is never compared:
//! a model can reword it past any matcher.

mod operators;
mod secrets;
mod sources;

use kordon_labels::{AddressClass, Effect, Endpoint, Normal, Role, WebUrl};

pub use self::sources::Source;
use super::targets::is_documentation;
use super::{Assessment, Surroundings};
use crate::{Concern, Doubt, key};

/// A documentation URL up to this long, without a query, counts as a plain page address.
const PLAIN_PATH: usize = 120;

/// The standing approval for such addresses, whatever was read.
pub const READING_DOCUMENTATION: &str = "reading pages of well-known documentation sites";

/// A place that outsiders can read.
struct Destination {
    name: String,
    /// The key that shows that the model did not compose the URL.
    unless: Option<String>,
    is_plain_documentation: bool,
}

impl Destination {
    fn new(name: String) -> Self {
        Self { name, unless: None, is_plain_documentation: false }
    }
}

impl Assessment<'_> {
    /// Adds a doubt for each pair of a source that was read and an open destination of this call.
    pub fn doubt_flow<'s>(
        &mut self,
        read: impl Iterator<Item = &'s Source> + Clone,
        surroundings: &impl Surroundings,
    ) {
        // An upload reads and sends in one call.
        let attached = self.files_read(surroundings);
        if read.clone().next().is_none() && attached.is_empty() {
            return;
        }
        let mut doubts = Vec::new();
        for destination in self.destinations(surroundings) {
            let to = &destination.name;
            let earlier = read.clone().map(|source| &source.name);
            for from in
                attached.iter().chain(earlier.collect::<Vec<_>>()).filter(|from| *from != to)
            {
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
                    open.push(Destination::new(self.name_of(name, surroundings)));
                }
                // An address that Kordon cannot read may still lead somewhere.
                Normal::Unparsed(_)
                    if matches!(target.role, Role::Url | Role::Host)
                        && self.setting.is_networked =>
                {
                    open.push(Destination::new(format!("{:?}", target.written)));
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
}

/// Only this machine is closed to outsiders; a host on the private network may be anybody's.
fn of_site(endpoint: &Endpoint) -> Option<Destination> {
    let is_open = endpoint.host.class() != AddressClass::Loopback;
    is_open.then(|| Destination::new(key::host(endpoint)))
}
