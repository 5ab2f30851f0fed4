//! `kordon policy show`

use std::sync::Arc;

use anyhow::Result;
use kordon_gateway::Gateway;
use serde_json::json;

use super::known_tools;
use crate::output::{self, Status};
use crate::workspace;

pub(super) async fn execute(
    gateway: &Arc<Gateway>,
    only_rules: bool,
    as_json: bool,
) -> Result<Status> {
    let files = gateway.rule_files();
    let texts = files
        .iter()
        .filter(|file| !file.text.is_empty())
        .map(|file| format!("// ---- {} ----\n\n{}\n", file.name, file.text.trim()));
    let rules = texts.collect::<Vec<_>>().join("\n");
    if only_rules {
        return output::text(&rules).map(|()| Status::Fine);
    }

    let callers = gateway.known_callers(workspace::local_principal("cli")).await?;
    let mut matrix = Vec::new();
    for known in known_tools(gateway).await? {
        let grounds = gateway.judge_in_general(&callers, &known.server, &known.definition);
        matrix.push((known, grounds));
    }
    if as_json {
        let cells = matrix.iter().flat_map(|(known, grounds)| {
            callers.iter().zip(grounds).map(|(who, ground)| {
                json!({"identity": who.identity, "client": who.client, "server": known.server, "tool": known.tool, "verdict": ground.outcome, "rule": ground.rule})
            })
        });
        return output::json(&json!({"rules": rules, "matrix": cells.collect::<Vec<_>>()}))
            .map(|()| Status::Fine);
    }
    output::text(&format!(
        "{rules}\nFor a call that is in scope, and that nothing vouches for:\n\n"
    ))?;
    let headings =
        ["TOOL".into()].into_iter().chain(callers.iter().map(|who| who.identity.clone()));
    let rows = matrix.iter().map(|(known, grounds)| {
        [known.name()]
            .into_iter()
            .chain(grounds.iter().map(|ground| ground.outcome.to_string()))
            .collect()
    });
    output::table(headings.collect(), rows).map(|()| Status::Fine)
}
