//! Connects and listens for a server. The warden acts on the server's own socket with its own copy
//! of the address, so what was checked is what is dialled, and the data never passes through it.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4, SocketAddrV6, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketAddrUnix, sockopt};

use super::call::{Call, Reply};
use super::paths::{name_of, open_exactly, real};
use crate::warden::dns;
use crate::warden::network::Network;

/// Connections to this address end at the warden. Nothing listens there.
pub(super) const NAME_SERVER: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(127, 0, 53, 53), 53);
const RESOLVER_PATIENCE: Duration = Duration::from_secs(30);
const MAX_ADDRESS_BYTES: u32 = 128;

pub(super) struct Sockets {
    network: Network,
    /// Unix sockets, and folders of them, that the server may connect to.
    paths: Vec<PathBuf>,
    /// Where the server itself listens, with the socket's inode.
    own: Mutex<Vec<(SocketAddr, u64)>>,
}

enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
}

impl Sockets {
    pub(super) fn new(network: Network, paths: Vec<PathBuf>) -> Self {
        Self { network, paths, own: Mutex::default() }
    }

    /// Replies itself, since it goes on to serve a connection to the name server.
    pub(super) fn connect(&self, call: &Call) {
        let outcome = Address::of(call).and_then(|address| Ok((call.socket()?, address)));
        let outcome = outcome.and_then(|(socket, address)| match address {
            Address::Internet(to) if to == NAME_SERVER.into() => self.serve_names(call, socket),
            Address::Internet(to) if self.is_own(to) || self.network.may_connect(to) => {
                net::connect(socket, &to).map(|()| call.reply(Ok(Reply::Done)))
            }
            Address::Internet(_) => Err(Errno::ACCESS),
            Address::Path(path) => self
                .connect_to_path(&socket, call.locate(libc::AT_FDCWD, path)?)
                .map(|()| call.reply(Ok(Reply::Done))),
        });
        if let Err(error) = outcome {
            call.reply(Err(error));
        }
    }

    /// A server may listen, as for a sign-in callback, but only this machine gets through.
    pub(super) fn listen(&self, call: &Call) -> Result<Reply> {
        let socket = call.socket()?;
        let backlog = call.args[1] as i32;
        if sockopt::socket_domain(&socket)? == AddressFamily::UNIX {
            // An abstract name is open to every process, whatever the files allow.
            let name = SocketAddrUnix::try_from(net::getsockname(&socket)?)?;
            name.path_bytes().ok_or(Errno::ACCESS)?;
            return net::listen(socket, backlog).map(|()| Reply::Done);
        }
        let inode = rustix::fs::fstat(&socket)?.st_ino;
        let mut own = self.own.lock();
        if own.iter().all(|&(_, known)| known != inode) {
            bind_to_loopback_device(&socket)?;
        }
        net::listen(&socket, backlog)?;
        let address = SocketAddr::try_from(net::getsockname(&socket)?)?;
        own.retain(|&(known, _)| known != address);
        own.push((address, inode));
        if address.is_ipv6() && address.ip().is_unspecified() && !sockopt::ipv6_v6only(&socket)? {
            own.push(((Ipv4Addr::UNSPECIFIED, address.port()).into(), inode));
        }
        Ok(Reply::Done)
    }

    fn is_own(&self, to: SocketAddr) -> bool {
        let covers = |bound: IpAddr| {
            bound == to.ip() || (bound.is_unspecified() && bound.is_ipv4() == to.is_ipv4())
        };
        to.ip().is_loopback()
            && self.own.lock().iter().any(|&(bound, inode)| {
                bound.port() == to.port() && covers(bound.ip()) && is_listening(inode, to.port())
            })
    }

    fn connect_to_path(&self, socket: &OwnedFd, path: PathBuf) -> Result<()> {
        let path = real(&path)?;
        if !self.paths.iter().any(|allowed| path.starts_with(allowed)) {
            return Err(Errno::ACCESS);
        }
        let file = open_exactly(&path, OFlags::PATH)?;
        net::connect(socket, &SocketAddrUnix::new(name_of(&file))?)
    }

    fn serve_names(&self, call: &Call, socket: OwnedFd) -> Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(|_| Errno::AGAIN)?;
        sockopt::set_socket_timeout(&listener, sockopt::Timeout::Recv, Some(RESOLVER_PATIENCE))?;
        let outcome = net::connect(&socket, &net::getsockname(&listener)?);
        if !matches!(outcome, Ok(()) | Err(Errno::INPROGRESS)) {
            return outcome;
        }
        let caller = SocketAddr::try_from(net::getsockname(socket)?)?;
        call.reply(outcome.map(|()| Reply::Done));
        // Another process could reach the port first. The stream inherits the time limit.
        let mut accepted = std::iter::from_fn(move || listener.accept().ok());
        if let Some((stream, _)) = accepted.find(|(_, peer)| *peer == caller) {
            drop(accepted);
            let _ = stream.set_nodelay(true);
            let _ = dns::serve(stream, |name| self.network.look_up(name));
        }
        Ok(())
    }
}

impl Address {
    fn of(call: &Call) -> Result<Self> {
        let [_, address, length, ..] = call.args;
        let bytes = call.bytes(address, (length as u32).min(MAX_ADDRESS_BYTES) as usize)?;
        Self::parse(&bytes).ok_or(Errno::ACCESS)
    }

    /// Knows no abstract Unix addresses, which are therefore refused.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let port = || rest.first_chunk().copied().map(u16::from_be_bytes);
        Some(match u16::from_ne_bytes(*family).into() {
            libc::AF_INET => Self::Internet((*rest.get(2..)?.first_chunk::<4>()?, port()?).into()),
            libc::AF_INET6 => {
                let (address, scope) = rest.get(6..)?.split_first_chunk::<16>()?;
                let scope = scope.first_chunk().copied().map_or(0, u32::from_ne_bytes);
                Self::Internet(SocketAddrV6::new((*address).into(), port()?, 0, scope).into())
            }
            libc::AF_UNIX => {
                let path = rest.split(|&byte| byte == 0).next().filter(|path| !path.is_empty())?;
                Self::Path(OsStr::from_bytes(path).into())
            }
            _ => return None,
        })
    }
}

/// Once the server has closed its listener, the port may be someone else's.
fn is_listening(inode: u64, port: u16) -> bool {
    const LISTEN: &str = "0A";
    let (inode, port) = (inode.to_string(), format!(":{port:04X}"));
    let mut tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(std::fs::read_to_string);
    tables.any(|table| {
        table.lines().any(|row| {
            let row: Vec<_> = row.split_whitespace().collect();
            matches!(row[..], [_, local, _, LISTEN, _, _, _, _, _, id, ..] if id == inode && local.ends_with(&port))
        })
    })
}

/// Only a privileged process can undo this.
#[expect(unsafe_code, reason = "rustix lacks this option")]
fn bind_to_loopback_device(socket: &OwnedFd) -> Result<()> {
    let (fd, name) = (socket.as_raw_fd(), c"lo".as_ptr().cast());
    // SAFETY: the name is two readable bytes, as the length says.
    match unsafe { libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, name, 2) } {
        0 => Ok(()),
        _ => Err(Errno::ACCESS),
    }
}
