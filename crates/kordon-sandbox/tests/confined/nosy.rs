//! A server that tries whatever each line of its input says, and answers with the outcome.

use std::fs;
use std::io::{self, Error};
use std::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};

use rustix::process::{Pid, Signal, kill_process};

pub(crate) const ROLE: &str = "NOSY_ROLE";

pub(crate) fn run_if_asked() -> Option<ExitCode> {
    if std::env::args().any(|arg| arg == "--eval") {
        return Some(install());
    }
    match std::env::var(ROLE).ok()?.as_str() {
        "server" => io::stdin().lines().map_while(Result::ok).for_each(|line| {
            match attempt(&line.split(' ').collect::<Vec<_>>()) {
                Ok(outcome) => println!("ok {outcome:?}"),
                Err(error) => println!("failed {error}"),
            }
        }),
        "parent" => crate::world::be_a_parent(),
        _ => std::thread::sleep(std::time::Duration::from_secs(60)),
    }
    Some(ExitCode::SUCCESS)
}

/// A process that only waits.
pub(crate) fn idler() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(ROLE, "idler").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Stands in for `npx` while it installs, and notes in the cache what it could do.
fn install() -> ExitCode {
    let variable = |name| std::env::var(name).unwrap();
    let registry = variable("npm_config_registry").replace("http://", "");
    let attempts = [
        ["connect", &registry],
        ["variable", ROLE],
        ["read", &(variable("HOME") + "/project/README")],
    ];
    let outcomes = attempts.map(|words| attempt(&words).is_ok());
    fs::write(variable("XDG_CACHE_HOME") + "/installed", format!("{outcomes:?}")).unwrap();
    ExitCode::SUCCESS
}

fn attempt(words: &[&str]) -> io::Result<String> {
    match *words {
        ["read", path] => return fs::read_to_string(path),
        ["variable", name] => return std::env::var(name).map_err(Error::other),
        ["daemon"] => return Ok(idler().process_group(0).spawn()?.id().to_string()),
        ["probe"] => drop(kordon_sandbox::probe().map_err(Error::other)?),
        ["write", path] => fs::write(path, "written")?,
        ["mkdir", path] => fs::create_dir(path)?,
        ["remove", path] => fs::remove_file(path)?,
        ["rename", from, to] => fs::rename(from, to)?,
        ["link", from, to] => fs::hard_link(from, to)?,
        ["symlink", from, to] => std::os::unix::fs::symlink(from, to)?,
        ["chmod", path] => fs::set_permissions(path, PermissionsExt::from_mode(0o666))?,
        ["signal", pid] => {
            kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::CONT)?
        }
        ["connect", address] => drop(TcpStream::connect(address)?),
        ["lookup", name] => drop((name, 0).to_socket_addrs()?),
        ["datagram", address] => drop(UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", address)?),
        ["socket", path] => drop(UnixStream::connect(path)?),
        #[cfg(target_os = "linux")]
        ["abstract", name] => {
            use std::os::linux::net::SocketAddrExt;
            let address = std::os::unix::net::SocketAddr::from_abstract_name(name)?;
            UnixStream::connect_addr(&address)?;
        }
        ["talk-to-itself"] => {
            let path = std::env::temp_dir().join("socket");
            let listeners = (TcpListener::bind("127.0.0.1:0")?, UnixListener::bind(&path)?);
            TcpStream::connect(listeners.0.local_addr()?)?;
            UnixStream::connect(path)?;
        }
        ["hoard", megabytes] => {
            std::hint::black_box(vec![1_u8; megabytes.parse::<usize>().unwrap() << 20].leak());
        }
        _ => return Err(Error::other("no such attempt")),
    }
    Ok(String::new())
}
