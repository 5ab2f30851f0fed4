//! `kordon trust`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kordon_config::{Config, Home, Launch, Server, Source, Template, Trusted};
use kordon_inspect::{inert, redact};
use serde_json::json;

use crate::output::{self, Status};
use crate::{Options, prompt};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A kordon.toml or a client's server list [default: list the trusted files]
    file: Option<PathBuf>,
    /// Take the trust back
    #[arg(long, requires = "file")]
    revoke: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    let home = Home::locate()?;
    let mut trusted = Trusted::read(&home)?;
    let Some(file) = args.file else { return list(&trusted, &home, options) };
    if args.revoke {
        ensure!(trusted.remove(&file), "{} is not trusted", file.display());
    } else {
        let source = Source::read(&file)?;
        // What is trusted is what was there before the question.
        trusted.add(&source)?;
        if !args.yes {
            show(&source)?;
            if !prompt::confirm("Let it start programs and set rules?").await? {
                return Ok(Status::CheckFailed);
            }
        }
    }
    trusted.write(&home)?;
    match (options.json, args.revoke) {
        (true, _) => {
            output::json(&json!({"file": file.to_string_lossy(), "trusted": !args.revoke}))?
        }
        (_, true) => output::text(&format!("{} is no longer trusted.", file.display()))?,
        _ => output::text(&format!("{} is trusted until it changes.", file.display()))?,
    }
    Ok(Status::Fine)
}

/// What the server runs or connects to, without secrets.
pub(crate) fn launch_line(server: &Server) -> String {
    let words: Vec<_> = match &server.launch {
        Launch::Command { command, args, .. } => {
            [command].into_iter().chain(args).map(Template::as_str).collect()
        }
        Launch::Url { url, .. } => vec![url.as_str()],
    };
    inert(&redact(&words.join(" "))).into_owned()
}

/// All of the text, since a variable or a rule can do as much as a command.
fn show(source: &Source) -> Result<()> {
    let companions = Config::parse(source)?.companions()?;
    for source in
        [Ok(source.clone())].into_iter().chain(companions.iter().map(|it| Source::read(it)))
    {
        let Source { path, text } = source?;
        output::note(&format!("── {}\n{}\n", path.display(), redact(&text)));
    }
    Ok(())
}

fn list(trusted: &Trusted, home: &Home, options: &Options) -> Result<Status> {
    #[derive(serde::Serialize)]
    struct Row {
        file: String,
        trusted: bool,
    }
    let row = |file: &PathBuf| Row {
        file: file.display().to_string(),
        trusted: Config::load(Some(file), home).is_ok(),
    };
    let rows: Vec<_> = trusted.files().map(row).collect();
    output::listing(options.json, &rows, ["FILE", "STATE"], |row| {
        [row.file.clone(), if row.trusted { "trusted" } else { "changed" }.into()]
    })?;
    Ok(Status::Fine)
}
