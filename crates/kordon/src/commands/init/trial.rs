//! Starts each server once, so that none is found broken later.

use std::path::Path;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use kordon_config::{Config, Launch, Server};
use kordon_inspect::is_secret_name;
use kordon_labels::Pack;
use kordon_sandbox::HostRule;
use kordon_scan::{Catalog, Finding, Severity, scan_together};
use kordon_setup::{Newcomer, Plan};
use kordon_store::Store;

use crate::commands::scan::{setups, start};
use crate::progress::{self, Progress};
use crate::{output, prompt};

const AT_ONCE: usize = 4;
/// How the gateway says that the sandbox is to blame.
const REFUSALS: [&str; 4] =
    ["the sandbox refused", "the sandbox keeps", "the sandbox cannot be", "cannot confine it"];

enum Trial {
    Works(Box<Catalog>),
    /// It would work if it were not confined.
    Hampered(String),
    /// For a reason that is not Kordon's.
    Fails(String),
    NotTried,
}

/// What would let a hampered server go further.
enum Remedy {
    Grant { list: String, item: String },
    Variable(String),
}

/// Leaves the servers that Kordon would break where they are, unless the user finds a way.
pub(super) async fn try_all(
    plan: &mut Plan,
    config: &Path,
    store: &Store,
    may_ask: bool,
) -> Result<Vec<Finding>> {
    let progress = Progress::of("Trying the servers", plan.newcomers.len());
    let trials = stream::iter(&plan.newcomers).map(async |newcomer| {
        let trial = try_one(newcomer, config, store).await;
        progress.advance();
        trial
    });
    let trials: Vec<_> = trials.buffered(AT_ONCE).try_collect().await?;
    drop(progress);

    let (mut catalogs, mut remarks, mut left) = (Vec::new(), Vec::new(), Vec::new());
    for (newcomer, mut trial) in plan.newcomers.iter_mut().zip(trials) {
        let name = newcomer.name.clone();
        while may_ask
            && let Trial::Hampered(cause) = &trial
            && negotiate(newcomer, cause).await?
        {
            trial = progress::during(&format!("Trying {name}"), try_one(newcomer, config, store))
                .await?;
        }
        let remark = match trial {
            Trial::Hampered(cause) => {
                let way = format!(
                    "run `kordon init` in a terminal to widen its sandbox, or pass --unconfined {name}"
                );
                left.push((name, format!("it does not work confined: {cause}\n{way}")));
                continue;
            }
            Trial::Fails(cause) if needs_login(&cause) => {
                format!("it needs your account: run `kordon login {name}`")
            }
            Trial::Fails(cause) => format!("it does not start: {cause}"),
            Trial::NotTried => "not tried: only its client has a value that it needs".into(),
            Trial::Works(catalog) => {
                catalogs.push(*catalog);
                settle_hosts(newcomer, may_ask).await?.into()
            }
        };
        remarks.push((name, remark));
    }
    remarks.iter().for_each(|(name, remark)| plan.remark(name, remark));
    left.iter().for_each(|(name, why)| plan.leave(name, why));
    Ok(catalogs.iter().flat_map(Catalog::scan).chain(scan_together(&catalogs)).collect())
}

pub(crate) fn is_local(server: &Server) -> bool {
    matches!(server.launch, Launch::Command { .. })
}

pub(crate) fn needs_login(cause: &str) -> bool {
    cause.contains("kordon login")
}

async fn try_one(newcomer: &Newcomer, config: &Path, store: &Store) -> Result<Trial> {
    if newcomer.needs_client {
        return Ok(Trial::NotTried);
    }
    let server = newcomer.server()?;
    let cause = match start_one(newcomer, config, store).await? {
        Ok(catalog) => return Ok(Trial::Works(catalog.into())),
        Err(cause) if !is_local(&server) => return Ok(Trial::Fails(cause)),
        Err(cause) if REFUSALS.iter().any(|it| cause.contains(it)) => {
            return Ok(Trial::Hampered(cause));
        }
        Err(cause) => cause,
    };
    // Failing must not be a way out of the sandbox for what the client may never have started.
    let findings = setups::of_server(&newcomer.name, &server);
    if newcomer.is_from_project || findings.iter().any(|it| it.severity == Severity::High) {
        return Ok(Trial::Fails(cause));
    }
    let mut direct = newcomer.clone();
    direct.set(&["sandbox"], "off");
    withheld_variables(&server).for_each(|name| direct.set(&["env", &name, "env"], &*name));
    let works = start_one(&direct, config, store).await?.is_ok();
    Ok(if works { Trial::Hampered(cause) } else { Trial::Fails(cause) })
}

/// Its catalog, or why it gave none.
async fn start_one(
    newcomer: &Newcomer,
    config: &Path,
    store: &Store,
) -> Result<Result<Catalog, String>> {
    let servers = [(newcomer.name.clone(), newcomer.server()?)].into();
    let (config, mut gaps) =
        (Config { servers, path: config.into(), ..Config::default() }, Vec::new());
    let state = tempfile::tempdir()?;
    // What is installed now is kept, since a client may not wait for that at the first start.
    if !newcomer.is_from_project {
        let caches = store.servers_folder();
        std::fs::create_dir_all(&caches)?;
        std::os::unix::fs::symlink(
            &caches,
            state.path().join(caches.file_name().unwrap_or_default()),
        )?;
    }
    let catalog = start::catalogs(config, store, state, &mut gaps).await?.pop().unwrap_or_default();
    let cause = gaps.iter().find_map(|gap| gap.strip_prefix(&format!("{}: ", newcomer.name)));
    Ok(cause.map_or(Ok(catalog), |cause| Err(cause.into())))
}

/// Returns whether to try again.
async fn negotiate(newcomer: &mut Newcomer, cause: &str) -> Result<bool> {
    output::note(&format!("\n{} does not work confined: {cause}", newcomer.name));
    let remedy = remedy(cause, &newcomer.server()?);
    let offer = match &remedy {
        Some(Remedy::Grant { list, item }) => format!("[a]dd {item} to its sandbox.{list}, "),
        Some(Remedy::Variable(name)) => format!("[a]llow it the variable {name}, "),
        None => String::new(),
    };
    let question = format!("{offer}switch its sandbox [o]ff, or [L]eave it outside Kordon?");
    loop {
        match (prompt::ask(&question).await?.to_lowercase().as_str(), &remedy) {
            ("a", Some(Remedy::Grant { list, item })) => return Ok(newcomer.grant(list, item)),
            ("a", Some(Remedy::Variable(name))) => {
                newcomer.set(&["env", name], format!("${{{name}}}"))
            }
            ("o", _) => newcomer.set(&["sandbox"], "off"),
            ("l" | "", _) => return Ok(false),
            _ => continue,
        }
        return Ok(true);
    }
}

fn remedy(cause: &str, server: &Server) -> Option<Remedy> {
    let grant = || {
        let (list, rest) = cause.rsplit_once("`sandbox.")?.1.split_once(" = [")?;
        let item: String = serde_json::from_str(rest.split_once("]`")?.0).ok()?;
        let is_valid = matches!(list, "read" | "write" | "sockets")
            || (list == "hosts" && item.parse::<HostRule>().is_ok());
        is_valid.then(|| Remedy::Grant { list: list.into(), item })
    };
    let words: Vec<_> = cause.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
    let is_named = |name: &String| name.len() > 2 && words.contains(&name.as_str());
    grant().or_else(|| withheld_variables(server).find(is_named).map(Remedy::Variable))
}

/// What a client in this terminal would pass on, but the server's table does not name.
fn withheld_variables(server: &Server) -> impl Iterator<Item = String> {
    let is_set = |name: &String| matches!(&server.launch, Launch::Command { env, .. } if env.contains_key(name));
    let names =
        std::env::vars_os().filter_map(|(name, value)| value.to_str().and(name.into_string().ok()));
    names.filter(move |name| !is_set(name))
}

/// A server that holds a key has a service to reach, which a start does not show. Returns a remark.
async fn settle_hosts(newcomer: &mut Newcomer, may_ask: bool) -> Result<&'static str> {
    let server = newcomer.server()?;
    let Launch::Command { command, args, env, .. } = &server.launch else { return Ok("") };
    let args: Vec<_> = args.iter().map(|arg| arg.as_str().to_owned()).collect();
    let pack =
        Pack::for_launch(kordon_labels::Launch::Command { program: command.as_str(), args: &args });
    let has_no_hosts =
        matches!(&server.sandbox, kordon_sandbox::Setting::On(it) if it.hosts.is_empty());
    if pack.is_some() || !has_no_hosts || !env.keys().any(|name| is_secret_name(name)) {
        return Ok("");
    }
    let question = format!(
        "Which hosts does {} need, such as api.example.com? [decide at first use]",
        newcomer.name
    );
    loop {
        let answer = if may_ask { prompt::ask(&question).await? } else { String::new() };
        let hosts: Vec<_> = answer.split([' ', ',']).filter(|host| !host.is_empty()).collect();
        match hosts.iter().find_map(|host| host.parse::<HostRule>().err()) {
            Some(error) => output::note(&error.to_string()),
            None if hosts.is_empty() => {
                return Ok("a host that it needs will be a question in `kordon approvals list`");
            }
            None => {
                hosts.iter().for_each(|host| _ = newcomer.grant("hosts", host));
                return Ok("");
            }
        }
    }
}
