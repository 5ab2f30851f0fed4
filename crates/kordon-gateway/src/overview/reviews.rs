//! What a person needs to judge a definition that is not approved.

use kordon_policy::{Ground, Outcome};
use kordon_scan::{Change, Difference, Finding, differences};
use kordon_store::Review;
use kordon_wire::Json;

use crate::{Gateway, findings_in};

#[derive(Debug)]
pub struct Reviewed {
    pub state: &'static str,
    pub differences: Vec<Difference>,
    /// The worst first.
    pub findings: Vec<Finding>,
}

impl Reviewed {
    pub fn of(review: &Review) -> Self {
        let Review { server, kind, pinned, offered, .. } = review;
        let mut findings = findings_in(server, *kind, offered);
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        Self {
            state: state_of(review),
            differences: differences(pinned.as_ref().unwrap_or(&Json::EMPTY_OBJECT), offered),
            findings,
        }
    }
}

impl Gateway {
    /// Pins what the server offers, and records who accepted it.
    pub async fn accept(&self, review: &Review, by: &str) -> kordon_store::Result<()> {
        let Review { server, kind, name, digest, offered, .. } = review;
        self.store().pin(server, *kind, &[(name.clone(), offered.clone())]).await?;
        let ground = Ground { outcome: Outcome::Allow, rule: "pins".into(), reason: String::new() };
        let details = serde_json::json!({"definition": digest}).into();
        self.core.note_action(by, "accept", (server, &format!("{kind} {name}")), &details, &ground);
        Ok(())
    }
}

/// `new`, `drifted` or `changed`. Only what has drifted stays in service.
pub fn state_of(review: &Review) -> &'static str {
    match &review.pinned {
        None => "new",
        Some(pinned) if Change::between(pinned, &review.offered).is_harmless() => "drifted",
        Some(_) => "changed",
    }
}
