//! `kordon policy explain` and `kordon policy test`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use kordon_config::Source;
use kordon_gateway::{Gateway, Recall, Trial};
use kordon_policy::{Outcome, Principal};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Known, known_tools};
use crate::commands::call::parse_arguments;
use crate::output::{self, Status};
use crate::workspace;

#[derive(Debug, clap::Args)]
pub(crate) struct ExplainArgs {
    /// SERVER__NAME
    tool: String,
    /// KEY=VALUE pairs, one JSON object, or `-` to read one from standard input
    arguments: Vec<String>,
    /// Who calls [default: you]
    #[arg(long, value_name = "NAME")]
    identity: Option<String>,
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    #[arg(long = "group", value_name = "NAME")]
    groups: Vec<String>,
    #[arg(long = "scope", value_name = "NAME")]
    scopes: Vec<String>,
    #[arg(long, value_name = "NAME", default_value = "")]
    agent: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(default, rename = "version")]
    _version: kordon_config::Version,
    #[serde(default, rename = "case")]
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: Option<String>,
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    identity: Option<String>,
    client: Option<String>,
    #[serde(default)]
    groups: Vec<String>,
    #[serde(default)]
    scopes: Vec<String>,
    #[serde(default)]
    agent: String,
    expect: Outcome,
}

#[derive(Serialize)]
struct Row {
    name: String,
    passed: bool,
    expected: Outcome,
    #[serde(flatten)]
    trial: Trial,
}

pub(super) async fn explain(
    gateway: &Arc<Gateway>,
    args: ExplainArgs,
    as_json: bool,
) -> Result<Status> {
    let all = known_tools(gateway).await?;
    let known = Known::find(&all, &args.tool)?;
    let arguments = parse_arguments(&args.arguments, known.definition.get("inputSchema").as_ref())?;
    let caller = caller(args.identity, args.client, args.groups, args.scopes, args.agent);
    let trial = gateway
        .try_call(&caller, &known.server, &known.definition, &arguments, Recall::Live)
        .await?;
    if as_json {
        return output::json(&trial).map(|()| Status::Fine);
    }
    output::heading(&format!("{}, by the rule {}", trial.verdict, trial.rule))?;
    let effect = [trial.effect.to_string()];
    for (label, items) in [
        ("effect", &effect[..]),
        ("target", &trial.targets),
        ("vouched", &trial.vouched),
        ("because", &trial.reasons),
    ] {
        items.iter().try_for_each(|item| {
            output::text(&format!("  {label:<8} {}", kordon_inspect::inert(item)))
        })?;
    }
    Ok(Status::Fine)
}

/// Each case is tried in a session that remembers nothing, so that its result depends on the policy alone.
pub(super) async fn test(gateway: &Arc<Gateway>, file: &Path, as_json: bool) -> Result<Status> {
    let Table { cases, .. } = Source::read(file)?.toml().map_err(|it| it.described_in("policy"))?;
    ensure!(!cases.is_empty(), "{} has no [[case]]", file.display());
    let (all, mut rows) = (known_tools(gateway).await?, Vec::new());
    for case in cases {
        let known = Known::find(&all, &case.tool)?;
        let (caller, arguments) = (
            caller(case.identity, case.client, case.groups, case.scopes, case.agent),
            Value::from(case.arguments).into(),
        );
        let trial = gateway
            .try_call(&caller, &known.server, &known.definition, &arguments, Recall::Nothing)
            .await?;
        rows.push(Row {
            name: case.name.unwrap_or(case.tool),
            passed: trial.verdict == case.expect,
            expected: case.expect,
            trial,
        });
    }
    output::listing(as_json, &rows, ["RESULT", "CASE", "EXPECTED", "GOT", "RULE"], |row| {
        let result = if row.passed { "pass" } else { "FAIL" };
        [
            result.into(),
            row.name.clone(),
            row.expected.to_string(),
            row.trial.verdict.to_string(),
            row.trial.rule.clone(),
        ]
    })?;
    Ok(Status::fine_if(rows.iter().all(|row| row.passed)))
}

fn caller(
    identity: Option<String>,
    client: Option<String>,
    groups: Vec<String>,
    scopes: Vec<String>,
    agent: String,
) -> Arc<Principal> {
    let (identity, client) =
        (identity.unwrap_or_else(workspace::user_name), client.unwrap_or("cli".into()));
    Principal { identity, client, groups, scopes, agent, task: None }.into()
}
