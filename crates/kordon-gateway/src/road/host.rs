//! The events of a host's hooks. On the host's own tools Kordon only ever adds a question or a refusal.

mod dress;
mod paths;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;

use kordon_hooks::{Answer, Event, Kind};
use kordon_policy::{Principal, words};
use kordon_store::{MarkKind, Result};

use self::tool::Tool;
use super::aftermath::Aftermath;
use crate::Gateway;
use crate::disk::Disk;
use crate::memory::{Flag, View};

/// The name under which the host's own tools appear in rules and records.
pub(crate) const HOST: &str = "host";

impl Gateway {
    /// Lets `words` vouch for the values in them, within the view's conversation.
    pub(crate) async fn hear(&self, view: &View, words: &str, folders: &[PathBuf]) -> Result<()> {
        let (memory, disk) = (&self.core.memory, Disk::at(folders));
        let mark =
            |key: String| view.mark(MarkKind::Vouch, memory.digest(&key), "the user's words");
        memory
            .keep(view, words::vouched_by(words, &disk).into_iter().map(mark).collect())
            .await
            .map(drop)
    }

    /// `can_ask` says whether the host will put a question to its user itself.
    pub async fn hook(
        &self,
        principal: Arc<Principal>,
        event: &Event,
        can_ask: bool,
    ) -> Result<Answer> {
        let core = &self.core;
        let view = core.memory.glance(&principal, &event.conversation).await?;
        if matches!(event.kind, Kind::Before(_))
            && let Some(hold) = core.hold_on(Some(&principal), HOST).await?
        {
            return Ok(Answer::Deny(format!("Kordon refused this: {}.", hold.reason)));
        }
        let mut marks = vec![view.flag(Flag::Hooked, "")];
        match &event.kind {
            Kind::Start { inherits } => {
                marks.push(view.flag(if *inherits { Flag::Inherits } else { Flag::Fresh }, ""))
            }
            Kind::Prompt(words) => {
                self.hear(&view, words, event.folders.get(..1).unwrap_or_default()).await?
            }
            // The gateway decides the call when it arrives, and learns here whose it is.
            Kind::BeforeMcp { tool, arguments } => {
                marks.push(core.memory.claim(&view, tool, arguments))
            }
            Kind::Before(acts) if !acts.is_empty() || event.runs_command() => {
                return Ok(Tool::new(core, &view, event, acts)
                    .before(can_ask && core.asks_callers())
                    .await);
            }
            Kind::After { acts, output } if !acts.is_empty() || event.runs_command() => {
                Tool::new(core, &view, event, acts).after(output).await?
            }
            _ => return Ok(Answer::Abstain),
        }
        Aftermath::new(view).finish(core, marks).await?;
        Ok(Answer::Abstain)
    }
}
