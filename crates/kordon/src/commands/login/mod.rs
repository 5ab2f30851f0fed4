//! `kordon login`

mod callback;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use kordon_gateway::Gateway;
use kordon_gateway::accounts::Account;
use serde::Serialize;

use self::callback::Callback;
use crate::output::{self, Status};
use crate::{Options, workspace};

const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Without one, your logins are listed
    server: Option<String>,
    /// Forget the login, and have it revoked
    #[arg(long, requires = "server")]
    logout: bool,
    /// Only print the address to open
    #[arg(long, requires = "server", conflicts_with = "logout")]
    no_browser: bool,
    /// Whose account it is, on a gateway that `kordon serve` shares [default: you]
    #[arg(long, value_name = "NAME")]
    identity: Option<String>,
}

#[derive(Debug, Serialize)]
struct Row {
    server: String,
    status: &'static str,
    issuer: Option<String>,
    scopes: Vec<String>,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    let identity = args.identity.unwrap_or_else(workspace::user_name);
    workspace::with_gateway(options, async |gateway| {
        let Some(server) = &args.server else { return list(gateway, &identity, options).await };
        let account = gateway.account(&identity, server)?;
        if args.logout {
            log_out(&account, server).await?;
        } else {
            log_in(&account, !args.no_browser)
                .await
                .with_context(|| format!("cannot log in to {server}"))?;
            output::note(&format!("Logged in to {server}."));
        }
        if options.json {
            output::json(&Row::of(server, &account).await?)?;
        }
        Ok(())
    })
    .await?;
    Ok(Status::Fine)
}

async fn log_in(account: &Account, opens_browser: bool) -> Result<()> {
    if account.is_unattended() {
        return Ok(account.log_in_unattended().await?);
    }
    let waiting = || output::note("Waiting for the login that is under way in another process.");
    let Some(turn) = account.login_turn(waiting).await? else { return Ok(()) };
    let stop = workspace::stop_signal()?;
    let outcome = tokio::select! {
        outcome = tokio::time::timeout(PATIENCE, visit(account, opens_browser)) => {
            outcome.context("the browser did not come back within 10 minutes")
        }
        () = stop => Err(anyhow::anyhow!("interrupted")),
    };
    turn.end().await;
    outcome?
}

async fn visit(account: &Account, opens_browser: bool) -> Result<()> {
    let callback = Callback::listen(account.callback_port()).await?;
    let login = account.begin_login(&callback.url, None).await?;
    let url = login.attempt.url.to_string();
    output::note(&format!(
        "Open this address to log in:\n\n  {url}\n\n\
         If your browser is on another machine, paste the address at which it ends up."
    ));
    if opens_browser {
        // A browser for the terminal would not return until it is closed.
        std::thread::spawn(move || webbrowser::open(&url));
    }
    let answer = callback.answer_to(&login.attempt).await?;
    let outcome = account.finish_login(login, &answer.query).await;
    answer.reply(outcome.is_ok()).await;
    Ok(outcome?)
}

async fn log_out(account: &Account, server: &str) -> Result<()> {
    match account.log_out().await? {
        None => bail!("there is no login to {server}"),
        Some(Ok(())) => output::note(&format!("Logged out of {server}.")),
        Some(Err(error)) => {
            output::note(&format!("Forgot the login to {server}, but cannot revoke it: {error}"));
        }
    }
    Ok(())
}

async fn list(gateway: &Gateway, identity: &str, options: &Options) -> Result<()> {
    let mut rows = Vec::new();
    for server in gateway.config().servers.keys() {
        if let Ok(account) = gateway.account(identity, server) {
            rows.push(Row::of(server, &account).await?);
        }
    }
    output::listing(options.json, &rows, ["SERVER", "STATUS", "ISSUER", "SCOPES"], |row| {
        let issuer = row.issuer.clone().unwrap_or_default();
        [row.server.clone(), row.status.into(), issuer, row.scopes.join(" ")]
    })
}

impl Row {
    async fn of(server: &str, account: &Account) -> Result<Self> {
        let grant = account.grant().await?;
        let status = match &grant {
            _ if account.is_unattended() => "unattended",
            None => "none",
            Some(grant) if grant.is_due() && !grant.is_renewable() => "expired",
            Some(_) => "connected",
        };
        let authority = grant.map(|grant| grant.authority);
        Ok(Self {
            server: server.into(),
            status,
            issuer: authority.as_ref().map(|authority| authority.issuer().into()),
            scopes: authority.map(|authority| authority.scopes).unwrap_or_default(),
        })
    }
}
