//! Confinement on macOS. Seatbelt cannot tell hosts apart, so they are reached through a proxy.

use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::thread;

use kordon_labels::Endpoint;
use rustix::process::Pid;

use super::network::Network;
use crate::orders::Step;

pub(crate) const MECHANISM: &str = "Seatbelt";
pub(crate) const FIX: &str = "run Kordon on macOS outside any other sandbox, or on Linux";
pub(crate) const LIMITS: &[&str] = &[
    "hosts other than listed loopback ports are reached only by programs that honour HTTPS_PROXY",
    "memory and process counts are not capped",
];

const MAX_HEAD: u64 = 16 << 10;

const BASE: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.trustd.agent"))
(allow network-bind network-inbound (local ip "localhost:*"))
"#;

pub(super) fn start(mut step: Step, network: Network) -> io::Result<Pid> {
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = proxy.local_addr()?;
    step.local_ports.push(address.port());
    let profile = profile(&step);

    let program = &mut step.program;
    let command = std::mem::replace(&mut program.command, "/usr/bin/sandbox-exec".into());
    program.args.splice(..0, ["-p".into(), profile, "--".into(), command]);
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        program.env.insert(name.into(), format!("http://{address}"));
    }
    program.env.insert("NODE_USE_ENV_PROXY".into(), "1".into());

    let network = Arc::new(network);
    thread::spawn(move || {
        for client in proxy.incoming().flatten() {
            let network = network.clone();
            thread::spawn(move || relay(&client, &network));
        }
    });
    super::spawn(super::command_for(step.phase, program)?.process_group(0))
}

pub(super) fn tie_to_warden(_: &mut Command) -> io::Result<()> {
    Ok(())
}

pub(crate) fn check_from_inside() -> io::Result<()> {
    Ok(())
}

pub(super) fn kill_descendants() {}

pub(super) fn census() -> (u32, u32) {
    (0, 0)
}

fn profile(Step { files, sockets, local_ports, .. }: &Step) -> String {
    let subpath = |path: &Path| {
        let path = path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        format!(r#"(subpath "{path}")"#)
    };
    let mut profile = String::from(BASE);
    for (grants, rights) in [(&files.read, "file-read*"), (&files.write, "file-read* file-write*")]
    {
        for grant in grants {
            let except = files.hidden_in(grant).map(|it| format!(" (require-not {})", subpath(it)));
            let except: String = except.collect();
            let _ = writeln!(profile, "(allow {rights} (require-all {}{except}))", subpath(grant));
            // Renaming a folder would carry what is hidden in it out from under its rule.
            let parents = files.hidden_in(grant).flat_map(|hidden| hidden.ancestors().skip(1));
            for parent in parents.filter(|parent| parent.starts_with(grant)) {
                let literal = subpath(parent).replacen("subpath", "literal", 1);
                let _ = writeln!(profile, "(deny file-write-unlink {literal})");
            }
        }
    }
    for socket in sockets {
        let _ = writeln!(profile, "(allow network-bind network-outbound {})", subpath(socket));
    }
    for port in local_ports {
        let _ = writeln!(profile, r#"(allow network-outbound (remote tcp "localhost:{port}"))"#);
    }
    profile
}

/// Serves one `CONNECT`, or one connection's worth of plain HTTP.
fn relay(mut client: &TcpStream, network: &Network) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    let mut head = String::new();
    let mut limited = reader.by_ref().take(MAX_HEAD);
    while limited.read_line(&mut head)? > "\r\n".len() {}

    let Some(server) = dial(&head, network) else {
        return client.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    };
    if head.starts_with("CONNECT ") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    } else {
        (&server).write_all(head.as_bytes())?;
    }
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut reader, &mut &server).and(server.shutdown(Shutdown::Write)));
        io::copy(&mut &server, &mut client).and(client.shutdown(Shutdown::Both))
    })
}

fn dial(head: &str, network: &Network) -> Option<TcpStream> {
    let target = head.split(' ').nth(1)?;
    let authority = target.trim_start_matches("http://").split('/').next()?;
    let Endpoint { host, port } = Endpoint::parse(authority).ok()?;
    let addresses = host.name().map_or(Vec::from_iter(host.address()), |it| network.look_up(it));
    let addresses = addresses.into_iter().map(|ip| SocketAddr::new(ip, port.unwrap_or(80)));
    addresses.filter(|to| network.may_connect(*to)).find_map(|to| TcpStream::connect(to).ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Files;
    use crate::orders::Phase;

    #[test]
    fn a_grant_leaves_out_what_is_hidden_in_it() {
        let (write, hidden) = (vec!["/a \"b\"".into()], vec!["/a \"b\"/.ssh".into()]);
        let program =
            crate::Program { command: "x".into(), args: vec![], env: [].into(), cwd: None };
        let files = Files { write, hidden, ..Files::default() };
        let step =
            Step { phase: Phase::Serving, program, files, sockets: vec![], local_ports: vec![] };
        let rule = r#"(require-all (subpath "/a \"b\"") (require-not (subpath "/a \"b\"/.ssh")))"#;
        assert!(profile(&step).contains(rule));
    }
}
