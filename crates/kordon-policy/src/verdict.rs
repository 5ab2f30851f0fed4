//! What the policy answers.

use std::sync::Arc;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Allow,
    Ask,
    Deny,
}

/// An outcome and the rule that gave it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ground {
    pub outcome: Outcome,
    pub rule: String,
    /// For the person and the model; empty for an allowed call.
    pub reason: String,
}

#[derive(Debug)]
#[must_use]
pub enum Verdict<C> {
    Permitted(Permit<C>),
    Stopped(Arc<Ground>),
}

/// Proof that the policy allowed the call inside.
#[derive(Debug)]
pub struct Permit<C> {
    call: C,
    ground: Arc<Ground>,
}

/// A person's yes to one call.
#[derive(Debug)]
pub struct Consent {
    /// Names the approval in the audit log.
    pub rule: String,
}

impl Ground {
    pub fn denial(rule: &str, reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Deny, rule: rule.into(), reason: reason.into() }
    }
}

impl<C> Verdict<C> {
    pub(crate) fn new(ground: Arc<Ground>, consent: Option<Consent>, call: C) -> Self {
        match (ground.outcome, consent) {
            (Outcome::Allow, _) => Self::Permitted(Permit { call, ground }),
            (Outcome::Ask, Some(Consent { rule })) => {
                let ground = Ground { outcome: Outcome::Allow, rule, reason: String::new() };
                Self::Permitted(Permit { call, ground: ground.into() })
            }
            (Outcome::Ask | Outcome::Deny, _) => Self::Stopped(ground),
        }
    }
}

impl<C> Permit<C> {
    pub fn ground(&self) -> &Ground {
        &self.ground
    }

    pub fn into_call(self) -> C {
        self.call
    }
}
