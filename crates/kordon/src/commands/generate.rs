//! `kordon completions` and `kordon man`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::output::{self, Status};

pub(crate) fn completions(shell: Shell) -> Result<Status> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public_commands(), "kordon", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Fine)
}

pub(crate) fn man(folder: Option<PathBuf>) -> Result<Status> {
    match folder {
        None => clap_mangen::Man::new(public_commands()).render(&mut io::stdout())?,
        Some(folder) => {
            std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(public_commands(), &folder))
                .with_context(|| format!("cannot write to {}", folder.display()))?;
            output::note(&format!("Wrote the pages to {}.", folder.display()));
        }
    }
    Ok(Status::Fine)
}

/// The completion scripts would offer hidden commands too.
fn public_commands() -> clap::Command {
    let all = Cli::command();
    clap::Command::new("kordon")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .after_help(all.get_after_help().cloned().unwrap_or_default())
        .subcommand_required(true)
        .args(all.get_arguments().cloned())
        .subcommands(all.get_subcommands().filter(|it| !it.is_hide_set()).cloned())
}
