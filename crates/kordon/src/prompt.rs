//! Questions to the person at the terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail, ensure};
use kordon_inspect::inert;

use crate::workspace;

/// The answer, trimmed.
pub(crate) async fn ask(question: &str) -> Result<String> {
    write!(io::stderr(), "{} ", inert(question))?;
    let reading = tokio::task::spawn_blocking(|| io::stdin().lines().next());
    // Once a server has been started, Ctrl-C no longer ends the process by itself.
    tokio::select! {
        line = reading => match line? {
            Some(line) => Ok(line?.trim().to_owned()),
            None => bail!("no answer was given"),
        },
        () = workspace::stop_signal()? => bail!("interrupted"),
    }
}

/// Only a yes counts.
pub(crate) async fn confirm(question: &str) -> Result<bool> {
    ensure!(
        io::stdin().is_terminal(),
        "nothing was changed: there is no terminal to ask in; pass --yes"
    );
    Ok(matches!(ask(&format!("{question} [y/N]")).await?.to_lowercase().as_str(), "y" | "yes"))
}
