//! The user's own words, apart from what hosts deliver through the same event.

use kordon_wire::Json;

use crate::Error;
use crate::fields::Fields;

/// Text that a host adds. Its content could forge a closing mark, so all that follows is dropped.
const ADDITIONS: &[&str] = &[
    "--- Content from referenced files ---",
    "<system-reminder",
    "<task-notification",
    "<agent-message",
    "<teammate-message",
    "<subagent_notification",
    "<hook_context",
    "Another Claude session sent",
];

pub(crate) fn typed(input: &Json) -> Result<Option<String>, Error> {
    let prompt = input.string("prompt")?;
    let is_from_agent = ["agent_id", "subagent_id", "parent_conversation_id"]
        .into_iter()
        .any(|key| input.present(key).is_some());
    // Scheduled wake-ups, whose text the model wrote, have other sources.
    let is_from_host = input.present("source").is_some_and(|source| !source.is("user"));
    let end = ADDITIONS.iter().filter_map(|mark| prompt.find(mark)).min().unwrap_or(prompt.len());
    let words = prompt.get(..end).unwrap_or_default().trim();
    // Hosts keep inventing envelopes, and people seldom open with a tag.
    let is_typed = !(is_from_agent || is_from_host || words.is_empty() || words.starts_with('<'));
    Ok(is_typed.then(|| words.to_owned()))
}
