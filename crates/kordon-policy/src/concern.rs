//! What can be amiss with a call.

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};

/// The names that rules find in `context.concerns`.
#[derive(Debug, Hash, EnumSetType, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Concern {
    OutsideScope,
    OutsideTask,
    KordonItself,
    OutsideFolders,
    CredentialStore,
    ObeyedFile,
    PrivateAddress,
    UnreadableTarget,
    Leak,
    Secret,
    UntrustedServer,
    UnvouchedHost,
    UnvouchedRecipient,
    UnvouchedDestination,
    UnvouchedLink,
    Unnamed,
    UnnamedWrite,
    UncheckedArguments,
    Unusual,
}

pub type Concerns = EnumSet<Concern>;

/// One instance of a concern, and what would put it to rest.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Doubt {
    pub concern: Concern,
    /// For the person who is asked. It quotes the call, so show it as inert text.
    pub sentence: String,
    /// The value that it is about, as it was written, for tracing where that came from.
    #[serde(skip)]
    pub value: Option<String>,
    /// It is lifted if any one of these keys is vouched for.
    #[serde(skip)]
    pub vouchers: Vec<String>,
    /// The standing approval that lifts it, where one can be given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub always: Option<String>,
}

impl Concern {
    pub fn names() -> impl Iterator<Item = &'static str> {
        Concerns::all().iter().map(Into::into)
    }

    /// Whether it comes from what the session did before, and not from the call alone.
    pub fn is_historical(self) -> bool {
        matches!(
            self,
            Self::Leak | Self::UntrustedServer | Self::Secret | Self::OutsideTask | Self::Unusual
        )
    }

    pub fn is_refusal(self) -> bool {
        matches!(self, Self::OutsideScope | Self::OutsideTask | Self::KordonItself)
    }
}

impl Doubt {
    pub fn new(concern: Concern, sentence: impl Into<String>) -> Self {
        Self { concern, sentence: sentence.into(), value: None, vouchers: Vec::new(), always: None }
    }

    /// The standing approvals that lift it: its own, and for a folder those of the folders above.
    pub fn covering_approvals(&self) -> impl Iterator<Item = String> {
        let own = self.always.as_deref();
        let folder = own
            .filter(|_| self.concern == Concern::OutsideFolders)
            .and_then(|own| own.split_once(" in "));
        let wider = folder.into_iter().flat_map(|(access, folder)| {
            let names = move |above: &std::path::Path| {
                [access, "writing"].map(|access| format!("{access} in {}", above.display()))
            };
            std::path::Path::new(folder).ancestors().flat_map(names)
        });
        own.map(String::from).into_iter().chain(wider)
    }

    #[must_use]
    pub(crate) fn about(self, value: &str) -> Self {
        Self { value: Some(value.into()), ..self }
    }

    #[must_use]
    pub(crate) fn unless_vouched(mut self, keys: impl IntoIterator<Item = String>) -> Self {
        self.vouchers.extend(keys);
        self
    }

    #[must_use]
    pub(crate) fn or_always(self, approval: impl Into<String>) -> Self {
        Self { always: Some(approval.into()), ..self }
    }
}
