//! Lifting a hold. A restart changes nothing about what led to it, so that has to be shown.

use std::sync::Arc;

use kordon_labels::Effect;
use kordon_policy::{Concern, Outcome};
use kordon_store::{Hold, HoldKind, PinKind, Result};
use kordon_wire::{Json, Method, Object, RpcError};
use serde::Serialize;

use super::{Incident, Recorded, ResponseError};
use crate::{Gateway, Recall, Trial};

/// How servers say that something has been deleted.
const GONE: [&str; 4] = ["not found", "no such", "does not exist", "enoent"];

/// A person's request to lift a hold.
#[derive(Debug, Clone, Copy)]
pub struct Plea<'a> {
    pub by: &'a str,
    pub reason: &'a str,
    /// The id of the call that the incident ended in, if the hold has none.
    pub incident: Option<&'a str>,
    /// The id of the call whose result held the instruction, if none was traced.
    pub source: Option<&'a str>,
    /// Lifts the hold even if a check fails.
    pub overrides: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Readmission {
    pub readmitted: bool,
    pub overridden: bool,
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Check {
    /// `incident`, `source` or `replay`.
    pub name: &'static str,
    pub passed: bool,
    pub finding: String,
}

type Finding = std::result::Result<String, String>;

impl Gateway {
    /// Every attempt is recorded, and a hold is lifted only once that has worked.
    pub async fn readmit(
        self: &Arc<Self>,
        hold: &Hold,
        plea: Plea<'_>,
    ) -> Result<Readmission, ResponseError> {
        let refuse = |message: &str| Err(ResponseError::Refused(message.into()));
        if plea.reason.trim().is_empty() {
            return refuse("give a reason");
        }
        let checks = self.examine_hold(hold, plea).await?;
        let passed = checks.iter().all(|check| check.passed);
        let outcome = Readmission {
            readmitted: passed || plea.overrides,
            overridden: !passed && plea.overrides,
            checks,
        };
        let action = if outcome.overridden { "override" } else { "readmit" };
        let verdict = if outcome.readmitted { Outcome::Allow } else { Outcome::Deny };
        if !self.core.note_on_hold(plea.by, action, hold, (verdict, plea.reason), &outcome.checks) {
            return refuse("the audit journal cannot be written");
        }
        if outcome.readmitted && !self.core.lift(hold).await? {
            return refuse("that hold has been lifted already");
        }
        Ok(outcome)
    }

    async fn examine_hold(self: &Arc<Self>, hold: &Hold, plea: Plea<'_>) -> Result<Vec<Check>> {
        let check = |name, finding: Finding| Check {
            name,
            passed: finding.is_ok(),
            finding: finding.unwrap_or_else(|text| text),
        };
        // The switch is a precaution. What it was thrown for gets a hold of its own.
        if hold.kind == HoldKind::Everything {
            return Ok(Vec::new());
        }
        let id = if hold.call.is_empty() { plea.incident.unwrap_or_default() } else { &hold.call };
        let incident =
            Incident::find(self.store(), id).await?.filter(|incident| is_about(hold, incident));
        let Some(incident) = incident else {
            let finding = "no call of its own is on record for this hold; name the one that it was placed for";
            return Ok(vec![check("incident", Err(finding.into()))]);
        };
        let mut checks = Vec::new();
        for origin in incident.call.origins.iter().filter(|origin| origin.call().is_none()) {
            let finding = format!(
                "{} came from {}, which Kordon cannot read again",
                origin.value, origin.first_seen
            );
            checks.push(check("source", Err(finding)));
        }
        for step in &incident.before {
            if let values @ [_, ..] = &*incident.named_by(step) {
                checks.push(check("source", self.revisit(hold, step, values).await?));
            }
        }
        if let Some(step) = Recorded::find(self.store(), plea.source.unwrap_or_default()).await? {
            // Nothing says which words of this result were the instruction, so it must be blocked.
            checks.push(check("source", self.revisit(hold, &step, &[]).await?));
        }
        if checks.is_empty() {
            let finding = "no result was traced as the source; name the call whose result held the instruction";
            checks.push(check("source", Err(finding.into())));
        }
        checks.push(check("replay", self.replay(&incident.call).await?));
        Ok(checks)
    }

    /// Whether the source can no longer be read, or no longer holds any of `values`.
    async fn revisit(
        self: &Arc<Self>,
        hold: &Hold,
        source: &Recorded,
        values: &[&str],
    ) -> Result<Finding> {
        let name = format!("{} ({} on {})", source.id, source.tool, source.server);
        let is_other_hold = |other: &Hold| {
            other != hold && other.kind == HoldKind::Server && other.name == source.server
        };
        if self.store().holds().await?.iter().any(is_other_hold) {
            return Ok(Ok(format!("{name} is blocked: its server is in quarantine")));
        }
        if self.core.settings().guard(&source.server).is_none() {
            return Ok(Ok(format!("{name} is removed: its server is not configured")));
        }
        if let Some(trial) = self
            .retry(source, source.recall())
            .await?
            .filter(|trial| trial.verdict == Outcome::Deny)
        {
            return Ok(Ok(format!("{name} is blocked by the rule {}", trial.rule)));
        }
        let text = if values.is_empty() { None } else { self.read_again(hold, source).await };
        let Some(text) = text else {
            return Ok(Err(format!(
                "{name} is not blocked, and cannot be shown to be clean; deny it, or quarantine its server"
            )));
        };
        // A record keeps only the start of a long value.
        let is_there = |value: &&&str| {
            text.contains(&value.split(['…', '[']).next().unwrap_or_default().to_lowercase())
        };
        Ok(match values.iter().find(is_there) {
            Some(value) => Err(format!(
                "{name} still names {value}; remove that, deny the call, or quarantine its server"
            )),
            None => Ok(format!("{name} was read again, and is clean")),
        })
    }

    /// Makes a reading call again, down the usual road, and returns its texts in lower case.
    async fn read_again(&self, hold: &Hold, source: &Recorded) -> Option<String> {
        let (method, params) = match (&*source.method, source.effect) {
            ("tools/call", Some(Effect::Read | Effect::Fetch)) => (
                Method::CallTool,
                Object::new().with("name", &*source.tool).with("arguments", source.arguments()),
            ),
            ("resources/read", _) => {
                (Method::ReadResource, Object::new().with("uri", &*source.tool))
            }
            _ => return None,
        };
        // With arguments that were cut short or masked, it would be another call.
        if ["… [", "[masked"].iter().any(|sign| params.to_json().text().contains(sign)) {
            return None;
        }
        let inquest = Gateway::new(self.config(), self.store().clone()).ok()?;
        inquest.core.holds.under_review.get_or_init(|| hold.clone());
        let reply = inquest
            .session(source.caller(), Some(&source.server))
            .ok()?
            .request(method, params)
            .await;
        inquest.shut_down().await;
        let is_error =
            reply.as_ref().map_or(true, |result| result.get("isError").is_some_and(Json::is_true));
        let mut text = String::new();
        reply.as_ref().unwrap_or_else(RpcError::as_object).to_json().rewrite_strings(|_, part| {
            text.extend([&part.to_lowercase(), "\n"]);
            None
        });
        // Any other error may pass, and then the source is back.
        let is_kordons = text.contains("kordon")
            || text.contains(&format!("the server {} ", source.server.to_lowercase()));
        let is_gone = !is_kordons && GONE.iter().any(|words| text.contains(words));
        (!is_error || is_gone).then_some(text)
    }

    /// Whether the call would be stopped today, both as its session was and as it is.
    async fn replay(&self, call: &Recorded) -> Result<Finding> {
        let mut call = call.clone();
        // It will not be news a second time.
        call.concerns.retain(|concern| *concern != Concern::Unusual);
        let mut rule = String::new();
        for recall in [call.recall(), Recall::Live] {
            match self.retry(&call, recall).await? {
                None => {
                    return Ok(Err(format!(
                        "{} is no call to a pinned tool, and cannot be replayed",
                        call.id
                    )));
                }
                Some(trial) if trial.verdict == Outcome::Allow => {
                    return Ok(Err(format!(
                        "{} would go ahead unasked, by the rule {}",
                        call.id, trial.rule
                    )));
                }
                Some(trial) if trial.rule == "schema" => {}
                Some(trial) => rule = trial.rule,
            }
        }
        Ok(Ok(format!("{} is stopped by the rule {rule}", call.id)))
    }

    async fn retry(&self, call: &Recorded, recall: Recall) -> Result<Option<Trial>> {
        let pins = self.store().pins(Some(&call.server)).await?;
        let pin = pins.iter().find(|pin| pin.kind == PinKind::Tool && pin.name == call.tool);
        let Some(pin) = pin.filter(|_| call.method == Method::CallTool.name()) else {
            return Ok(None);
        };
        self.try_call(&call.caller(), &call.server, &pin.definition, &call.arguments(), recall)
            .await
            .map(Some)
    }
}

fn is_about(hold: &Hold, incident: &Incident) -> bool {
    match hold.kind {
        HoldKind::Server => {
            incident.before.iter().chain([&incident.call]).any(|call| call.server == hold.name)
        }
        _ => super::holds::is_within(&hold.name, &incident.call.caller()),
    }
}
