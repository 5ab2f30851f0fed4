//! Serves a command-line tool as an MCP server, from a declaration in TOML.
//!
//! Kordon reads a [`Declaration`] and starts its [`Declaration::program`] like any other server:
//! confined, and behind the policy. That process calls [`serve`]. No shell is ever involved.

mod check;
mod declaration;
mod parameter;
mod run;
mod server;
mod steps;
mod template;

use std::collections::BTreeMap;
use std::io;

use kordon_config::{ConfigError, Source};
use kordon_inspect::Personal;
use kordon_labels::LabelSpec;
use kordon_sandbox::{Grants, Program};

use declaration::{Document, Tool};

/// Carries the declaration's text to the server, so that what was checked is what is served, and
/// the file can stay where no server may read it.
const TEXT: &str = "KORDON_DECLARATION";

/// A declaration without mistakes.
#[derive(Debug)]
pub struct Declaration {
    document: Document,
    text: String,
}

impl Declaration {
    pub fn parse(source: &Source) -> Result<Self, ConfigError> {
        Ok(Self { document: Document::parse(source)?, text: source.text.clone() })
    }

    /// The launch of this executable with `args`, which must make it call [`serve`]. The server's
    /// `env` and `cwd` can be added to it.
    pub fn program(&self, args: &[&str]) -> io::Result<Program> {
        Ok(Program {
            command: std::env::current_exe()?.to_string_lossy().into(),
            args: args.iter().map(ToString::to_string).collect(),
            env: [(TEXT.into(), self.text.clone())].into(),
            cwd: None,
        })
    }

    /// The declared effect and roles of each tool, by its name.
    pub fn labels(&self) -> BTreeMap<String, LabelSpec> {
        let label = |tool: &Tool| LabelSpec {
            effect: Some(tool.effect),
            results: tool.results,
            roles: (tool.parameters.iter())
                .filter_map(|(name, it)| Some((name.parse().ok()?, it.get_ref().role?)))
                .collect(),
            ..LabelSpec::default()
        };
        let tools = self.document.tools.iter();
        tools.map(|(name, tool)| (name.clone(), label(tool.get_ref()))).collect()
    }

    /// What to mask in results, unless the server's configuration says otherwise.
    pub fn mask(&self) -> Vec<Personal> {
        self.document.mask.clone()
    }

    /// What the command needs, for [`kordon_sandbox::Setting::widened`].
    pub fn sandbox(&self) -> Grants {
        let mut grants = self.document.sandbox.clone();
        let program = self.document.command.get_ref().first();
        grants.read.extend(program.filter(|program| program.contains('/')).map(Into::into));
        grants
    }
}

/// Is the server that [`Declaration::program`] starts, until standard input closes.
pub async fn serve() -> io::Result<()> {
    let text = std::env::var(TEXT).map_err(|_| io::Error::other("only Kordon starts this"))?;
    let source = Source { path: TEXT.into(), text };
    server::serve(Document::parse(&source).map_err(io::Error::other)?).await
}
