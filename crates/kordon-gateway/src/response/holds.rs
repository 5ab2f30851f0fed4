//! Suspended sessions, quarantined servers, and the switch that stops everything.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use kordon_policy::{Ground, Outcome, Principal};
use kordon_store::{Hold, HoldKind, Result};
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::{Check, ResponseError};
use crate::Gateway;
use crate::gateway::Core;
use crate::lease::Leased;
use crate::memory::UNNAMED_CLIENTS;

/// How old a process's knowledge of the holds may be, and how often it looks.
const INTERVAL: Duration = Duration::from_millis(300);
/// After this long, every process obeys a hold.
pub const HOLD_DELAY: Duration = INTERVAL.saturating_mul(2);

#[derive(Debug, Default)]
pub(crate) struct Holds {
    all: Leased<Arc<[Hold]>>,
    /// Rung at each look that finds any, so that what is under way costs nothing while there are none.
    bell: Notify,
    /// Set only in the gateway that reads an incident's source again, for a person.
    pub(super) under_review: OnceLock<Hold>,
}

/// What a hold does, as the start of a sentence.
pub fn describe_hold(hold: &Hold) -> String {
    match hold.kind {
        HoldKind::Session => format!("the session {} is suspended", hold.name),
        HoldKind::Server => format!("the server {} is in quarantine", hold.name),
        HoldKind::Everything => "all calls are stopped".into(),
    }
}

pub(crate) async fn keep_looking_for_holds(gateway: Weak<Gateway>) {
    loop {
        sleep(INTERVAL).await;
        let Some(core) = gateway.upgrade().map(|gateway| gateway.core.clone()) else { return };
        if core.current_holds().await.is_ok_and(|holds| !holds.is_empty()) {
            core.holds.bell.notify_waiters();
        }
    }
}

impl Core {
    async fn current_holds(&self) -> Result<Arc<[Hold]>> {
        self.holds.all.get(INTERVAL, |_| async { Ok(self.store.holds().await?.into()) }).await
    }

    /// The denial that a hold puts on `server`, or on `caller`'s use of it.
    pub(crate) async fn hold_on(
        &self,
        caller: Option<&Principal>,
        server: &str,
    ) -> Result<Option<Ground>> {
        let holds = self.current_holds().await?;
        let applies = |hold: &&Hold| match hold.kind {
            _ if self.holds.under_review.get() == Some(hold) => false,
            HoldKind::Session => caller.is_some_and(|caller| covers(&hold.name, caller)),
            HoldKind::Server => hold.name == server,
            HoldKind::Everything => true,
        };
        Ok(holds.iter().find(applies).map(|hold| {
            let reason = format!(
                "{} until a person lifts that; see `kordon sessions holds`",
                describe_hold(hold)
            );
            Ground::denial(&format!("hold.{}", hold.kind), reason)
        }))
    }

    /// Completes when a hold applies. What is under way goes on while the database cannot be read.
    pub(crate) async fn until_held(&self, caller: Option<&Principal>, server: &str) -> Ground {
        loop {
            self.holds.bell.notified().await;
            if let Ok(Some(ground)) = Box::pin(self.hold_on(caller, server)).await {
                return ground;
            }
        }
    }

    /// Returns whether there was a hold on `server` to wait for.
    pub(crate) async fn until_released(&self, server: &str) -> bool {
        let mut was_held = false;
        while let Ok(Some(_)) = self.hold_on(None, server).await {
            was_held = true;
            sleep(INTERVAL).await;
        }
        was_held
    }

    pub(super) async fn place(&self, hold: &Hold) -> Result<bool> {
        let is_new = self.store.place_hold(hold).await?;
        self.holds.all.expire();
        if is_new {
            // A journal that cannot be written must not keep a hold from being placed.
            self.note_on_hold(&hold.by, "hold", hold, (Outcome::Allow, &hold.reason), &[]);
        }
        Ok(is_new)
    }

    pub(super) async fn lift(&self, hold: &Hold) -> Result<bool> {
        self.store.lift_hold(hold).await.inspect(|_| self.holds.all.expire())
    }

    /// Revokes the Kordon tokens of the session, and returns their names.
    pub(super) async fn revoke_tokens(&self, session: &str) -> Result<Vec<String>> {
        let mut revoked = Vec::new();
        for token in self.store.tokens::<Principal>().await? {
            if is_within(session, &token.holder) && self.store.revoke_token(&token.name).await? {
                revoked.push(token.name);
            }
        }
        Ok(revoked)
    }

    /// Records what was done about a hold, and returns whether that worked.
    pub(super) fn note_on_hold(
        &self,
        by: &str,
        action: &str,
        hold: &Hold,
        (outcome, reason): (Outcome, &str),
        checks: &[Check],
    ) -> bool {
        let server = if hold.kind == HoldKind::Server { &hold.name } else { "" };
        let ground = Ground { outcome, rule: format!("hold.{}", hold.kind), reason: reason.into() };
        let details = json!({"incident": hold.call, "checks": checks}).into();
        self.note_action(by, action, (server, &hold.name), &details, &ground)
    }
}

impl Gateway {
    /// Returns `false` if the hold is in place already.
    pub async fn hold(&self, hold: &Hold) -> Result<bool, ResponseError> {
        let refuse = |message: String| Err(ResponseError::Refused(message));
        match hold.kind {
            HoldKind::Server if self.core.settings().guard(&hold.name).is_none() => {
                refuse(format!("no server is called {:?}", hold.name))
            }
            HoldKind::Session if !self.core.store.is_known_session(&hold.name).await? => refuse(
                format!("no session is called {:?}; give IDENTITY or IDENTITY/CLIENT", hold.name),
            ),
            _ => Ok(self.core.place(hold).await?),
        }
    }

    /// Revokes the Kordon tokens of `IDENTITY` or `IDENTITY/CLIENT`, and returns their names.
    pub async fn revoke_tokens(&self, session: &str) -> Result<Vec<String>> {
        self.core.revoke_tokens(session).await
    }
}

/// A suspended agent that has a shell could otherwise go on through `kordon call`.
fn covers(session: &str, caller: &Principal) -> bool {
    let is_same_identity =
        session.strip_prefix(&caller.identity).is_some_and(|rest| rest.starts_with('/'));
    is_within(session, caller) || (is_same_identity && UNNAMED_CLIENTS.contains(&&*caller.client))
}

pub(super) fn is_within(session: &str, caller: &Principal) -> bool {
    session
        .strip_prefix(&caller.identity)
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('/') == Some(&caller.client))
}
