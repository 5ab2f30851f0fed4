//! `kordon pins`

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use kordon_config::closest;
use kordon_gateway::overview::{Reviewed, state_of};
use kordon_gateway::{Gateway, findings_in};
use kordon_inspect::inert;
use kordon_store::{PinKind, Review, Store};
use kordon_supply::Lock;
use kordon_wire::Json;
use serde::Serialize;
use serde_json::json;

use crate::output::{self, Status};
use crate::{Options, workspace};

const LOCK_FILE: &str = "kordon.lock";
const SHORT_DIGEST: usize = 12;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List what is pinned and what awaits a review; `--json` shows the definitions whole
    List { server: Option<String> },
    /// Show what awaits a review, word by word
    Diff { server: Option<String>, name: Option<String> },
    /// Pin what a server offers now
    Accept {
        server: String,
        /// Only what has this name, or this digest in `pins diff`
        name: Option<String>,
    },
    /// Ask the servers and their registries for what is new, and show it as `diff` does
    Update { server: Option<String> },
    /// Write the digests of what is in service to a lock file
    Export {
        #[arg(default_value = LOCK_FILE)]
        file: PathBuf,
    },
    /// Start the servers afresh, and fail if they differ from a lock file
    Check {
        #[arg(default_value = LOCK_FILE)]
        file: PathBuf,
    },
}

#[derive(Debug, Serialize)]
struct Row {
    server: String,
    kind: PinKind,
    name: String,
    state: &'static str,
    digest: Option<String>,
    pinned: Option<Timestamp>,
    definition: Option<Json>,
    offered: Option<Json>,
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    match command {
        Command::List { server } => list(server.as_deref(), options).await,
        Command::Diff { server, name } => diff(server.as_deref(), name.as_deref(), options).await,
        Command::Accept { server, name } => accept(&server, name.as_deref(), options).await,
        Command::Update { server } => update(server.as_deref(), options).await,
        Command::Export { file } => export(&file, options).await,
        Command::Check { file } => check(&file, options).await,
    }
}

async fn list(server: Option<&str>, options: &Options) -> Result<Status> {
    let store = workspace::store(options).await?;
    let (pins, reviews) = (store.pins(server).await?, reviews(&store, server, None).await?);
    let pinned: HashSet<_> = pins.iter().map(|it| (&it.server, it.kind, &it.name)).collect();
    let (changed, new): (Vec<_>, Vec<_>) =
        reviews.into_iter().partition(|it| pinned.contains(&(&it.server, it.kind, &it.name)));
    let mut changed: HashMap<_, _> =
        changed.into_iter().map(|it| ((it.server.clone(), it.kind, it.name.clone()), it)).collect();
    let mut rows = Vec::new();
    for pin in pins {
        let review = changed.remove(&(pin.server.clone(), pin.kind, pin.name.clone()));
        rows.push(Row {
            server: pin.server,
            kind: pin.kind,
            name: pin.name,
            state: review.as_ref().map_or("current", state_of),
            digest: Some(pin.digest),
            pinned: Some(pin.pinned),
            definition: Some(pin.definition),
            offered: review.map(|review| review.offered),
        });
    }
    rows.extend(new.into_iter().map(|review| {
        let (state, Review { server, kind, name, offered, .. }) = (state_of(&review), review);
        let (digest, pinned, definition) = (None, None, None);
        Row { server, kind, name, state, digest, pinned, definition, offered: Some(offered) }
    }));
    let headings = ["SERVER", "KIND", "NAME", "DIGEST", "PINNED", "STATE"];
    output::listing(options.json, &rows, headings, |row| {
        let digest = format!("{:.SHORT_DIGEST$}", row.digest.as_deref().unwrap_or_default());
        let time = row.pinned.map(output::local_time).unwrap_or_default();
        [row.server.clone(), row.kind.to_string(), row.name.clone(), digest, time, row.state.into()]
    })?;
    Ok(Status::Fine)
}

async fn diff(server: Option<&str>, name: Option<&str>, options: &Options) -> Result<Status> {
    let (reviews, mut rows) =
        (reviews(&workspace::store(options).await?, server, name).await?, Vec::new());
    for review in &reviews {
        let Review { server, kind, name, digest, .. } = review;
        let Reviewed { state, differences, findings } = Reviewed::of(review);
        if options.json {
            rows.push(json!({
                "server": server, "kind": kind, "name": name, "digest": digest, "state": state,
                "differences": differences, "findings": findings,
            }));
            continue;
        }
        output::heading(&format!("{server}: {kind} {name} ({state}, {digest:.SHORT_DIGEST$})"))?;
        let changes = differences.iter().map(ToString::to_string);
        let findings = findings.iter().map(|it| format!("{} at {}: {it}", it.severity, it.place));
        changes
            .chain(findings)
            .try_for_each(|line| output::text(&format!("  {}", inert(&line))))?;
    }
    if options.json {
        output::json(&rows)?;
    } else if reviews.is_empty() {
        output::note("Nothing awaits a review. `kordon pins update` asks the servers.");
    } else {
        output::note("`kordon pins accept SERVER [NAME]` approves a change.");
    }
    Ok(Status::Fine)
}

/// What has a high finding must be named, so that it does not slip in among harmless changes.
async fn accept(server: &str, name: Option<&str>, options: &Options) -> Result<Status> {
    let (store, accepted) =
        (workspace::store(options).await?, workspace::accepted_findings(options));
    let reviews = reviews(&store, Some(server), name).await?;
    ensure!(!reviews.is_empty(), "nothing of {server} awaits a review");
    let mut status = Status::Fine;
    for Review { kind, name: own, offered, .. } in reviews {
        let (findings, what) =
            (findings_in(server, kind, &offered), format!("{kind} {}", inert(&own)));
        match findings.iter().find(|finding| name.is_none() && finding.blocks(&accepted)) {
            Some(finding) => {
                output::note(&format!("Left out {what}, because {finding}. Name it to accept it."));
                status = Status::CheckFailed;
            }
            None => {
                store.pin(server, kind, &[(own, offered)]).await?;
                output::note(&format!("Accepted {what} of {server}."));
            }
        }
    }
    Ok(status)
}

async fn update(server: Option<&str>, options: &Options) -> Result<Status> {
    let failures = workspace::in_session(options, server, async |session| {
        Ok([session.look_for_updates().await?, session.lock().await?.1].concat())
    });
    let failures = failures.await?;
    failures.iter().for_each(|(server, cause)| output::note(&format!("{server}: {cause}")));
    diff(server, None, options).await?;
    Ok(Status::fine_if(failures.is_empty()))
}

async fn export(file: &Path, options: &Options) -> Result<Status> {
    let lock = workspace::in_session(options, None, async |session| whole(session.lock().await?));
    let text = lock.await?.to_text()?;
    fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))?;
    output::note(&format!("Wrote {}.", file.display()));
    if !workspace::store(options).await?.reviews(None).await?.is_empty() {
        output::note(
            "It leaves out what awaits a review, so `check` may fail; see `kordon pins diff`.",
        );
    }
    Ok(Status::Fine)
}

async fn check(file: &Path, options: &Options) -> Result<Status> {
    let text = fs::read_to_string(file).with_context(|| {
        format!("cannot read {}, which `kordon pins export` writes", file.display())
    })?;
    let locked = Lock::parse(&text).with_context(|| file.display().to_string())?;
    // With an empty store, this machine's own pins neither hide a change nor gain one.
    let (state, config) = (tempfile::tempdir()?, workspace::config(options)?);
    let gateway = Gateway::new(config, Store::open(state.path()).await?)?;
    let session = gateway.session(workspace::local_principal("cli"), None)?;
    let now = tokio::select! {
        now = session.lock() => Some(now),
        () = workspace::stop_signal()? => None,
    };
    gateway.shut_down().await;
    let changes = locked.differences(&whole(now.context("interrupted")??)?);
    if options.json {
        let row = |(server, change): &(_, _)| json!({"server": server, "change": change});
        output::json(&Vec::from_iter(changes.iter().map(row)))?;
    } else if changes.is_empty() {
        output::note(&format!("The servers match {}.", file.display()));
    } else {
        changes
            .iter()
            .try_for_each(|(server, it)| output::text(&inert(&format!("{server}: {it}"))))?;
    }
    Ok(Status::fine_if(changes.is_empty()))
}

fn whole((lock, unavailable): (Lock, Vec<(String, String)>)) -> Result<Lock> {
    let causes =
        unavailable.iter().map(|(server, cause)| format!("{server} is unavailable: {cause}"));
    ensure!(unavailable.is_empty(), causes.collect::<Vec<_>>().join("\n"));
    Ok(lock)
}

/// A mistyped name is an error, or it would pass for an all-clear.
async fn reviews(store: &Store, server: Option<&str>, name: Option<&str>) -> Result<Vec<Review>> {
    let mut reviews = store.reviews(None).await?;
    let Some(server) = server else { return Ok(reviews) };
    let pins = store.pins(None).await?;
    let known = pins.iter().map(|it| (&*it.server, &*it.name));
    let known: Vec<_> = known.chain(reviews.iter().map(|it| (&*it.server, &*it.name))).collect();
    expect_among("server", server, known.iter().map(|it| it.0))?;
    let name = name.map(|name| name.strip_prefix(&format!("{server}__")).unwrap_or(name));
    let is_digest = |it: &Review| {
        name.is_some_and(|name| name.len() >= SHORT_DIGEST && it.digest.starts_with(name))
    };
    if let Some(name) = name.filter(|_| !reviews.iter().any(is_digest)) {
        expect_among("definition", name, known.iter().filter(|it| it.0 == server).map(|it| it.1))?;
    }
    reviews.retain(|it| {
        it.server == server && (name.is_none_or(|name| it.name == name) || is_digest(it))
    });
    Ok(reviews)
}

fn expect_among<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<()> {
    ensure!(
        known.clone().any(|other| other == name),
        "the pins know no {what} called {name}{}",
        closest(name, known)
            .map(|hint| format!("; did you mean {}?", inert(hint)))
            .unwrap_or_default()
    );
    Ok(())
}
