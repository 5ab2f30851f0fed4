//! `kordon console`

use std::io::{ErrorKind, IsTerminal};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kordon_console::Local;
use kordon_gateway::Gateway;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::output::{self, Status};
use crate::{Options, workspace};

/// A browser keeps its leave to show notifications by port.
const USUAL_PORT: u16 = 7466;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The port on loopback [default: 7466, or a free one if that is taken]
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,
    /// Only print the link, and start no browser
    #[arg(long)]
    no_browser: bool,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    ensure!(
        std::io::stdin().is_terminal(),
        "whoever has the console's link can approve calls: run this in a terminal of your own"
    );
    workspace::with_gateway(options, async |gateway| open(gateway, &args).await).await?;
    Ok(Status::Fine)
}

/// Serves the pages until the process is told to stop.
pub(crate) async fn open(gateway: &Arc<Gateway>, args: &Args) -> Result<()> {
    let (stop, port) = (workspace::stop_signal()?, args.port.unwrap_or(USUAL_PORT));
    let listening = match Local::listen(gateway.clone(), port).await {
        Err(error) if error.kind() == ErrorKind::AddrInUse && args.port.is_none() => {
            Local::listen(gateway.clone(), 0).await
        }
        listening => listening,
    };
    let (console, serving) = listening.with_context(|| format!("cannot listen on port {port}"))?;
    // Takes up what a process that crashed has left in its journal.
    gateway.store().index_audit().await?;
    tokio::select! {
        outcome = serving => Ok(outcome?),
        outcome = hand_out_links(&console, !args.no_browser) => outcome,
        () = stop => Ok(()),
    }
}

async fn hand_out_links(console: &Local, opens_browser: bool) -> Result<()> {
    let (user, mut typed) = (workspace::user_name(), BufReader::new(tokio::io::stdin()).lines());
    if opens_browser && has_desktop() {
        let link = console.link(&user).await?;
        // If no browser starts, the printed link will do.
        tokio::task::spawn_blocking(move || webbrowser::open(&link));
    }
    output::note("The console is open. A link works once; Enter prints another, and Ctrl-C stops.");
    loop {
        output::text(&console.link(&user).await?)?;
        if typed.next_line().await?.is_none() {
            return std::future::pending().await;
        }
    }
}

/// Without one, a text browser might take over the terminal.
fn has_desktop() -> bool {
    let signs = ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"];
    cfg!(target_os = "macos") || signs.iter().any(|name| std::env::var_os(name).is_some())
}
