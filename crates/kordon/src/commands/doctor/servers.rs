//! Whether each server starts, from a desktop app too.

use std::path::Path;

use anyhow::Result;
use kordon_config::{Config, Launch, Server, Template};
use kordon_gateway::Survey;
use kordon_sandbox::{EnvValue, Setting};
use kordon_setup::{DESKTOP_PATH, RELAYED, find_program};

use super::Check;
use crate::commands::init::{is_local, needs_login};
use crate::commands::scan::report::count;
use crate::{Options, workspace};

pub(super) async fn check(config: &Config, options: &Options) -> Result<Vec<Check>> {
    if config.servers.is_empty() {
        return Ok(Vec::new());
    }
    let surveying =
        workspace::in_session(options, None, async |session| Ok(session.survey().await?));
    let survey = match surveying.await {
        Ok(survey) => survey,
        Err(error) if error.to_string() == "interrupted" => return Err(error),
        Err(error) => {
            let check = Check::ok("config", config.path.display(), format!("{error:#}"));
            return Ok(vec![check.problem("mend that; until then no server starts")]);
        }
    };
    let servers = config.servers.iter().map(|(name, server)| judge(name, server, &survey));
    let misfit =
        |it| Check::ok("config", "overrides", it).warning("change the override in kordon.toml");
    Ok(servers.chain(survey.misfits.iter().map(misfit)).collect())
}

fn judge(name: &str, server: &Server, survey: &Survey) -> Check {
    let check = |detail: &str| Check::ok("server", name, detail);
    if let Some((_, cause)) = survey.unavailable.iter().find(|(server, _)| server == name) {
        return match cause {
            _ if cause.contains(&format!("the variable {RELAYED}")) => {
                check("not tried: only its client has a value that it needs")
                    .warning("try it in the client")
            }
            _ => check(cause).problem(fix(name, server, cause)),
        };
    }
    let tools = survey.tools.iter().filter(|row| row.server == name);
    let held = tools.clone().filter(|row| row.rule == "withheld" || !row.note.is_empty()).count();
    let tools = count(tools.count(), "tool");
    if held > 0 {
        let fix = "see why with `kordon tools list`, and review changes with `kordon pins diff`";
        return check(&format!("{tools}, {held} withheld or changed")).warning(fix);
    }
    if !is_local(server) {
        return check(&tools);
    }
    if let Some((command, folder)) = hidden_from_desktop(server) {
        let fix = format!("add \":{folder}\" to its `env.PATH`, which starts as \"${{PATH}}\"");
        return check(&format!(
            "{tools}, but an app started from the desktop may not find {command}"
        ))
        .warning(fix);
    }
    check(&format!(
        "{tools}, {}",
        if server.sandbox == Setting::Off { "not confined" } else { "confined" }
    ))
}

fn fix(name: &str, server: &Server, cause: &str) -> String {
    let table = format!("[servers.{name}]");
    let is_missing = || program(server, &own_path()).is_some_and(|(_, file)| file.is_none());
    match cause {
        _ if needs_login(cause) => format!("run `kordon login {name}`"),
        _ if cause.contains("would allow it") => {
            format!("if it should have that, add the line to {table}")
        }
        _ if cause.contains("kordon pins") => "review the change with `kordon pins diff`".into(),
        _ if cause.contains("kordon sessions") => {
            "lift the hold with `kordon sessions readmit`".into()
        }
        _ if cause.contains("is not set") => format!("set that variable, or change {table}"),
        _ if is_missing() => {
            format!("install the program, or correct `command` or `env.PATH` in {table}")
        }
        _ if is_local(server) => {
            format!("run its command yourself; if it works there, widen `sandbox` in {table}")
        }
        _ => format!("check the network, and `url` and `headers` in {table}"),
    }
}

/// The command and its folder, if only this terminal's PATH leads there.
fn hidden_from_desktop(server: &Server) -> Option<(String, String)> {
    let (command, None) = program(server, DESKTOP_PATH)? else { return None };
    Some((command, program(server, &own_path())?.1?.parent()?.display().to_string()))
}

/// The server's command, and its file for a client with this PATH.
fn program(server: &Server, inherited: &str) -> Option<(String, Option<std::path::PathBuf>)> {
    let Launch::Command { command, env, cwd, .. } = &server.launch else { return None };
    let lookup =
        |name: &str| if name == "PATH" { Some(inherited.into()) } else { std::env::var(name).ok() };
    let fill = |template: &Template| template.resolve_with(lookup).ok();
    let path = match env.get("PATH") {
        Some(EnvValue::Text(path)) => fill(path)?,
        _ => inherited.into(),
    };
    let (command, folder) = (fill(command)?, cwd.as_ref().and_then(fill).unwrap_or_default());
    let file = find_program(&command, &path, Path::new(&folder));
    server.wrap.is_none().then_some((command, file))
}

fn own_path() -> String {
    std::env::var("PATH").unwrap_or_default()
}
