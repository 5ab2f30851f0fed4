//! Looks names up for a server, and remembers which addresses it was given.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::orders::{Phase, Question};

/// How many of the names that share an address are remembered.
const NAMES_PER_ADDRESS: usize = 32;

pub(crate) struct Network {
    line: Arc<Mutex<UnixStream>>,
    phase: Phase,
    names: Mutex<HashMap<IpAddr, Vec<String>>>,
}

impl Network {
    pub(super) fn new(line: Arc<Mutex<UnixStream>>, phase: Phase) -> Self {
        let local = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
        let names = local.map(|address| (address, vec!["localhost".into()]));
        Self { line, phase, names: Mutex::new(names.into()) }
    }

    /// Nothing for a refused name, which never leaves this machine.
    pub(super) fn look_up(&self, name: &str) -> Vec<IpAddr> {
        if !self.ask(Question::LookUp(name.into())) {
            return Vec::new();
        }
        let found = (name, 0).to_socket_addrs().into_iter().flatten();
        let addresses: Vec<_> = found.map(|address| address.ip().to_canonical()).collect();
        let mut book = self.names.lock();
        for address in &addresses {
            let names = book.entry(*address).or_default();
            names.retain(|known| known != name);
            if names.len() == NAMES_PER_ADDRESS {
                names.remove(0);
            }
            names.push(name.into());
        }
        addresses
    }

    pub(super) fn may_connect(&self, to: SocketAddr) -> bool {
        let names = self.names.lock().get(&to.ip().to_canonical()).cloned();
        self.ask(Question::Connect(to, names.unwrap_or_default()))
    }

    fn ask(&self, question: Question) -> bool {
        let exchange = || -> io::Result<bool> {
            let text = serde_json::to_string(&(self.phase, question))? + "\n";
            let (mut line, mut answer) = (self.line.lock(), [0]);
            line.write_all(text.as_bytes())?;
            line.read_exact(&mut answer)?;
            Ok(answer == [1])
        };
        exchange().unwrap_or(false)
    }
}
