//! `kordon audit`

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::{Span, Timestamp, ZonedDateTime};
use kordon_gateway::Gateway;
use kordon_gateway::response::Incident;
use kordon_store::audit::{CallHistory, CallId, Filter};
use kordon_wire::{Json, Object};
use serde_json::json;

use crate::output::{self, Status};
use crate::{Options, workspace};

const CALL_HEADINGS: [&str; 8] =
    ["ID", "TIME", "SESSION", "SERVER", "TOOL", "VERDICT", "RULE", "OUTCOME"];

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the latest calls, oldest first
    List(ListArgs),
    /// Show all that is recorded about one call, and the chain that led to it
    Show { id: CallId },
    /// Write the journals' records as JSON Lines
    Export {
        /// A time, a date, or a span such as 2h or 7d
        #[arg(long, value_name = "WHEN", value_parser = parse_since)]
        since: Option<Timestamp>,
    },
    /// Delete old records, so that the rest still verifies
    Prune {
        /// A time, a date, or a span such as 90d
        #[arg(long, value_name = "WHEN", value_parser = parse_since)]
        before: Timestamp,
    },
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
    let store = workspace::store(options).await?;
    match command {
        Command::Export { since } => {
            let mut out = std::io::BufWriter::new(std::io::stdout());
            store.export_audit(since.unwrap_or_default(), |line| out.write_all(line)).await??;
            out.flush()?;
        }
        Command::Prune { before } => {
            let prune = async |gateway: &Arc<Gateway>| {
                Ok(gateway.prune_audit(&workspace::user_name(), before).await?)
            };
            let pruned = workspace::with_gateway(options, prune).await?;
            output::listing(
                options.json,
                &pruned,
                ["JOURNAL", "DELETED THROUGH RECORD"],
                |part| [part.journal.to_string(), part.through.to_string()],
            )?;
        }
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
            match limit {
                Some(limit) => print_calls(options.json, store.calls(&filter, limit).await?)?,
                None => print_history(options.json, store.history_of_calls(&filter).await?).await?,
            }
        }
        Command::Show { id } => {
            let incident = Incident::find(&store, &id.to_string()).await?;
            let found = store.call(id).await?.zip(incident);
            let (mut call, incident) = found.with_context(|| format!("no call has the id {id}"))?;
            if options.json {
                if incident.is_notable() {
                    call = call
                        .with("before", json!(incident.before))
                        .with("alerts", json!(incident.alerts));
                }
                output::json(&call.to_json())?;
            } else {
                for (key, value) in call.iter() {
                    let value = value.as_str().unwrap_or(value.text().into());
                    output::text(&format!("{key:<13}{}", kordon_inspect::inert(&value)))?;
                }
                print_chain(&incident)?;
            }
        }
        Command::Verify => {
            let reports =
                crate::progress::during("Verifying the audit chain", store.verify_audit()).await?;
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

/// Tells a call that was stopped or raised an alert, from its source on.
fn print_chain(incident: &Incident) -> Result<()> {
    if !incident.is_notable() {
        return Ok(());
    }
    output::text("")?;
    output::heading("How it came about")?;
    let detail = |text: String| output::text(&format!("      {}", kordon_inspect::inert(&text)));
    for (number, step) in (1..).zip(incident.before.iter().chain([&incident.call])) {
        let verdict = step.verdict.map(|verdict| verdict.to_string()).unwrap_or_default();
        let what = format!(
            "{} on {} {}",
            step.tool,
            step.server,
            output::clipped(step.arguments().text(), 80)
        );
        output::text(&format!(
            "{number:>3}.  {}  {verdict}  {}",
            step.id,
            kordon_inspect::inert(&what)
        ))?;
        incident
            .named_by(step)
            .iter()
            .try_for_each(|value| detail(format!("SOURCE: its result named {value}")))?;
        [&step.detail, &step.reason]
            .into_iter()
            .filter(|text| !text.is_empty())
            .try_for_each(|text| detail(text.clone()))?;
    }
    incident
        .alerts
        .iter()
        .try_for_each(|alert| detail(format!("ALERT, {}: {}", alert.response, alert.explanation)))
}

pub(crate) fn print_calls(as_json: bool, calls: Vec<Object>) -> Result<()> {
    let calls: Vec<Json> = calls.into_iter().map(Json::from).collect();
    output::listing(as_json, &calls, CALL_HEADINGS, row_of)
}

async fn print_history(as_json: bool, mut history: CallHistory<'_>) -> Result<()> {
    let mut listing = output::Listing::new(as_json, CALL_HEADINGS);
    while let Some(call) = history.next().await? {
        listing.push(&call.into(), row_of)?;
    }
    listing.finish()
}

fn row_of(call: &Json) -> [String; 8] {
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
}

pub(crate) fn parse_since(text: &str) -> Result<Timestamp, String> {
    let local =
        || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(jiff::tz::TimeZone::system());
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>()?.abs());
    let time = text.parse().or_else(|_| local().or_else(|_| ago()).map(|time| time.timestamp()));
    time.map_err(|_| "expected something like 2h, 7d, 2027-01-31 or 2027-01-31T09:00Z".into())
}
