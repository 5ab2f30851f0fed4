//! How a stopped request is told to the one who made it.

use std::sync::Arc;

use kordon_policy::{Ground, Outcome};
use kordon_store::audit::CallId;
use kordon_wire::{Json, Method, Object, Reply, RpcError, meta};

use crate::translate::error_result;

#[derive(Debug)]
pub(crate) struct Refusal {
    /// `None` if the journal could not be written.
    id: Option<CallId>,
    ground: Arc<Ground>,
    /// Where the protocol prescribes the error.
    error: Option<RpcError>,
}

impl Refusal {
    pub(super) fn new(id: Option<CallId>, ground: Arc<Ground>) -> Self {
        Self { id, ground, error: None }
    }

    #[must_use]
    pub(crate) fn with_error(self, error: RpcError) -> Self {
        Self { error: Some(error), ..self }
    }

    /// A stopped tool call is a result, so that the model reads it.
    pub(crate) fn into_reply(self, method: &Method) -> Reply {
        if *method != Method::CallTool || self.error.is_some() {
            return Err(self.into_error());
        }
        Ok(error_result(&self.sentence()).with(meta::KEY, self.decision()))
    }

    pub(crate) fn into_error(mut self) -> RpcError {
        let error =
            self.error.take().unwrap_or_else(|| RpcError::new(RpcError::STOPPED, self.sentence()));
        if error.data().is_some() { error } else { error.with_data(self.decision()) }
    }

    fn sentence(&self) -> String {
        let reason = &self.ground.reason;
        match self.ground.outcome {
            Outcome::Ask => format!(
                "Kordon did not run this because it needs the user's approval: {reason}. \
                 Tell the user, who can add the tool to `allow` in kordon.toml."
            ),
            _ => {
                format!("Kordon refused this: {reason}. Tell the user, and do not try another way.")
            }
        }
    }

    fn decision(&self) -> Object {
        let decision = Object::new()
            .with("verdict", <&str>::from(self.ground.outcome))
            .with("id", self.id.map_or(Json::NULL, |id| id.to_string().into()))
            .with("reason", &*self.ground.reason);
        Object::new().with(meta::DECISION, decision)
    }
}
