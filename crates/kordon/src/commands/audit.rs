//! `kordon audit`

use anyhow::{Context, Result};
use jiff::{Span, Timestamp, ZonedDateTime};
use kordon_store::audit::{CallId, Filter};
use kordon_wire::{Json, Object};

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the latest calls, oldest first
    List(ListArgs),
    /// Show all that is recorded about one call
    Show { id: CallId },
    /// Check that no record was changed, dropped, moved or cut off
    Verify,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ListArgs {
    #[arg(long, value_name = "NAME")]
    identity: Option<String>,
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// The server's own name for the tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    #[arg(long, value_parser = ["allow", "ask", "deny"])]
    verdict: Option<String>,
    /// A time, a date, or a span such as 2h or 7d
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// How many; 0 for all [default: 50, or all with --json]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
}

pub(crate) async fn execute(command: Command, options: &Options) -> Result<Status> {
    let store = workspace::store().await?;
    match command {
        Command::List(args) => {
            let filter = Filter {
                identity: args.identity.unwrap_or_default(),
                session: args.session.unwrap_or_default(),
                server: args.server.unwrap_or_default(),
                tool: args.tool.unwrap_or_default(),
                verdict: args.verdict.unwrap_or_default(),
                since: args.since.unwrap_or_default(),
            };
            let limit = args.limit.or((!options.json).then_some(50)).filter(|&limit| limit > 0);
            store.index_audit().await?;
            print_calls(options.json, store.calls(&filter, limit.unwrap_or(usize::MAX)).await?)?;
        }
        Command::Show { id } => {
            store.index_audit().await?;
            let call = store.call(id).await?.with_context(|| format!("no call has the id {id}"))?;
            if options.json {
                output::json(&call.to_json())?;
            } else {
                for (key, value) in call.iter() {
                    let value = value.as_str().unwrap_or(value.text().into());
                    output::text(&format!("{key:<13}{}", kordon_inspect::inert(&value)))?;
                }
            }
        }
        Command::Verify => {
            let reports = store.verify_audit().await?;
            output::listing(
                options.json,
                &reports,
                ["JOURNAL", "CONDITION", "RECORDS", "SIGNED", "DETAIL"],
                |r| {
                    [
                        r.journal.to_string(),
                        r.condition.to_string(),
                        r.records.to_string(),
                        r.signed.to_string(),
                        r.detail.clone(),
                    ]
                },
            )?;
            return Ok(Status::fine_if(reports.iter().all(|report| report.condition.is_sound())));
        }
    }
    Ok(Status::Fine)
}

pub(crate) fn print_calls(as_json: bool, calls: Vec<Object>) -> Result<()> {
    let calls: Vec<Json> = calls.into_iter().map(Json::from).collect();
    let headings = ["ID", "TIME", "SESSION", "SERVER", "TOOL", "VERDICT", "RULE", "OUTCOME"];
    output::listing(as_json, &calls, headings, |call| {
        let call = call.to_object().unwrap_or_default();
        let field = |key| call.str(key).unwrap_or_default().into_owned();
        let time = field("time").parse().map(output::local_time).unwrap_or_default();
        let tool = match field("method").as_str() {
            "tools/call" => field("tool"),
            method => format!("{method} {}", output::clipped(&field("tool"), 40)),
        };
        [
            field("id"),
            time,
            field("session"),
            field("server"),
            tool,
            field("verdict"),
            field("rule"),
            field("outcome"),
        ]
    })
}

pub(crate) fn parse_since(text: &str) -> Result<Timestamp, String> {
    let local =
        || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(jiff::tz::TimeZone::system());
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>()?.abs());
    let time = text.parse().or_else(|_| local().or_else(|_| ago()).map(|time| time.timestamp()));
    time.map_err(|_| "expected something like 2h, 7d, 2027-01-31 or 2027-01-31T09:00Z".into())
}
