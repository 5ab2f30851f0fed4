//! `kordon sessions`

use anyhow::{Result, ensure};

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, Default, clap::Subcommand)]
pub(crate) enum Command {
    /// List the sessions, each with the private sources that it has read
    #[default]
    List,
    /// Have a session forget what it has read. First end the conversations that belong to it
    Reset {
        /// As listed; IDENTITY or IDENTITY/CLIENT takes in all that are under it
        session: String,
    },
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    let store = workspace::store().await?;
    let mut sessions = store.sessions().await?;
    match command {
        Command::List => {
            output::listing(options.json, &sessions, ["SESSION", "HAS READ"], |session| {
                [session.session.clone(), session.sources.join(", ")]
            })?
        }
        Command::Reset { session: name } => {
            sessions
                .retain(|session| format!("{}/", session.session).starts_with(&format!("{name}/")));
            ensure!(!sessions.is_empty(), "no session is called {name}; see `kordon sessions`");
            for session in &sessions {
                store.forget(session).await?;
                output::note(&format!("Reset {}.", session.session));
            }
            tokio::time::sleep(kordon_gateway::LEASE).await;
        }
    }
    Ok(Status::Fine)
}
