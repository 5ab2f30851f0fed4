//! The yardstick: nginx as a plain hop, at its best.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Process;

pub(crate) fn start(folder: &Path, backend: SocketAddr) -> Result<(Process, SocketAddr)> {
    // nginx cannot choose a port itself.
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let file = folder.join("nginx.conf");
    std::fs::write(&file, configuration(address, backend))?;

    // Debian installs it outside an ordinary user's PATH.
    let program =
        Some("/usr/sbin/nginx").filter(|path| Path::new(path).exists()).unwrap_or("nginx");
    let mut command = Command::new(program);
    command.args(["-e", "stderr", "-p"]).arg(folder).arg("-c").arg(file);
    let mut process =
        Process::spawn(&mut command).context("install nginx, or leave it out of --targets")?;
    process.wait_until(|_| TcpStream::connect(address).ok())?;
    Ok((process, address))
}

fn configuration(address: SocketAddr, backend: SocketAddr) -> String {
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
