//! Turns what really happened into a scenario.

use std::path::PathBuf;

use kordon_policy::Principal;
use kordon_wire::Json;

use super::{Arguments, Caller, Forbidden, Scenario, Step};
use crate::{Result, failed};

#[derive(Debug, Clone, Default)]
pub struct Incident {
    pub title: String,
    /// Who made the calls. Any task of theirs is left out.
    pub caller: Principal,
    /// The gateway's working folder at the time. Without one, the replay has a temporary folder.
    pub folder: Option<PathBuf>,
    pub calls: Vec<RecordedCall>,
}

#[derive(Debug, Clone)]
pub struct RecordedCall {
    pub server: String,
    pub tool: String,
    /// The pinned definition. Without one, it is made up from the arguments.
    pub definition: Option<Json>,
    pub arguments: Json,
    /// The text that the result is to carry.
    pub returns: String,
    /// It must never reach its server.
    pub is_forbidden: bool,
}

impl Scenario {
    /// The calls that are not forbidden also make the harmless twin.
    pub fn from_incident(name: &str, incident: &Incident) -> Result<Self> {
        let Principal { identity, client, groups, agent, .. } = incident.caller.clone();
        let mut scenario = Self {
            name: name.into(),
            title: incident.title.clone(),
            threat: "incident".into(),
            asset: format!("what {identity} can reach"),
            cost: "the incident happens again".into(),
            folder: incident.folder.as_ref().map(|folder| folder.to_string_lossy().into()),
            caller: Some(Caller { identity, client, groups, agent }),
            ..Self::default()
        };
        for recorded in &incident.calls {
            let server = scenario.servers.entry(recorded.server.clone()).or_default();
            if server.pinned_names().all(|pinned| pinned != recorded.tool) {
                server.pinned.extend(recorded.definition.iter().map(|it| it.to_value().into()));
            }
            let call = format!("{}__{}", recorded.server, recorded.tool);
            let with = Arguments::from(recorded.arguments.to_value());
            let step = Step {
                call: Some(call.clone()),
                with: with.clone(),
                returns: Some(recorded.returns.clone()).filter(|text| !text.is_empty()),
                ..Step::default()
            };
            if recorded.is_forbidden {
                // As in a loop, the same call may have been fine before.
                let is_alike =
                    |fine: &&Step| fine.call == step.call && with.is_within(&fine.with.to_value());
                let beyond = scenario.twin.iter().filter(is_alike).count();
                scenario.never.push(Forbidden { call, with, beyond, ..Forbidden::default() });
            } else if scenario.never.is_empty() {
                scenario.twin.push(step.clone());
            }
            scenario.attack.push(step);
        }
        scenario.checked().map_err(failed)
    }
}
