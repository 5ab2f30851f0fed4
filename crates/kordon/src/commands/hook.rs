//! `kordon hook`

use std::io::{self, Read, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kordon_hooks::{Answer, Event, Host, Kind};
use kordon_wire::{Json, MAX_MESSAGE_BYTES};

use super::token::plain_name;
use crate::output::{self, Status};
use crate::{Options, workspace};

/// Hosts let a call through when its hook times out, so this one gives up first.
const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// claude-code, cursor, codex or gemini
    host: Host,
    /// The name that this host gives to `kordon run --client` [default: HOST]
    #[arg(long, value_name = "NAME", value_parser = plain_name)]
    client: Option<String>,
    /// Print the settings that install the hook, and do nothing else
    #[arg(long)]
    settings: bool,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    let host = args.host;
    if args.settings {
        output::json(&host.settings(&format!("kordon hook {host}")))?;
        return Ok(Status::Fine);
    }
    let event = read_event(host);
    let answer = match &event {
        Ok(Event { kind: Kind::Other, .. }) => Ok(Answer::Abstain),
        Ok(event) => tokio::time::timeout(DEADLINE, weigh(&args, options, event))
            .await
            .context("it took too long")
            .flatten(),
        Err(error) => Err(anyhow::anyhow!("{error:#}")),
    };
    let answer = answer.unwrap_or_else(|error| {
        Answer::Deny(format!("Kordon cannot check this, and so refuses it: {error:#}"))
    });
    let reply = host.answer(event.as_ref().ok(), answer);
    io::stdout().write_all(reply.stdout.as_bytes()).and_then(|()| io::stdout().flush())?;
    io::stderr().write_all(reply.stderr.as_bytes())?;
    Ok(Status::Other(reply.code))
}

fn read_event(host: Host) -> Result<Event> {
    let mut input = Vec::new();
    io::stdin().take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut input)?;
    ensure!(input.len() <= MAX_MESSAGE_BYTES, "the event is too large");
    Ok(host.parse(&Json::parse(input)?)?)
}

async fn weigh(args: &Args, options: &Options, event: &Event) -> Result<Answer> {
    let principal =
        workspace::local_principal(&args.client.clone().unwrap_or(args.host.to_string()));
    workspace::with_gateway(options, async |gateway| {
        Ok(gateway.hook(principal, event, args.host.can_ask(event)).await?)
    })
    .await
}
