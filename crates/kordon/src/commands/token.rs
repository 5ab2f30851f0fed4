//! `kordon token`

use anyhow::{Context, Result, ensure};

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Print a new token. Its name is its holder's identity
    Create { name: String },
    /// List the tokens, without their secrets
    List,
    /// Revoke a token, within a second
    Revoke { name: String },
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    let store = workspace::store().await?;
    match command {
        Command::Create { name } => {
            let is_plain =
                !name.is_empty() && name.len() <= 128 && kordon_inspect::inert(&name) == name;
            ensure!(
                is_plain && !name.contains('/'),
                "a name is 1 to 128 printable characters, without `/`"
            );
            let secret = store.create_token(&name).await?;
            let secret =
                secret.with_context(|| format!("{name} has a token already; revoke it first"))?;
            match options.json {
                true => output::json(&serde_json::json!({"name": name, "token": secret}))?,
                false => output::text(&secret)?,
            }
        }
        Command::List => {
            output::listing(options.json, &store.tokens().await?, ["NAME", "CREATED"], |token| {
                [token.name.clone(), output::local_time(token.created)]
            })?
        }
        Command::Revoke { name } => {
            ensure!(
                store.revoke_token(&name).await?,
                "no token is called {name}; see `kordon token list`"
            );
            output::note(&format!("Revoked {name}."));
        }
    }
    Ok(Status::Fine)
}
