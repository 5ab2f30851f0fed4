//! `kordon pins`

use anyhow::{Result, ensure};

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the pinned definitions; `--json` shows them whole, with what is offered now
    List { server: Option<String> },
    /// Pin what a server offers now, in place of what it offered first
    Accept {
        server: String,
        /// Only this tool or prompt
        name: Option<String>,
    },
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    let store = workspace::store().await?;
    match command {
        Command::List { server } => {
            let pins = store.pins(server.as_deref()).await?;
            output::listing(
                options.json,
                &pins,
                ["SERVER", "KIND", "NAME", "DIGEST", "PINNED", "STATE"],
                |pin| {
                    let state = if pin.offered.is_some() { "changed" } else { "current" };
                    let (digest, time) =
                        (format!("{:.12}", pin.digest), output::local_time(pin.pinned));
                    [
                        pin.server.clone(),
                        pin.kind.to_string(),
                        pin.name.clone(),
                        digest,
                        time,
                        state.into(),
                    ]
                },
            )?;
        }
        Command::Accept { server, name } => {
            let mut accepted = 0;
            for pin in store.pins(Some(&server)).await? {
                if name.as_ref().is_none_or(|name| *name == pin.name)
                    && store.accept_pin(&pin).await?
                {
                    output::note(&format!("Accepted {} of {server}.", pin.name));
                    accepted += 1;
                }
            }
            ensure!(accepted > 0, "no change is waiting there; see `kordon pins list`");
        }
    }
    Ok(Status::Fine)
}
