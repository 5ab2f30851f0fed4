//! Which server each resource URI belongs to, when several are offered together.
//!
//! A URI is passed on unchanged by the first server to use it. Any other server's use of the same
//! URI gets a fragment that names that server, which leaves the scheme alone.

use std::collections::HashMap;
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const MARK: &str = "#kordon-server=";
/// Past this many, URIs are marked instead of remembered.
const MAX_CLAIMS: usize = 100_000;
const MAX_CLAIM_BYTES: usize = 2048;

#[derive(Debug, Default)]
pub(crate) struct Owners {
    uris: HashMap<String, Arc<str>>,
    templates: Vec<(String, Arc<str>)>,
}

impl Owners {
    /// The form in which a client is shown `server`'s URI or template.
    pub(crate) fn expose(&mut self, server: &Arc<str>, uri: &str) -> String {
        let has_room = self.uris.len() < MAX_CLAIMS && uri.len() <= MAX_CLAIM_BYTES;
        match self.owner(uri) {
            _ if uri.contains(MARK) => {}
            Some(owner) if owner == server => return uri.into(),
            None if has_room => {
                self.uris.insert(uri.into(), server.clone());
                return uri.into();
            }
            _ => {}
        }
        format!("{uri}{MARK}{}", utf8_percent_encode(server, NON_ALPHANUMERIC))
    }

    pub(crate) fn expose_template(&mut self, server: &Arc<str>, template: &str) -> String {
        let is_new = !self.uris.contains_key(template);
        let exposed = self.expose(server, template);
        if is_new && exposed == template {
            self.uris.insert(template.into(), server.clone());
            self.templates.push((template.into(), server.clone()));
        }
        exposed
    }

    /// The server that a client's URI stands for, and the URI as that server knows it.
    pub(crate) fn resolve<'a>(&self, exposed: &'a str) -> Option<(Arc<str>, &'a str)> {
        match exposed.rsplit_once(MARK) {
            Some((uri, server)) => {
                Some((percent_decode_str(server).decode_utf8().ok()?.into(), uri))
            }
            None => Some((self.owner(exposed)?.clone(), exposed)),
        }
    }

    /// The one server that uses this URI's scheme.
    pub(crate) fn guess(&self, uri: &str) -> Option<Arc<str>> {
        let scheme = uri.get(..=uri.find(':')?)?;
        let mut owners =
            self.uris.iter().filter(|(uri, _)| uri.starts_with(scheme)).map(|(_, owner)| owner);
        let first = owners.next()?;
        owners.all(|owner| owner == first).then(|| first.clone())
    }

    fn owner(&self, uri: &str) -> Option<&Arc<str>> {
        let by_template = || self.templates.iter().find(|(template, _)| fits(template, uri));
        self.uris.get(uri).or_else(|| by_template().map(|(_, owner)| owner))
    }
}

/// Whether `uri` has the template's literal parts in order.
fn fits(template: &str, uri: &str) -> bool {
    let mut literals = template.split(['{', '}']).step_by(2);
    let rest = uri.strip_prefix(literals.next().unwrap_or_default());
    rest.and_then(|rest| literals.try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1)))
        .is_some()
}
