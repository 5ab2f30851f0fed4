//! `kordon approvals`

use std::collections::HashSet;
use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kordon_config::Config;
use kordon_gateway::describe;
use kordon_store::{Answer, Approval, Standing, State, Store};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{sleep, timeout};

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the open questions and the standing approvals
    List {
        /// List the refusals that are still in force instead
        #[arg(long)]
        denied: bool,
    },
    /// Let one held call go ahead. Needs a terminal
    Approve {
        id: String,
        /// And do not ask about these targets again
        #[arg(long)]
        always: bool,
    },
    /// Refuse a held call
    Deny { id: String },
    /// Take back a standing approval, an unused approval or a refusal
    Revoke { id: String },
    /// Answer questions as they come. Calls wait for you meanwhile. Needs a terminal
    Watch,
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    if matches!(command, Command::Approve { .. } | Command::Watch) {
        ensure!(
            std::io::stdin().is_terminal(),
            "only a person can approve a call: run this in a terminal of your own"
        );
    }
    let config = workspace::config(options)?;
    let store = workspace::store_of(&config).await?;
    let find = async |id: &str| {
        store.approval(id).await?.with_context(|| {
            format!("no open question has the id {id}; see `kordon approvals list`")
        })
    };
    match command {
        Command::List { denied: true } => {
            list(&store.denied_approvals().await?, &[], options.json)?
        }
        Command::List { denied: false } => {
            list(&store.open_approvals().await?, &store.standing_approvals().await?, options.json)?;
        }
        Command::Approve { id, always } => {
            let approval = find(&id).await?;
            ensure!(
                may_answer(&config, &approval),
                "only a member of the group in approvals.by may approve, and not their own call"
            );
            output::text(&describe(&approval))?;
            answer(&store, &approval, if always { Answer::Always } else { Answer::Once }).await?;
        }
        Command::Deny { id } => answer(&store, &find(&id).await?, Answer::Deny).await?,
        Command::Revoke { id } => {
            ensure!(
                store.revoke_approval(&id).await?,
                "no approval has the id {id}; see `kordon approvals list`"
            );
            output::note("Revoked.");
        }
        Command::Watch => tokio::select! {
            outcome = watch(&store, &config) => outcome?,
            outcome = keep_watching(&store) => outcome?,
        },
    }
    Ok(Status::Fine)
}

fn list(open: &[Approval], standing: &[Standing], as_json: bool) -> Result<()> {
    if as_json {
        let mut rows: Vec<Value> = open.iter().map(|approval| json!(approval)).collect();
        rows.extend(standing.iter().map(|standing| {
            let mut row = json!(standing);
            row.as_object_mut().map(|row| row.insert("state".into(), "standing".into()));
            row
        }));
        return output::json(&rows);
    }
    for approval in open {
        output::heading(&format!(
            "{}  {} until {}",
            approval.id,
            approval.state,
            output::local_time(approval.expires)
        ))?;
        output::text(&format!("{}\n\n", describe(approval)))?;
    }
    if open.is_empty() || !standing.is_empty() {
        output::listing(
            false,
            standing,
            ["ID", "IDENTITY", "SINCE", "ALWAYS ALLOWS"],
            |standing| {
                [
                    standing.id.clone(),
                    standing.identity.clone(),
                    output::local_time(standing.created),
                    standing.name.clone(),
                ]
            },
        )?;
    }
    Ok(())
}

async fn answer(store: &Store, approval: &Approval, answer: Answer) -> Result<()> {
    if answer == Answer::Always && approval.question.always.is_empty() {
        bail!("this call can only be approved once; leave out --always");
    }
    let is_taken = store.answer(approval, answer, &workspace::user_name()).await?;
    ensure!(is_taken, "this question is answered already, or has expired");
    output::note(match answer {
        Answer::Once => "Approved once.",
        Answer::Always => "Approved, and from now on; `kordon approvals revoke` takes that back.",
        Answer::Deny => "Denied.",
    });
    Ok(())
}

fn may_answer(config: &Config, approval: &Approval) -> bool {
    let user = workspace::user_name();
    config.approvals.may_answer(&user, &config.groups_of(&user), &approval.identity)
}

async fn watch(store: &Store, config: &Config) -> Result<()> {
    output::note("Waiting for questions. Press Ctrl-C to stop.");
    let (mut replies, mut shown) = (BufReader::new(tokio::io::stdin()).lines(), HashSet::new());
    loop {
        // What is typed before a question is shown must not answer it.
        while let Ok(early) = timeout(Duration::from_millis(200), replies.next_line()).await {
            if early?.is_none() {
                return Ok(());
            }
        }
        let is_new = |open: &Approval| {
            open.state == State::Pending
                && may_answer(config, open)
                && shown.insert(open.id.clone())
        };
        let Some(approval) = store.open_approvals().await?.into_iter().find(is_new) else {
            continue;
        };
        let always = if approval.question.always.is_empty() { "" } else { ", [a]lways" };
        output::text(&format!(
            "\n{}\nAllow [o]nce{always}, [d]eny, or Enter to skip?",
            describe(&approval)
        ))?;
        let Some(reply) = replies.next_line().await? else { return Ok(()) };
        let choice = match reply.trim().to_lowercase().as_str() {
            "o" | "once" => Answer::Once,
            "a" | "always" => Answer::Always,
            "d" | "deny" => Answer::Deny,
            _ => continue,
        };
        answer(store, &approval, choice)
            .await
            .unwrap_or_else(|error| output::note(&error.to_string()));
    }
}

async fn keep_watching(store: &Store) -> Result<()> {
    loop {
        store.keep_watching().await?;
        sleep(Duration::from_millis(500)).await;
    }
}
