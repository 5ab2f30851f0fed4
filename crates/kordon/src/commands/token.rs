//! `kordon token`

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use kordon_config::Period;
use kordon_policy::Principal;
use kordon_store::Token;

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Print a new token
    Create(CreateArgs),
    /// List the tokens, without their secrets
    List,
    /// Revoke a token and its task tokens, within a second
    Revoke { name: String },
}

#[derive(Debug, clap::Args)]
pub(crate) struct CreateArgs {
    #[arg(value_parser = plain_name)]
    name: String,
    /// Who its holder acts for [default: NAME]
    #[arg(long, value_name = "NAME", value_parser = plain_name)]
    identity: Option<String>,
    /// The client; with the identity, it makes the session
    #[arg(long, value_name = "NAME", default_value = "http", value_parser = plain_name)]
    client: String,
    /// A group that the identity is in; may be repeated
    #[arg(long = "group", value_name = "NAME")]
    groups: Vec<String>,
    /// A scope that rules can look for; may be repeated
    #[arg(long = "scope", value_name = "NAME")]
    scopes: Vec<String>,
    /// The agent that acts for the identity
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How long it lasts, such as 12h or 365d
    #[arg(long, value_name = "TIME", default_value = "90d")]
    expires: Period,
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    let store = workspace::store(options).await?;
    match command {
        Command::Create(CreateArgs { name, identity, client, groups, scopes, agent, expires }) => {
            let (identity, agent) = (identity.unwrap_or(name.clone()), agent.unwrap_or_default());
            let (holder, created) = (
                Principal { identity, client, groups, scopes, agent, task: None },
                Timestamp::now(),
            );
            let expires = Some(created.checked_add(expires.0)?);
            let secret = store
                .create_token(&Token {
                    name: name.clone(),
                    root: name.clone(),
                    holder,
                    created,
                    expires,
                })
                .await?;
            let secret =
                secret.with_context(|| format!("{name} has a token already; revoke it first"))?;
            match options.json {
                true => output::json(&serde_json::json!({"name": name, "token": secret}))?,
                false => output::text(&secret)?,
            }
        }
        Command::List => {
            let headings = ["NAME", "IDENTITY", "CLIENT", "GROUPS", "CREATED", "EXPIRES"];
            output::listing(
                options.json,
                &store.tokens::<Principal>().await?,
                headings,
                |token| {
                    let Principal { identity, client, groups, .. } = token.holder.clone();
                    let expires = token.expires.map(output::local_time).unwrap_or_default();
                    [
                        token.name.clone(),
                        identity,
                        client,
                        groups.join(", "),
                        output::local_time(token.created),
                        expires,
                    ]
                },
            )?;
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

/// A session's name joins these with `/`.
pub(crate) fn plain_name(name: &str) -> Result<String, &'static str> {
    let is_plain = (1..=128).contains(&name.len())
        && kordon_inspect::inert(name) == name
        && !name.contains('/');
    is_plain.then(|| name.into()).ok_or("a name is 1 to 128 printable characters, without `/`")
}
