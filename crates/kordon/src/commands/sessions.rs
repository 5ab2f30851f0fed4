//! `kordon sessions`

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use kordon_gateway::Gateway;
use kordon_gateway::response::{HOLD_DELAY, Plea, describe_hold};
use kordon_store::{Hold, HoldKind, Store};

use super::audit::parse_since;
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
    /// List what was unusual, the latest first
    Alerts {
        /// A time, a date, or a span such as 2h or 7d
        #[arg(long, value_name = "WHEN", value_parser = parse_since, default_value = "30d")]
        since: Timestamp,
        #[arg(long, short = 'n', default_value_t = 100)]
        limit: u32,
    },
    /// List what is suspended, in quarantine or stopped
    Holds,
    /// Refuse a session's calls, and cancel those in flight
    Suspend {
        /// IDENTITY or IDENTITY/CLIENT
        session: String,
        #[command(flatten)]
        cause: Cause,
    },
    /// Suspend a session, and revoke its Kordon tokens
    Revoke {
        /// IDENTITY or IDENTITY/CLIENT
        session: String,
        #[command(flatten)]
        cause: Cause,
    },
    /// End a server, and refuse all calls to it
    Quarantine {
        server: String,
        #[command(flatten)]
        cause: Cause,
    },
    /// Stop everything: all calls, all servers, and the tools of hooked hosts
    Stop {
        #[command(flatten)]
        cause: Cause,
    },
    /// Lift a hold, if its source is gone and its incident would be stopped today. Needs a terminal
    Readmit(ReadmitArgs),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Cause {
    #[arg(long, value_name = "TEXT", default_value = "by hand")]
    reason: String,
    /// The call that the incident ended in, as `kordon audit list` shows it
    #[arg(long, value_name = "ID")]
    incident: Option<kordon_store::audit::CallId>,
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("hold").required(true))]
pub(crate) struct ReadmitArgs {
    /// A suspended session
    #[arg(group = "hold")]
    session: Option<String>,
    /// A server in quarantine
    #[arg(long, value_name = "NAME", group = "hold")]
    server: Option<String>,
    /// Undo `stop`; other holds stay
    #[arg(long, group = "hold")]
    everything: bool,
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The call that the incident ended in, if the hold names none
    #[arg(long, value_name = "ID")]
    incident: Option<String>,
    /// The call whose result held the instruction, if Kordon traced none
    #[arg(long, value_name = "ID")]
    source: Option<String>,
    /// Lift the hold even if a check fails. This is recorded as an override
    #[arg(long = "override")]
    overrides: bool,
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    workspace::with_gateway(options, async |gateway| {
        let store = gateway.store();
        match command {
            Command::List => {
                output::listing(
                    options.json,
                    &store.sessions().await?,
                    ["SESSION", "HAS READ"],
                    |session| [session.session.clone(), session.sources.join(", ")],
                )?;
            }
            Command::Reset { session } => reset(store, &session).await?,
            Command::Alerts { since, limit } => {
                let headings = ["CALL", "TIME", "SESSION", "SIGNAL", "RESPONSE", "WHY"];
                output::listing(
                    options.json,
                    &store.alerts(since, limit).await?,
                    headings,
                    |alert| {
                        let it = alert.clone();
                        [
                            it.call,
                            output::local_time(it.time),
                            it.session,
                            it.signal,
                            it.response,
                            it.explanation,
                        ]
                    },
                )?;
            }
            Command::Holds => {
                let headings = ["KIND", "NAME", "SINCE", "BY", "INCIDENT", "REASON"];
                output::listing(options.json, &store.holds().await?, headings, |hold| {
                    let it = hold.clone();
                    [
                        it.kind.to_string(),
                        it.name,
                        output::local_time(it.since),
                        it.by,
                        it.call,
                        it.reason,
                    ]
                })?;
            }
            Command::Suspend { session, cause } => {
                place(gateway, HoldKind::Session, &session, cause).await?
            }
            Command::Revoke { session, cause } => {
                place(gateway, HoldKind::Session, &session, cause).await?;
                for name in gateway.revoke_tokens(&session).await? {
                    output::note(&format!("Revoked the token {name}."));
                }
            }
            Command::Quarantine { server, cause } => {
                place(gateway, HoldKind::Server, &server, cause).await?
            }
            Command::Stop { cause } => place(gateway, HoldKind::Everything, "", cause).await?,
            Command::Readmit(args) => return readmit(gateway, args, options.json).await,
        }
        Ok(Status::Fine)
    })
    .await
}

async fn reset(store: &Store, name: &str) -> Result<()> {
    let mut sessions = store.sessions().await?;
    sessions.retain(|session| format!("{}/", session.session).starts_with(&format!("{name}/")));
    ensure!(!sessions.is_empty(), "no session is called {name}; see `kordon sessions`");
    for session in &sessions {
        store.forget(session).await?;
        output::note(&format!("Reset {}.", session.session));
    }
    tokio::time::sleep(kordon_gateway::LEASE).await;
    Ok(())
}

async fn place(
    gateway: &Gateway,
    kind: HoldKind,
    name: &str,
    Cause { reason, incident }: Cause,
) -> Result<()> {
    let call = incident.map(|id| id.to_string()).unwrap_or_default();
    let hold = Hold {
        kind,
        name: name.into(),
        since: Timestamp::now(),
        by: workspace::user_name(),
        reason,
        call,
    };
    let is_new = gateway.hold(&hold).await?;
    tokio::time::sleep(HOLD_DELAY).await;
    let (start, end) = match is_new {
        true => ("Now", ""),
        false => ("As before,", ", and the hold keeps its first reason and incident"),
    };
    let subject = match kind {
        HoldKind::Session => name.into(),
        HoldKind::Server => format!("--server {name}"),
        HoldKind::Everything => "--everything".into(),
    };
    let state = describe_hold(&hold);
    output::note(&format!("{start} {state}{end}. `kordon sessions readmit {subject}` lifts that."));
    Ok(())
}

async fn readmit(gateway: &Arc<Gateway>, args: ReadmitArgs, as_json: bool) -> Result<Status> {
    ensure!(
        std::io::stdin().is_terminal(),
        "only a person can lift a hold: run this in a terminal of your own"
    );
    let (kind, name) = match (args.session, args.server) {
        (Some(session), _) => (HoldKind::Session, session),
        (_, Some(server)) => (HoldKind::Server, server),
        _ => (HoldKind::Everything, String::new()),
    };
    let hold = gateway
        .store()
        .holds()
        .await?
        .into_iter()
        .find(|hold| (hold.kind, &hold.name) == (kind, &name));
    let hold = hold.context("there is no such hold; see `kordon sessions holds`")?;
    let (incident, source) = (args.incident.as_deref(), args.source.as_deref());
    let plea = Plea {
        by: &workspace::user_name(),
        reason: &args.reason,
        incident,
        source,
        overrides: args.overrides,
    };
    let outcome = gateway.readmit(&hold, plea).await?;
    if outcome.readmitted {
        tokio::time::sleep(HOLD_DELAY).await;
    }
    if as_json {
        output::json(&outcome)?;
    } else {
        for check in &outcome.checks {
            let mark = if check.passed { "passed" } else { "FAILED" };
            output::text(&format!("{mark}  {:<8}  {}", check.name, check.finding))?;
        }
        output::text(match (outcome.readmitted, outcome.overridden) {
            (true, false) => "Readmitted.",
            (true, true) => "Readmitted, and recorded as an override.",
            (false, _) => {
                "Not readmitted. Mend what failed, or use --incident, --source or --override."
            }
        })?;
    }
    Ok(Status::fine_if(outcome.readmitted))
}
