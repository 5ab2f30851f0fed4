//! `kordon add`

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kordon_config::{Config, Home, Source};
use kordon_inspect::{inert, redact};
use kordon_scan::Finding;
use kordon_supply::{Entry, Listing, Manifest, Registry, Want};
use serde_json::json;

use super::scan::{report, setups};
use crate::Options;
use crate::output::{self, Status};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The server's full name in the Registry, such as com.example/notes, with @VERSION if wanted
    name: String,
    /// Its name in kordon.toml [default: the part after the slash]
    #[arg(long = "as", value_name = "NAME")]
    alias: Option<String>,
    /// Use the publisher's hosted server, not a package
    #[arg(long)]
    remote: bool,
    /// Give a value that the server wants; write a secret as '${VARIABLE}'
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Add it despite the finding with this fingerprint
    #[arg(long, value_name = "FINGERPRINT")]
    accept: Vec<String>,
    /// Show all this, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Another registry with the same API
    #[arg(long, value_name = "URL", default_value = Registry::OFFICIAL)]
    registry: String,
}

/// `accepted` holds the fingerprints that the configuration accepts.
pub(crate) fn execute(args: &Args, options: &Options, accepted: &[String]) -> Result<Status> {
    let Listing { manifest, is_deprecated } = look_up(args)?;
    let alias = args.alias.clone().unwrap_or_else(|| manifest.short_name());
    let entry = choose(&manifest, &alias, args)?;
    let findings = setups::of_manifest(&alias, &manifest, std::slice::from_ref(&entry));
    let is_blocked = findings.iter().any(|it| it.blocks(accepted) && it.blocks(&args.accept));

    let file = options.config.clone().unwrap_or(Home::locate()?.config_file());
    let table = entry.to_toml(&alias)?;
    let origin = format!("{} {}", manifest.name, manifest.version);
    let addition = addition(&file, &alias, &format!("# {}\n{table}", inert(&origin)))?;
    let is_added = !is_blocked && !args.dry_run;
    if is_added {
        append(&file, &addition).with_context(|| format!("cannot write {}", file.display()))?;
    }

    let wants = entry.wants.iter().map(masked).collect::<Vec<_>>();
    if options.json {
        output::json(&json!({
            "server": alias, "name": manifest.name, "version": manifest.version, "added": is_added,
            "deprecated": is_deprecated, "table": redact(&table), "wants": wants, "findings": findings,
        }))?;
    } else {
        output::heading(&format!("{origin}{}", if is_deprecated { " (deprecated)" } else { "" }))?;
        output::text(&format!("{}\n\n{}", inert(&manifest.description), redact(&table)))?;
        show(&wants, &findings)?;
        output::text(&match (is_blocked, is_added) {
            (true, _) => "\nNot added. If a finding is harmless, pass it to --accept.".into(),
            (_, false) => "\nNothing was changed.".into(),
            _ => format!("\nAdded to {}. `kordon scan --start` checks its tools.", file.display()),
        })?;
    }
    Ok(Status::fine_if(!is_blocked))
}

fn look_up(args: &Args) -> Result<Listing> {
    let _progress = crate::progress::Progress::of("Asking the registry", 1);
    let registry = Registry::at(&args.registry)?;
    let (name, version) = args.name.split_once('@').unwrap_or((&args.name, "latest"));
    if name.contains('/') {
        return Ok(registry.listing(name, version)?);
    }
    match registry.search(name)?.join("\n  ") {
        none if none.is_empty() => bail!("the registry has no server with {name:?} in its name"),
        names => bail!("give the full name, whose first part says who published it:\n  {names}"),
    }
}

fn choose(manifest: &Manifest, alias: &str, args: &Args) -> Result<Entry> {
    let given = BTreeMap::from_iter(args.set.iter().cloned());
    let mut entries = manifest.entries(alias, &given);
    entries.retain(|entry| !args.remote || entry.url.is_some());
    let Some(usable) = entries.iter().position(|entry| entry.obstacle.is_none()) else {
        let obstacle = entries.into_iter().find_map(|entry| entry.obstacle);
        bail!(
            "{} cannot be added: {}",
            manifest.name,
            obstacle.unwrap_or("nothing is listed".into())
        );
    };
    let entry = entries.swap_remove(usable);
    let stray = given.keys().find(|name| entry.wants.iter().all(|want| want.name != **name));
    stray
        .map_or(Ok(entry), |name| bail!("the server wants no {name}; --dry-run shows what it does"))
}

/// What to append so that the file stays valid. Appending keeps every comment.
fn addition(file: &Path, alias: &str, table: &str) -> Result<String> {
    let empty = || Source { path: file.into(), text: String::new() };
    let mut source = if file.exists() { Source::read(file)? } else { empty() };
    let before = Config::parse(&source)?;
    ensure!(!source.is_json(), "{} is a client's file, not a kordon.toml", file.display());
    ensure!(!before.servers.contains_key(alias), "there is already a server {alias}; use --as");
    let gap = match source.text.chars().last() {
        None => "",
        Some('\n') => "\n",
        Some(_) => "\n\n",
    };
    let addition = format!("{gap}{table}");
    source.text.push_str(&addition);
    Config::parse(&source).context("the server cannot be appended")?;
    Ok(addition)
}

fn append(file: &Path, text: &str) -> std::io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    OpenOptions::new().append(true).create(true).mode(0o600).open(file)?.write_all(text.as_bytes())
}

fn show(wants: &[Want], findings: &[Finding]) -> Result<()> {
    if !wants.is_empty() {
        output::text("\nIt wants:")?;
        output::listing(false, wants, ["NAME", "KIND", "VALUE", "ABOUT"], |want| {
            let kind = if want.is_secret { "secret" } else { "setting" };
            let value = want.value.as_deref().unwrap_or("optional; use --set");
            [want.name.clone(), kind.into(), value.into(), output::clipped(&want.description, 60)]
        })?;
    }
    let mut out = anstream::stdout();
    Ok(findings.iter().try_for_each(|finding| report::write(&mut out, finding, "server.json"))?)
}

fn masked(want: &Want) -> Want {
    Want { value: want.value.as_deref().map(|value| redact(value).into()), ..want.clone() }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
