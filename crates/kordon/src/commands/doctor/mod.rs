//! `kordon doctor`

mod clients;
mod servers;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use anstyle::AnsiColor;
use anyhow::Result;
use kordon_config::{Config, Home, Source};
use kordon_inspect::{inert, secrets};
use kordon_sandbox::Setting;
use serde::Serialize;

use super::init::is_local;
use super::scan::report::count;
use crate::output::{self, Status};
use crate::{Options, progress, workspace};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

#[derive(Debug, Serialize)]
struct Check {
    area: &'static str,
    subject: String,
    status: Health,
    detail: String,
    fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Health {
    Ok,
    Warning,
    Problem,
}

pub(crate) async fn execute(_: Args, options: &Options) -> Result<Status> {
    let home = Home::locate()?;
    let config = Config::load(options.config.as_deref(), &home);
    let mut checks = vec![sandbox(config.as_ref().ok())];
    match config {
        Ok(config) => {
            checks.push(secrecy(&config));
            checks.extend(servers::check(&config, options).await?);
            checks.extend(clients::check(home, options)?);
        }
        Err(error) => {
            let fix =
                "mend that, then run `kordon doctor` again to check servers, clients and hooks";
            checks.push(Check::ok("config", "kordon.toml", error).problem(fix));
        }
    }
    checks.extend(progress::during("Verifying the audit chain", audit(options)).await);

    if options.json {
        output::json(&checks)?
    } else {
        show(&checks)?
    }
    Ok(Status::fine_if(checks.iter().all(|check| check.status != Health::Problem)))
}

impl Check {
    fn ok(area: &'static str, subject: impl ToString, detail: impl ToString) -> Self {
        let (subject, detail) = (subject.to_string(), detail.to_string());
        Self { area, subject, status: Health::Ok, detail, fix: None }
    }

    fn warning(self, fix: impl ToString) -> Self {
        Self { status: Health::Warning, fix: Some(fix.to_string()), ..self }
    }

    fn problem(self, fix: impl ToString) -> Self {
        Self { status: Health::Problem, ..self.warning(fix) }
    }
}

fn sandbox(config: Option<&Config>) -> Check {
    let mut servers = config.into_iter().flat_map(|config| config.servers.values());
    let is_needed = servers.any(|server| is_local(server) && server.sandbox != Setting::Off);
    match kordon_sandbox::probe() {
        Ok(report) => Check::ok("sandbox", "this machine", report),
        Err(error) => {
            let fix = format!("{}, or set `sandbox = \"off\"` for each local server", error.fix);
            let check = Check::ok("sandbox", "this machine", error.cause);
            if is_needed { check.problem(fix) } else { check.warning(fix) }
        }
    }
}

fn secrecy(Config { path, servers, .. }: &Config) -> Check {
    let check = |detail: &str| Check::ok("config", path.display(), detail);
    let mode = path.metadata().map_or(0, |file| file.permissions().mode());
    let has_secret = || Source::read(path).is_ok_and(|it| secrets(&it.text).next().is_some());
    let private = format!("run `chmod 600 {}`", path.display());
    match mode {
        _ if mode & 0o002 != 0 => check("anyone on this machine can change it").problem(private),
        _ if mode & 0o044 != 0 && has_secret() => {
            check("others can read its secrets").warning(private)
        }
        _ if servers.is_empty() => {
            check("it lists no servers").warning("run `kordon init` or `kordon add`")
        }
        _ => check(&count(servers.len(), "server")),
    }
}

async fn audit(options: &Options) -> Vec<Check> {
    let reports = async { anyhow::Ok(workspace::store(options).await?.verify_audit().await?) };
    let reports = match reports.await {
        Ok(reports) => reports,
        Err(error) => {
            let fix = "make Kordon's state folder and database reachable and writable";
            return vec![Check::ok("audit", "journals", format!("{error:#}")).problem(fix)];
        }
    };
    let (sound, damaged): (Vec<_>, Vec<_>) = reports.iter().partition(|it| it.condition.is_sound());
    let fix = "restore the journal from a backup, and find out who changed it; `kordon audit verify` has more";
    let damaged = damaged.iter().map(|report| {
        Check::ok("audit", report.journal, format!("{}: {}", report.condition, report.detail))
            .problem(fix)
    });
    damaged.chain([Check::ok("audit", "journals", format!("{} sound", sound.len()))]).collect()
}

fn show(checks: &[Check]) -> Result<()> {
    let mut out = anstream::stdout();
    for Check { area, subject, status, detail, fix } in checks {
        let style = match status {
            Health::Ok => AnsiColor::Green,
            Health::Warning => AnsiColor::Yellow,
            Health::Problem => AnsiColor::Red,
        };
        let (style, status) = (style.on_default(), status.to_string());
        let detail = detail.lines().map(|line| inert(line.trim())).collect::<Vec<_>>();
        let detail = detail.join(&format!("\n{:18}", ""));
        writeln!(out, "{style}{status:<9}{style:#}{area:<9}{}: {detail}", inert(subject))?;
        fix.iter().try_for_each(|fix| writeln!(out, "{:18}fix: {}", "", inert(fix)))?;
    }
    let number = |health| checks.iter().filter(|check| check.status == health).count();
    let (problems, warnings) = (number(Health::Problem), number(Health::Warning));
    Ok(writeln!(out, "\n{}, {}.", count(problems, "problem"), count(warnings, "warning"))?)
}
