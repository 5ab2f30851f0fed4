//! `kordon run`

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use anyhow::Result;
use kordon_gateway::listen::serve_stdio;
use rustix::fs::{FileType, fstat};
use tokio::net::unix::pipe;

use crate::output::Status;
use crate::{Options, workspace};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The client's name in the policy and the audit log
    #[arg(long, value_name = "NAME", default_value = "stdio", value_parser = super::token::plain_name)]
    client: String,
    /// Offer only this server, under its own names
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Offer only these servers, together
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', conflicts_with = "server")]
    only: Vec<String>,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    let stop = workspace::stop_signal()?;
    let gateway = workspace::gateway(options).await?;
    if !args.only.is_empty() {
        gateway.offer_only(args.only)?;
    }
    let session =
        gateway.session(workspace::local_principal(&args.client), args.server.as_deref())?;
    // Tokio's own standard streams cost two thread switches a message.
    match (pollable(io::stdin())?, pollable(io::stdout())?) {
        (Some(input), Some(output)) => {
            rustix::io::ioctl_fionbio(&input, true)?;
            rustix::io::ioctl_fionbio(&output, true)?;
            let input = pipe::Receiver::from_owned_fd_unchecked(input)?;
            serve_stdio(session, input, pipe::Sender::from_owned_fd_unchecked(output)?, stop).await;
        }
        _ => serve_stdio(session, tokio::io::stdin(), tokio::io::stdout(), stop).await,
    }
    gateway.shut_down().await;
    Ok(Status::Fine)
}

fn pollable(stream: impl AsFd) -> io::Result<Option<OwnedFd>> {
    let kind = FileType::from_raw_mode(fstat(&stream)?.st_mode);
    matches!(kind, FileType::Fifo | FileType::Socket)
        .then(|| stream.as_fd().try_clone_to_owned())
        .transpose()
}
