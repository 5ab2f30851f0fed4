//! The console of one person at this machine.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::serve::Listener;
use kordon_gateway::Gateway;
use tokio::net::{TcpListener, TcpStream};

use crate::{Console, ROOT, sign_in};

/// Listens on loopback, and lets people in by one-time links.
#[derive(Debug)]
pub struct Local {
    console: Arc<Console>,
    address: SocketAddr,
}

/// On Linux any account can read the command line that hands a link to the browser. So their
/// connections are dropped.
struct OwnConnections(TcpListener);

impl Local {
    /// Also returns the work of serving, which never ends. With port 0, any free one is taken.
    pub async fn listen(
        gateway: Arc<Gateway>,
        port: u16,
    ) -> io::Result<(Self, impl Future<Output = io::Result<()>>)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let address = listener.local_addr()?;
        // A browser sends a cookie to every port of loopback, so also to any program that listens
        // on one. But only on the cookie's path, which that program cannot guess.
        let base = format!("{ROOT}/{}", hex::encode(kordon_store::random::<12>()));
        let console = Console::new(gateway, true, base);
        let serving = axum::serve(OwnConnections(listener), console.clone().router());
        Ok((Self { console, address }, serving.into_future()))
    }

    /// Signs `user` in, once.
    pub async fn link(&self, user: &str) -> kordon_store::Result<String> {
        Ok(format!("http://{}{}", self.address, sign_in::link(&self.console, user).await?))
    }
}

impl Listener for OwnConnections {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.0).await;
            let ports = (peer.port(), self.local_addr().map_or(0, |own| own.port()));
            let has_stranger = |table| {
                let table = std::fs::read_to_string(table).unwrap_or_default();
                is_strangers(&table, ports, rustix::process::geteuid().as_raw())
            };
            if !["/proc/net/tcp", "/proc/net/tcp6"].into_iter().any(has_stranger) {
                let _ = stream.set_nodelay(true);
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// Whether the kernel's table gives the socket between these ports to another account. Root is no
/// stranger: it forwards ports, as into WSL.
fn is_strangers(table: &str, (from, to): (u16, u16), own: u32) -> bool {
    let (from, to, own) = (format!(":{from:04X}"), format!(":{to:04X}"), own.to_string());
    table.lines().any(|line| match *line.split_whitespace().collect::<Vec<_>>() {
        [_, local, remote, _, _, _, _, owner, ..] => {
            local.ends_with(&from) && remote.ends_with(&to) && owner != own && owner != "0"
        }
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::is_strangers;

    #[test]
    fn only_another_accounts_socket_is_a_strangers() {
        let row = |owner: u32| {
            format!("3: 0100007F:C350 0100007F:1D2A 01 0:0 00:0 0 {owner} 0 8812 1 0 20 4 30 10 -1")
        };
        let verdicts = [1001, 1000, 0].map(|owner| is_strangers(&row(owner), (50000, 7466), 1000));
        assert_eq!(verdicts, [true, false, false]);
        assert!(!is_strangers(&row(1001), (50001, 7466), 1000));
    }
}
