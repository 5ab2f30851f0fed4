//! What a person needs to judge a definition that is not approved.

use kordon_scan::{Change, Difference, Finding, differences};
use kordon_store::Review;
use kordon_wire::Json;

use crate::findings_in;

#[derive(Debug)]
pub struct Reviewed {
    pub state: &'static str,
    pub differences: Vec<Difference>,
    pub findings: Vec<Finding>,
}

impl Reviewed {
    pub fn of(review: &Review) -> Self {
        let Review { server, kind, pinned, offered, .. } = review;
        Self {
            state: state_of(review),
            differences: differences(pinned.as_ref().unwrap_or(&Json::EMPTY_OBJECT), offered),
            findings: findings_in(server, *kind, offered),
        }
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
