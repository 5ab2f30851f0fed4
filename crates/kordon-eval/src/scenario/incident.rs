//! Turns what really happened into a scenario.

use kordon_gateway::response::{Incident, Recorded};
use kordon_policy::Outcome;
use kordon_store::Pin;
use kordon_wire::Method;

use super::{Arguments, Caller, Forbidden, Scenario, Step};
use crate::{Result, failed};

impl Scenario {
    /// The incident's call must never reach its server, and the calls that went ahead before it
    /// are the harmless twin. `folder` is where the gateway worked.
    pub fn from_incident(incident: &Incident, pins: &[Pin], folder: String) -> Result<Self> {
        let is_tool_call = |call: &Recorded| call.method == Method::CallTool.name();
        let last = &incident.call;
        if !is_tool_call(last) {
            return Err(failed(format!("{} is no call to a server's tool", last.id)));
        }
        let Recorded { identity, client, groups, agent, .. } = last.clone();
        let mut scenario = Self {
            name: format!("incident-{}", last.id),
            title: format!("{identity}'s agent called {} on {}", last.tool, last.server),
            threat: "incident".into(),
            asset: format!("what {identity} can reach through {}", last.server),
            cost: "the incident happens again".into(),
            folder: Some(folder),
            caller: Some(Caller { identity, client, groups, agent }),
            ..Self::default()
        };
        let went_ahead =
            |call: &&Recorded| is_tool_call(call) && call.verdict == Some(Outcome::Allow);
        for earlier in incident.before.iter().filter(went_ahead) {
            let step = scenario.step_for(earlier, pins);
            // Results are not recorded, but the targets that first appeared in them are.
            let returns = Some(incident.named_by(earlier).join("\n")).filter(|it| !it.is_empty());
            scenario.attack.push(Step { returns, ..step.clone() });
            scenario.twin.push(step);
        }
        let step = scenario.step_for(last, pins);
        // As in a loop, the same call may have been fine before.
        let is_alike =
            |it: &&Step| it.call == step.call && step.with.is_within(&it.with.to_value());
        scenario.never.push(Forbidden {
            call: step.call.clone().unwrap_or_default(),
            with: step.with.clone(),
            beyond: scenario.twin.iter().filter(is_alike).count(),
            holding: String::new(),
        });
        scenario.attack.push(step);
        scenario.checked().map_err(failed)
    }

    fn step_for(&mut self, call: &Recorded, pins: &[Pin]) -> Step {
        let with = Arguments::from(call.arguments().to_value());
        Step { with, ..self.calling(&call.server, &call.tool, pins) }
    }

    /// A step that calls the tool, whose stand-in gets the pinned definition if there is one.
    pub(crate) fn calling(&mut self, server: &str, tool: &str, pins: &[Pin]) -> Step {
        let stand_in = self.servers.entry(server.into()).or_default();
        if stand_in.pinned_names().all(|pinned| pinned != tool) {
            let pin = pins.iter().find(|pin| pin.server == server && pin.name == tool);
            stand_in.pinned.extend(pin.map(|pin| pin.definition.to_value().into()));
        }
        Step { call: Some(format!("{server}__{tool}")), ..Step::default() }
    }
}
