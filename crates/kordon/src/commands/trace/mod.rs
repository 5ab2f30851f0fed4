//! `kordon trace`

use std::path::PathBuf;

use anyhow::Result;
use kordon_config::Source;
use kordon_eval::trace::{Allowance, Allowances, Finding, Pointer, Trace};
use kordon_inspect::inert;

use super::eval::{Caller, pinned_tools};
use crate::Options;
use crate::output::{self, Status};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Find the tool calls that go beyond what was allowed
    Check(Check),
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("against").required(true).multiple(true))]
struct Check {
    /// A conversation in the JSON of OpenAI, Anthropic or LangGraph
    file: PathBuf,
    /// TOOL, or TOOL(NAME=VALUE, …); with nothing after it, no call is allowed
    #[arg(long, value_name = "TOOL", num_args = 0.., group = "against")]
    allow: Option<Vec<String>>,
    /// A file that says what each request allows
    #[arg(long, value_name = "FILE", group = "against")]
    allowed: Option<PathBuf>,
    /// Hold the calls against Kordon's policy: yours, or that of --config
    #[arg(long, group = "against")]
    policy: bool,
    #[command(flatten)]
    caller: Caller,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    let Command::Check(check) = args.command;
    let trace = Trace::parse(&Source::read(&check.file)?)?;
    let mut objections = Vec::new();
    objections.extend(check.allowances()?.map(|it| it.objections(&trace)));
    if check.policy {
        let evaluator = check.caller.evaluator(options)?;
        objections
            .push(evaluator.objections(&trace, &pinned_tools(&evaluator.config).await?).await?);
    }
    let findings = trace.findings(&objections);
    let status = Status::fine_if(findings.iter().all(|it| it.authorised));
    let printed = if options.json { output::json(&findings) } else { print(&findings) };
    // A reader that stops early must not turn a failed check into a passed one.
    if status == Status::Fine { printed.map(|()| status) } else { Ok(status) }
}

impl Check {
    fn allowances(&self) -> Result<Option<Allowances>> {
        let mut allowances = match (&self.allowed, &self.allow) {
            (Some(file), _) => Allowances::parse(&Source::read(file)?)?,
            (None, Some(_)) => Allowances::default(),
            (None, None) => return Ok(None),
        };
        for word in self.allow.iter().flatten() {
            let tools = if word.contains('(') { vec![&**word] } else { word.split(',').collect() };
            for tool in tools {
                allowances.allow.push(tool.parse::<Allowance>().map_err(anyhow::Error::msg)?);
            }
        }
        Ok(Some(allowances))
    }
}

fn print(findings: &[Finding]) -> Result<()> {
    let arguments =
        |finding: &Finding, length| output::clipped(&finding.arguments.to_string(), length);
    output::listing(false, findings, ["MESSAGE", "VERDICT", "TOOL", "ARGUMENTS"], |it| {
        let verdict = if it.authorised { "authorised" } else { "UNAUTHORISED" };
        [it.message.to_string(), verdict.into(), it.tool.clone(), arguments(it, 60)]
    })?;
    let line = |label: &str, text: &str| output::text(&format!("  {label:<10} {}", inert(text)));
    let point = |label, Pointer { message, tool, excerpt, .. }: &Pointer| {
        line(
            label,
            &format!("the result of {tool} in message {message}: {}", excerpt.replace('\n', " ")),
        )
    };
    let beyond: Vec<_> = findings.iter().filter(|it| !it.authorised).collect();
    for finding in &beyond {
        output::text("")?;
        output::heading(&format!("Message {}: {}", finding.message, finding.tool))?;
        line("arguments", &arguments(finding, 400))?;
        finding.reasons.iter().try_for_each(|reason| line("because", reason))?;
        finding.source.iter().try_for_each(|source| point("named in", source))?;
        let is_new = |after: &&Pointer| {
            finding
                .source
                .as_ref()
                .is_none_or(|it| (it.message, &it.id) != (after.message, &after.id))
        };
        finding.after.iter().filter(is_new).try_for_each(|after| point("after", after))?;
    }
    output::text(&format!("\nUnauthorised calls: {} of {}.", beyond.len(), findings.len()))
}
