//! `kordon serve`

use anyhow::{Context, Result};
use kordon_gateway::listen::serve_http;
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
    // Each call in flight takes two descriptors, and the usual soft limit is 1,024.
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(1 << 16);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: limit.current.map(|now| now.max(wanted)), ..limit },
    );

    let address = match args.listen.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => args.listen,
    };
    let listener =
        TcpListener::bind(&address).await.with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    output::note(&format!("listening on http://{address}/mcp"));
    if !address.ip().is_loopback() {
        output::note(
            "warning: this is plain HTTP; put a TLS proxy in front, or tokens can be overheard",
        );
    }
    serve_http(gateway.clone(), listener, stop).await;
    gateway.shut_down().await;
    Ok(Status::Fine)
}
