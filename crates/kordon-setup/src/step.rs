//! What happens to one server, hook or file.

use kordon_config::Client;
use kordon_hooks::Host;
use serde::Serialize;

use crate::entry::{Entry, Import};

#[derive(Serialize)]
pub struct Step {
    pub client: Client,
    pub file: String,
    pub kind: Kind,
    /// What the client calls the server.
    pub name: String,
    /// What `kordon.toml` calls it.
    pub server: Option<String>,
    pub outcome: Outcome,
    pub detail: String,
    #[serde(skip)]
    pub(crate) work: Option<Work>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Server,
    Hook,
    File,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Move,
    Install,
    Repair,
    /// It is behind Kordon already.
    Done,
    /// Left as it is, for a reason that is no fault.
    Skip,
    /// Left as it is, until the user mends something.
    Stuck,
}

/// Each names its document by its index in the plan.
pub(crate) enum Work {
    Move(usize, Entry, Import),
    /// The entry names a binary that is gone.
    Repoint(usize, Entry),
    Hook(usize, Host),
}

impl Step {
    pub(crate) fn new(client: Client, file: &std::path::Path, kind: Kind, name: &str) -> Self {
        let (file, name, detail) = (file.display().to_string(), name.into(), String::new());
        Self { client, file, kind, name, server: None, outcome: Outcome::Done, detail, work: None }
    }

    pub(crate) fn doing(self, outcome: Outcome, work: Work) -> Self {
        Self { outcome, work: Some(work), ..self }
    }

    pub(crate) fn left(mut self, outcome: Outcome, why: impl ToString) -> Self {
        self.leave(outcome, why);
        self
    }

    pub(crate) fn leave(&mut self, outcome: Outcome, why: impl ToString) {
        (self.outcome, self.detail, self.server, self.work) =
            (outcome, why.to_string(), None, None);
    }

    pub fn is_change(&self) -> bool {
        self.work.is_some()
    }
}

impl Work {
    pub(crate) fn document(&self) -> usize {
        let (Self::Move(index, ..) | Self::Repoint(index, _) | Self::Hook(index, _)) = self;
        *index
    }
}

/// Its work may hold credentials.
impl std::fmt::Debug for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} in {}", self.outcome, self.name, self.file)
    }
}
