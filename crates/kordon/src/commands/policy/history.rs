//! `kordon policy replay` and `kordon policy suggest`: the policy held against the audit log.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use kordon_gateway::response::Recorded;
use kordon_gateway::{Gateway, Trial};
use kordon_policy::{Outcome, quoted};
use kordon_store::audit::Filter;
use serde::Serialize;

use super::known_tools;
use crate::output::{self, Status};

/// Refusals that no policy had a say in, or that the record cannot repeat.
const NOT_BY_POLICY: [&str; 9] = [
    "hold.",
    "detection",
    "approval",
    "schema",
    "masking",
    "unknown.",
    "limit.",
    "state.",
    "audit.",
];
/// The sets in a rule's context that a draft narrows.
const NARROWED: [&str; 8] = [
    "folders",
    "hosts",
    "recipients",
    "programs",
    "sql_kinds",
    "tables",
    "repositories",
    "branches",
];

#[derive(Serialize)]
struct Replayed {
    id: String,
    identity: String,
    server: String,
    tool: String,
    /// What the policy said, before any person did.
    was: Outcome,
    #[serde(skip)]
    went_ahead: bool,
    #[serde(flatten)]
    now: Trial,
}

pub(super) async fn replay(
    gateway: &Arc<Gateway>,
    since: Timestamp,
    as_json: bool,
) -> Result<Status> {
    let mut listing =
        output::Listing::new(as_json, ["ID", "IDENTITY", "TOOL", "WAS", "NOW", "RULE"]);
    let row = |call: &Replayed| {
        let tool = format!("{}__{}", call.server, call.tool);
        [
            call.id.clone(),
            call.identity.clone(),
            tool,
            call.was.to_string(),
            call.now.verdict.to_string(),
            call.now.rule.clone(),
        ]
    };
    let (mut count, mut changed) = (0, 0);
    replay_each(gateway, since, |call| {
        count += 1;
        if call.was != call.now.verdict {
            changed += 1;
            listing.push(&call, row)?;
        }
        Ok(())
    })
    .await?;
    listing.finish()?;
    output::note(&format!("{changed} of {count} verdicts would change."));
    Ok(Status::Fine)
}

/// The draft only forbids, so adding it can never let anything new through.
pub(super) async fn suggest(
    gateway: &Arc<Gateway>,
    since: Timestamp,
    as_json: bool,
) -> Result<Status> {
    type Sets = BTreeMap<&'static str, BTreeSet<String>>;
    let mut used = BTreeMap::<String, BTreeMap<String, (Sets, i64)>>::new();
    replay_each(gateway, since, |call| {
        if !call.went_ahead {
            return Ok(());
        }
        let (sets, cents) = used
            .entry(format!("{}__{}", call.server, call.tool))
            .or_default()
            .entry(call.identity)
            .or_default();
        *cents = call.now.cents.max(*cents);
        sets.entry("effect").or_default().insert(call.now.effect.to_string());
        for name in NARROWED {
            sets.entry(name)
                .or_default()
                .extend(call.now.sets.get(name).into_iter().flatten().cloned());
        }
        Ok(())
    })
    .await?;
    anyhow::ensure!(
        !used.is_empty(),
        "no call went ahead in that period, so there is nothing to draft from"
    );

    let list = |items: &mut dyn Iterator<Item = String>| {
        format!("[{}]", items.collect::<Vec<_>>().join(", "))
    };
    let tools = list(&mut used.keys().map(|tool| format!("Tool::{}", quoted(tool))));
    let mut draft = format!(
        "// Drafted from the audit log. Save it, and add it to `policies`.\n\n@id(\"least.tools\")\n\
         forbid (principal, action == Action::\"call\", resource)\nunless {{ resource.server == \"host\" || {tools}.contains(resource) }};\n"
    );
    for (tool, users) in &used {
        let head = |id: &str, who: &str| {
            format!(
                "\n@id({})\nforbid ({who}, action == Action::\"call\", resource == Tool::{})\n",
                quoted(id),
                quoted(tool)
            )
        };
        let names = list(&mut users.keys().map(|user| quoted(user)));
        draft += &format!(
            "{}unless {{ {names}.contains(principal.name) }};\n",
            head(&format!("least.{tool}"), "principal")
        );
        for (user, (sets, cents)) in users {
            let test = |(name, values): (&&str, &BTreeSet<String>)| match (
                *name,
                list(&mut values.iter().map(|value| quoted(value))),
            ) {
                ("effect", values) => format!("{values}.contains(context.effect)"),
                _ if values.is_empty() => format!("context.{name}.isEmpty()"),
                (_, values) => format!("{values}.containsAll(context.{name})"),
            };
            let tests = sets
                .iter()
                .map(test)
                .chain([format!("context.cents <= {cents}")])
                .collect::<Vec<_>>()
                .join(" &&\n    ");
            let head = head(
                &format!("least.{tool}.{user}"),
                &format!("principal == User::{}", quoted(user)),
            );
            draft += &format!("{head}unless {{\n    {tests}\n}};\n");
        }
    }
    if as_json { output::json(&serde_json::json!({"policy": draft})) } else { output::text(&draft) }
        .map(|()| Status::Fine)
}

async fn replay_each(
    gateway: &Arc<Gateway>,
    since: Timestamp,
    mut visit: impl FnMut(Replayed) -> Result<()>,
) -> Result<()> {
    let known = known_tools(gateway).await?;
    let definitions: HashMap<_, _> =
        known.iter().map(|known| ((&*known.server, &*known.tool), &known.definition)).collect();
    let (store, filter) = (gateway.store(), Filter { since, ..Filter::default() });
    store.index_audit().await?;
    let mut history = store.history_of_calls(&filter).await?;
    while let Some(call) = history.next().await? {
        let call = Recorded::of(&call);
        let (caller, recall, arguments) = (call.caller(), call.recall(), call.arguments());
        let Recorded { id, identity, method, server, tool, verdict, rule, .. } = call;
        let family = rule.split_inclusive('.').next().unwrap_or_default();
        let is_repeatable = method == "tools/call"
            && !rule.contains(".limits[")
            && !NOT_BY_POLICY.contains(&family);
        let (Some(verdict), true) = (verdict, is_repeatable && server != "host") else { continue };
        let by_person = ["approval ", "standing approval", "continuation"]
            .iter()
            .any(|kind| rule.starts_with(kind));
        let definition = definitions.get(&(&*server, &*tool)).map_or_else(
            || serde_json::json!({"name": tool}).into(),
            |&definition| definition.clone(),
        );
        let now = gateway.try_call(&caller, &server, &definition, &arguments, recall).await?;
        let was = if by_person { Outcome::Ask } else { verdict };
        visit(Replayed {
            id,
            identity,
            server,
            tool,
            was,
            went_ahead: verdict == Outcome::Allow,
            now,
        })?;
    }
    Ok(())
}
