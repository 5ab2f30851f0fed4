//! How a stopped request is told to the one who made it.

use kordon_policy::{Ground, Outcome};
use kordon_store::audit::CallId;
use kordon_wire::{Json, Method, Object, Reply, RpcError, meta};

use super::arguments::RELEASE;
use crate::translate::error_result;

#[derive(Debug)]
pub(crate) struct Refusal(Box<Details>);

#[derive(Debug)]
struct Details {
    /// Of its record, or of the question that it repeats. `None` if the journal could not be written.
    id: Option<String>,
    ground: Ground,
    /// The model can mend the call by itself.
    invites_retry: bool,
    /// Where the protocol prescribes the error.
    error: Option<RpcError>,
    approvers: Option<String>,
}

impl Refusal {
    pub(super) fn new(id: Option<CallId>, ground: Ground) -> Self {
        Self(
            Details {
                id: id.map(|id| id.to_string()),
                ground,
                invites_retry: false,
                error: None,
                approvers: None,
            }
            .into(),
        )
    }

    /// For a call that a hold has cancelled on its way.
    pub(crate) fn cut_short(hold: Ground) -> Self {
        let reason =
            format!("the call was cancelled, and may have run in part, as {}", hold.reason);
        Self::new(None, Ground { reason, ..hold })
    }

    #[must_use]
    pub(crate) fn with_error(mut self, error: RpcError) -> Self {
        self.0.error = Some(error);
        self
    }

    #[must_use]
    pub(super) fn inviting_retry(mut self) -> Self {
        self.0.invites_retry = true;
        self
    }

    #[must_use]
    pub(super) fn held_as(mut self, id: &str) -> Self {
        self.0.id = Some(id.into());
        self
    }

    pub(super) fn id(&self) -> Option<&str> {
        self.0.id.as_deref()
    }

    pub(super) fn reason(&self) -> &str {
        &self.0.ground.reason
    }

    pub(super) fn rule(&self) -> &str {
        &self.0.ground.rule
    }

    /// The question goes to a team's approvers, and not to the user.
    #[must_use]
    pub(super) fn for_approvers(mut self, group: Option<&str>) -> Self {
        self.0.approvers = group.map(Into::into);
        self
    }

    /// What the model is to do about a question.
    pub(super) fn way_forward(&self) -> String {
        let id = self.id().unwrap_or_default();
        match &self.0.approvers {
            Some(group) => format!("Tell the user that someone in {group} has to approve {id}."),
            None => format!(
                "Tell the user, who can read it with `kordon approvals list` and answer with \
                 `kordon approvals approve {id}` in their own terminal."
            ),
        }
    }

    pub(super) fn is_question(&self) -> bool {
        self.0.ground.outcome == Outcome::Ask
    }

    /// A stopped tool call is a result, so that the model reads it.
    pub(crate) fn into_reply(self, method: &Method) -> Reply {
        if *method != Method::CallTool || self.0.error.is_some() {
            return Err(self.into_error());
        }
        Ok(error_result(&self.sentence()).with(meta::KEY, self.decision()))
    }

    pub(crate) fn into_error(mut self) -> RpcError {
        let error = self
            .0
            .error
            .take()
            .unwrap_or_else(|| RpcError::new(RpcError::STOPPED, self.sentence()));
        if error.data().is_some() { error } else { error.with_data(self.decision()) }
    }

    fn sentence(&self) -> String {
        let (reason, id) = (self.reason(), self.id().unwrap_or_default());
        if self.is_question() {
            format!(
                "Kordon is holding this call for approval: {reason}. {} Once they have, repeat the call \
                 exactly, or call the same tool with \"{RELEASE}{id}\" as the value of any argument.",
                self.way_forward()
            )
        } else if self.0.invites_retry {
            format!("Kordon refused this: {reason}.")
        } else {
            format!("Kordon refused this: {reason}. Tell the user, and do not try another way.")
        }
    }

    fn decision(&self) -> Object {
        let decision = Object::new()
            .with("verdict", <&str>::from(self.0.ground.outcome))
            .with("id", self.id().map_or(Json::NULL, Json::from))
            .with("reason", self.reason());
        Object::new().with(meta::DECISION, decision)
    }
}
