//! Which of an identity's marks count for one call.

use std::sync::Arc;

use kordon_policy::{Principal, Source};
use kordon_store::{Mark, MarkKind};

use super::snapshot::{Snapshot, key_of};

/// The command line, and `run` without `--client`. Either could be working for any client.
pub(crate) const UNNAMED_CLIENTS: [&str; 2] = ["cli", "stdio"];
/// A mark is written again once this much of its life has gone.
const RENEWAL_MILLIS: i64 = 24 * 3600 * 1000;

#[derive(Debug, Clone)]
pub(crate) struct View {
    pub principal: Arc<Principal>,
    /// The client and conversation, where a hook or a token has narrowed the view to one.
    narrowed: Option<(String, String)>,
    snapshot: Arc<Snapshot>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Flag {
    /// The client's hooks announce its calls.
    Hooked,
    /// The host said that the conversation began with an empty context.
    Fresh,
    /// The conversation goes on from one that is not known, so it has read what any has.
    Inherits,
    /// The agent has stored text of its own, which may come back in any later result.
    HasWritten,
    /// A result held text that addresses the agent. The note says which.
    SawOrders,
}

impl View {
    pub(super) fn new(
        principal: Arc<Principal>,
        conversation: &str,
        snapshot: Arc<Snapshot>,
    ) -> Self {
        let narrowed =
            (!conversation.is_empty()).then(|| (principal.client.clone(), conversation.into()));
        Self { principal, narrowed, snapshot }
    }

    /// Names the caller, and remembers nothing.
    pub(crate) fn blank(principal: Arc<Principal>) -> Self {
        let conversation = principal.task.as_ref().map(|task| task.conversation.clone());
        Self::new(principal, &conversation.unwrap_or_default(), Arc::default())
    }

    pub(super) fn narrowed(self, claim: &Mark) -> Self {
        Self { narrowed: Some((claim.client.clone(), claim.conversation.clone())), ..self }
    }

    pub(super) fn with(self, snapshot: Arc<Snapshot>) -> Self {
        Self { snapshot, ..self }
    }

    /// `identity/client`, and then the conversation if there is one.
    pub(crate) fn session(&self) -> String {
        let (client, conversation) = self.scope();
        let separator = if conversation.is_empty() { "" } else { "/" };
        [self.principal.identity.as_str(), "/", client, separator, conversation].concat()
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> + Clone {
        let inherits = self.inherits();
        let sources = self.snapshot.sources();
        sources.filter(move |(_, mark)| self.is_restricted_by(mark, inherits)).map(|(it, _)| it)
    }

    /// Whether it was a hook, and no token, that named the conversation.
    pub(crate) fn is_claimed(&self) -> bool {
        self.narrowed.is_some() && self.principal.task.is_none()
    }

    pub(crate) fn has_secrets(&self) -> bool {
        self.snapshot.has_any(MarkKind::Secret)
    }

    pub(crate) fn has_seen(&self, digest: &str) -> bool {
        self.snapshot.named(MarkKind::Secret, digest).any(|mark| self.sees(mark))
    }

    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.note_of(flag).is_some()
    }

    pub(crate) fn note_of(&self, flag: Flag) -> Option<&str> {
        let mut marks = self.snapshot.named(MarkKind::Flag, flag.name());
        marks.find(|mark| self.sees(mark)).map(|mark| &*mark.note)
    }

    pub(crate) fn mark(&self, kind: MarkKind, name: String, note: &str) -> Mark {
        let (client, conversation) = self.scope();
        Mark::new(kind, name, client, conversation, note)
    }

    pub(crate) fn flag(&self, flag: Flag, note: &str) -> Mark {
        let mark = self.mark(MarkKind::Flag, flag.name().into(), note);
        if matches!(flag, Flag::Hooked) {
            Mark { conversation: String::new(), ..mark }
        } else {
            mark
        }
    }

    pub(crate) fn source(&self, Source { name, server }: &Source) -> Mark {
        self.mark(MarkKind::Source, [server, " ", name].concat(), name)
    }

    /// Whether this very mark is stored, and is good for a long while yet.
    pub(super) fn holds(&self, mark: &Mark) -> bool {
        let stored = self.snapshot.find(key_of(mark));
        stored.is_some_and(|stored| stored.expires > mark.expires - RENEWAL_MILLIS)
    }

    /// What vouches counts only where it was said. What restricts counts wherever it might apply.
    pub(super) fn sees(&self, mark: &Mark) -> bool {
        match mark.kind {
            MarkKind::Vouch => self.is_own(mark),
            // What one client stores, another can read.
            MarkKind::Written => true,
            MarkKind::Flag if mark.name == Flag::HasWritten.name() => true,
            _ => self.is_restricted_by(mark, self.inherits()),
        }
    }

    pub(super) fn could_be(&self, client: &str) -> bool {
        self.principal.client == client || UNNAMED_CLIENTS.contains(&&*self.principal.client)
    }

    fn is_restricted_by(&self, mark: &Mark, inherits: bool) -> bool {
        let is_unattributed = mark.conversation.is_empty();
        let is_anyones = is_unattributed && UNNAMED_CLIENTS.contains(&&*mark.client);
        is_anyones
            || match &self.narrowed {
                None => self.could_be(&mark.client),
                Some((client, conversation)) => {
                    mark.client == *client
                        && (is_unattributed || inherits || mark.conversation == *conversation)
                }
            }
    }

    /// A conversation whose start was not seen may be a fork, or a sub-agent's.
    pub(super) fn inherits(&self) -> bool {
        let (client, conversation) = self.scope();
        let is = |flag: Flag| {
            self.snapshot.find((MarkKind::Flag, flag.name(), client, conversation)).is_some()
        };
        let is_hosted = self.narrowed.is_some() && self.principal.task.is_none();
        is_hosted && (is(Flag::Inherits) || !is(Flag::Fresh))
    }

    fn is_own(&self, mark: &Mark) -> bool {
        self.scope() == (&*mark.client, &*mark.conversation)
    }

    fn scope(&self) -> (&str, &str) {
        match &self.narrowed {
            Some((client, conversation)) => (client, conversation),
            None => (&self.principal.client, ""),
        }
    }
}

impl Flag {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Hooked => "hooked",
            Self::Fresh => "fresh",
            Self::Inherits => "inherits",
            Self::HasWritten => "has written",
            Self::SawOrders => "saw orders",
        }
    }
}
