//! What Kordon is compared with: nginx as a plain hop at its best, and other gateways.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::client::SERVER;
use crate::process::Process;

pub(crate) fn nginx(folder: &Path, backend: SocketAddr) -> Result<(Process, SocketAddr)> {
    // Debian installs it outside an ordinary user's PATH.
    let program =
        Some("/usr/sbin/nginx").filter(|path| Path::new(path).exists()).unwrap_or("nginx");
    let mut command = Command::new(program);
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder);
    let address = free_address()?;
    std::fs::write(folder.join("nginx.conf"), nginx_configuration(address, backend))?;
    start(command, address)
}

/// With no guard, and no log line for a call.
pub(crate) fn mcp_proxy(folder: &Path, backend: SocketAddr) -> Result<(Process, SocketAddr)> {
    let (address, file) = (free_address()?, folder.join("proxy.toml"));
    let configuration = format!(
        r#"proxy = {{ name = "bench", listen = {{ host = "127.0.0.1", port = {} }} }}
observability.log_level = "error"
backends = [{{ name = "{SERVER}", transport = "http", url = "http://{backend}/mcp" }}]
"#,
        address.port()
    );
    std::fs::write(&file, configuration)?;
    let mut command = Command::new("mcp-proxy");
    command.arg("--config").arg(file);
    start(command, address)
}

pub(crate) fn other(line: &str, backend: SocketAddr) -> Result<(Process, SocketAddr)> {
    let (address, mut command) = (free_address()?, Command::new("sh"));
    command.args(["-c", &format!("exec {line}")]);
    command.env("PORT", address.port().to_string()).env("BACKEND", format!("http://{backend}/mcp"));
    start(command, address)
}

/// Not every program can choose a port itself.
fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

fn start(mut command: Command, address: SocketAddr) -> Result<(Process, SocketAddr)> {
    let mut process =
        Process::spawn(&mut command).context("install it, or leave it out of --targets")?;
    process.wait_until(|_| TcpStream::connect(address).ok())?;
    Ok((process, address))
}

fn nginx_configuration(address: SocketAddr, backend: SocketAddr) -> String {
    format!(
        r#"
# One worker and no master, so that one process holds all of the cost.
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{ worker_connections 2048; }}
http {{
    access_log off;
    keepalive_requests 100000000;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    upstream backend {{
        server {backend};
        keepalive 512;
        keepalive_requests 100000000;
    }}
    server {{
        listen {address};
        location / {{
            proxy_pass http://backend;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            # A 64 KiB result takes one read and one write, and nothing goes to disk.
            proxy_buffer_size 80k;
            proxy_buffers 8 80k;
            proxy_max_temp_file_size 0;
        }}
    }}
}}
"#
    )
}
