//! Decides which hosts a confined server reaches. It lives in Kordon, and the warden asks it.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use kordon_labels::{AddressClass, Endpoint, Host};
use parking_lot::Mutex;

use crate::HostRule;
use crate::orders::Question;

/// TLS hides redirects, so a visit may lead to this many further public hosts.
const REDIRECTS: usize = 5;
/// A server that tries host after host must not bury the user in approvals.
const REPORTED_REFUSALS: usize = 64;
const WEB_PORTS: [u16; 2] = [80, 443];

/// One server's changing permissions. Clones share them, and they outlast restarts of the server.
#[derive(Clone)]
pub struct Gate {
    state: Arc<Mutex<State>>,
    tell: Arc<dyn Fn(Notice) + Send + Sync>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// Told once for each endpoint, until [`Gate::set_approved`]. A refused lookup has no port.
    Refused(Endpoint),
    /// A host that was let through as a redirect of a visit.
    Followed(Host),
}

/// Keeps the host of an allowed call open. Drop it when the call ends.
#[derive(Debug)]
#[must_use]
pub struct Visit {
    gate: Gate,
    id: u64,
}

/// What a server may reach for as long as it runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reach {
    pub hosts: Vec<HostRule>,
    /// Its pages stay open between calls, and load parts from any public host.
    pub is_browser: bool,
}

#[derive(Default)]
struct State {
    approved: Vec<HostRule>,
    visits: BTreeMap<u64, Trip>,
    visit_count: u64,
    visited: Vec<Endpoint>,
    refused: Vec<Endpoint>,
    told: Vec<Endpoint>,
}

struct Trip {
    target: Endpoint,
    redirects: Vec<Host>,
}

impl Gate {
    /// `tell` runs on Kordon's runtime while the server waits, so it must not block.
    pub fn new(tell: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self { state: Arc::default(), tell: Arc::new(tell) }
    }

    pub fn visit(&self, target: Endpoint) -> Visit {
        let mut state = self.state.lock();
        state.visit_count += 1;
        let id = state.visit_count;
        if !state.visited.contains(&target) {
            state.visited.push(target.clone());
        }
        state.visits.insert(id, Trip { target, redirects: Vec::new() });
        Visit { gate: self.clone(), id }
    }

    /// Replaces the approved hosts. Connections that are already open stay open. A host that is
    /// still refused is told again, since the question about it may have lapsed.
    pub fn set_approved(&self, hosts: Vec<HostRule>) {
        let mut state = self.state.lock();
        state.refused.retain(|it| !hosts.iter().any(|rule| rule.matches(&it.host, it.port)));
        state.told.clear();
        state.approved = hosts;
    }

    /// Oldest first.
    pub(crate) fn refused(&self) -> Vec<Endpoint> {
        self.state.lock().refused.clone()
    }

    pub(crate) fn answer(&self, reach: &Reach, question: &Question) -> bool {
        let mut state = self.state.lock();
        let (allowed, notice) = match question {
            Question::LookUp(name) => match Host::parse(name) {
                Ok(host) => state.look_up(reach, host),
                Err(_) => (false, None),
            },
            Question::Connect(address, names) => state.connect(reach, *address, names),
        };
        drop(state);
        notice.into_iter().for_each(&*self.tell);
        allowed
    }
}

impl State {
    fn look_up(&mut self, reach: &Reach, host: Host) -> (bool, Option<Notice>) {
        if self.is_open(reach, &host, None) {
            return (true, None);
        }
        let mut trips = self.visits.values_mut().filter(|_| host.class() == AddressClass::Public);
        match trips.find(|trip| trip.redirects.len() < REDIRECTS) {
            Some(trip) => {
                trip.redirects.push(host.clone());
                (true, Some(Notice::Followed(host)))
            }
            None => self.refuse(Endpoint { host, port: None }),
        }
    }

    fn connect(
        &mut self,
        reach: &Reach,
        to: SocketAddr,
        names: &[String],
    ) -> (bool, Option<Notice>) {
        let (address, port) = (Host::from(to.ip()), Some(to.port()));
        let names: Vec<_> = names.iter().filter_map(|name| Host::parse(name).ok()).collect();
        // Whoever owns a public name can point it anywhere, so it leads to a private address only
        // if the user named it, and never to a link-local one, where cloud credentials are served.
        let leads_here = |name: &Host| match address.class() {
            AddressClass::Public => self.is_open(reach, name, port),
            class if class == name.class() => self.is_open(reach, name, port),
            AddressClass::LinkLocal => false,
            _ if name.class() != AddressClass::Public => self.is_open(reach, name, port),
            _ => self.rules(reach).any(|rule| !rule.is_wildcard() && rule.matches(name, port)),
        };
        if self.is_open(reach, &address, port) || names.iter().any(leads_here) {
            return (true, None);
        }
        self.refuse(Endpoint { host: names.into_iter().next_back().unwrap_or(address), port })
    }

    /// Without a port, whether any port of the host is open.
    fn is_open(&self, reach: &Reach, host: &Host, port: Option<u16>) -> bool {
        let is_web = port.is_none_or(|port| WEB_PORTS.contains(&port));
        let is_target = |target: &Endpoint| {
            // A site that is called over HTTP may move the caller to HTTPS.
            let upgrades = is_web && target.port.is_none_or(|port| WEB_PORTS.contains(&port));
            target.host == *host && (port.is_none() || target.port == port || upgrades)
        };
        let is_browsing = reach.is_browser && !self.visited.is_empty();
        self.rules(reach).any(|rule| rule.matches(host, port))
            || self.visits.values().any(|trip| is_target(&trip.target))
            || self.visits.values().any(|trip| is_web && trip.redirects.contains(host))
            || (is_browsing && self.visited.iter().any(is_target))
            || (is_browsing && is_web && host.class() == AddressClass::Public)
    }

    fn rules<'a>(&'a self, reach: &'a Reach) -> impl Iterator<Item = &'a HostRule> {
        reach.hosts.iter().chain(&self.approved)
    }

    fn refuse(&mut self, endpoint: Endpoint) -> (bool, Option<Notice>) {
        let is_new = !self.refused.contains(&endpoint);
        if self.told.contains(&endpoint) || (is_new && self.refused.len() == REPORTED_REFUSALS) {
            return (false, None);
        }
        self.refused.extend(is_new.then(|| endpoint.clone()));
        self.told.push(endpoint.clone());
        (false, Some(Notice::Refused(endpoint)))
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.gate.state.lock().visits.remove(&self.id);
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC: &str = "203.0.113.7:443";

    struct Server(Gate, Reach, Arc<Mutex<Vec<Notice>>>);

    impl Server {
        fn new(hosts: &[&str], is_browser: bool) -> Self {
            let notices = Arc::new(Mutex::new(Vec::new()));
            let log = notices.clone();
            let hosts = hosts.iter().map(|host| host.parse().unwrap()).collect();
            Self(Gate::new(move |it| log.lock().push(it)), Reach { hosts, is_browser }, notices)
        }

        fn looks_up(&self, name: &str) -> bool {
            self.0.answer(&self.1, &Question::LookUp(name.into()))
        }

        fn connects(&self, name: &str, address: &str) -> bool {
            self.0.answer(&self.1, &Question::Connect(address.parse().unwrap(), vec![name.into()]))
        }

        fn visit(&self, target: &str) -> Visit {
            self.0.visit(Endpoint::parse(target).unwrap())
        }
    }

    #[test]
    fn an_unlisted_host_is_refused_and_told_once_until_it_is_approved() {
        let server = Server::new(&["api.example.com:443"], false);
        assert!(server.looks_up("api.example.com") && server.connects("api.example.com", PUBLIC));
        assert!(!server.looks_up("other.example.com") && !server.looks_up("other.example.com"));
        assert_eq!(
            *server.2.lock(),
            [Notice::Refused(Endpoint::parse("other.example.com").unwrap())]
        );
        assert!(!server.connects("api.example.com", "203.0.113.7:22"));

        server.0.set_approved(Vec::new());
        assert!(!server.looks_up("other.example.com"));
        assert_eq!(server.2.lock().len(), 3);

        server.0.set_approved(vec!["other.example.com".parse().unwrap()]);
        assert!(server.looks_up("other.example.com"));
    }

    #[test]
    fn only_a_name_that_the_user_wrote_out_leads_to_a_private_address() {
        let server = Server::new(&["db.example.com", "*.example.org"], false);
        let _visit = server.visit("example.net:443");
        assert!(server.connects("db.example.com", "10.0.0.5:5432"));
        assert!(!server.connects("db.example.com", "169.254.0.9:80"));
        assert!(!server.connects("a.example.org", "10.0.0.5:443"));
        assert!(!server.connects("example.net", "[::ffff:127.0.0.1]:443"));
    }

    #[test]
    fn a_visit_opens_its_host_and_a_few_public_redirects_while_it_lasts() {
        let server = Server::new(&[], false);
        let visit = server.visit("example.com:80");
        assert!(server.connects("example.com", PUBLIC));
        assert!(!server.looks_up("wiki.internal"));
        assert_eq!((0..9).filter(|n| server.looks_up(&format!("r{n}.example.com"))).count(), 5);
        assert!(server.connects("r0.example.com", PUBLIC));
        assert!(!server.connects("r0.example.com", "203.0.113.7:25"));
        drop(visit);
        assert!(!server.looks_up("example.com") && !server.connects("r0.example.com", PUBLIC));
    }

    #[test]
    fn a_browser_keeps_its_page_and_loads_public_parts() {
        let browser = Server::new(&[], true);
        assert!(!browser.looks_up("cdn.example.com"));
        drop(browser.visit("localhost:3000"));
        assert!(browser.connects("localhost", "127.0.0.1:3000"));
        assert!(browser.looks_up("cdn.example.com") && browser.connects("cdn.example.com", PUBLIC));
        assert!(!browser.connects("localhost", "127.0.0.1:3001"));
        assert!(!browser.connects("cdn.example.com", "192.168.0.1:443"));
    }
}
