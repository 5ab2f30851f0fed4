//! `kordon serve`

use std::net::SocketAddr;

use anyhow::{Context, Result, anyhow, ensure};
use kordon_config::{Config, Template};
use kordon_gateway::listen::{Listeners, Tls, serve_http};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The address to listen on; a port alone means loopback
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7465")]
    listen: String,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    let stop = workspace::stop_signal()?;
    let gateway = workspace::gateway(options).await?;
    let config = gateway.config();
    allow_many_descriptors();

    let (tls, (callers, address)) = (tls(&config)?, listen(&args.listen).await?);
    ensure!(
        tls.is_some() || address.ip().is_loopback() || config.serve.plain_http,
        "tokens could be overheard on {address}: set serve.tls.certificate and serve.tls.key, or \
         `serve.plain_http = true` if a proxy in front speaks TLS"
    );
    if let Some(webhook) = &config.approvals.webhook {
        webhook.resolve().map_err(|cause| anyhow!("approvals.webhook: {cause}"))?;
    }
    gateway.start_telemetry().map_err(|cause| anyhow!("telemetry.traces: {cause}"))?;
    let mut operators = None;
    if let Some(address) = &config.telemetry.listen {
        let (listener, address) = listen(&address.resolve()?).await?;
        output::note(&format!("health and metrics on http://{address}/metrics"));
        operators = Some(listener);
    }

    let scheme = if tls.is_some() { "https" } else { "http" };
    output::note(&format!("listening on {scheme}://{address}/mcp"));
    let console = kordon_console::for_team(gateway.clone());
    serve_http(gateway.clone(), Listeners { callers, tls, operators, console }, Box::pin(stop))
        .await;
    gateway.shut_down().await;
    Ok(Status::Fine)
}

async fn listen(address: &str) -> Result<(TcpListener, SocketAddr)> {
    let address = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.into(),
    };
    let listener =
        TcpListener::bind(&address).await.with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

fn tls(config: &Config) -> Result<Option<Tls>> {
    let Some(files) = &config.serve.tls else { return Ok(None) };
    let read = |name: &Template| {
        let path = config.path.with_file_name("").join(name.resolve()?);
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    let tls = Tls::from_pem(&read(&files.certificate)?, &read(&files.key)?);
    tls.map(Some).map_err(|cause| anyhow!("serve.tls: {cause}"))
}

/// Each call in flight takes two, and the usual soft limit is 1,024.
fn allow_many_descriptors() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(1 << 16);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: limit.current.map(|now| now.max(wanted)), ..limit },
    );
}
