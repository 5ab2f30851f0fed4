//! `kordon tools`

use anyhow::Result;

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Start the servers and list their tools, each with its verdict
    List {
        /// Only this server's
        #[arg(long, value_name = "NAME")]
        server: Option<String>,
    },
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    let Command::List { server } = command;
    let survey = workspace::in_session(options, server.as_deref(), async |session| {
        Ok(session.survey().await?)
    })
    .await?;
    output::listing(options.json, &survey.tools, ["NAME", "VERDICT", "RULE", "ABOUT"], |tool| {
        let description =
            tool.definition.as_ref().and_then(|definition| definition.get("description"));
        let description =
            description.and_then(|text| Some(text.as_str()?.trim().lines().next()?.to_owned()));
        let about = if tool.note.is_empty() {
            output::clipped(&description.unwrap_or_default(), 60)
        } else {
            tool.note.clone()
        };
        [tool.name.clone(), tool.verdict.to_string(), tool.rule.clone(), about]
    })?;
    for (server, cause) in &survey.unavailable {
        output::note(&format!("{server} is unavailable: {cause}"));
    }
    Ok(Status::fine_if(survey.unavailable.is_empty()))
}
