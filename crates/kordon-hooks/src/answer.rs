//! What a hook tells its host.

use serde_json::{Value, json};

use crate::{Event, Host, Kind};

/// There is no "allow": some hosts would take it as leave to skip their own checks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Abstain,
    Ask(String),
    Deny(String),
}

/// What the hook's process prints, and its exit status.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub code: u8,
}

/// The one exit status that blocks on every host.
const BLOCK: u8 = 2;

impl Host {
    /// Whether [`Answer::Ask`] is sure to reach a person.
    ///
    /// Codex lets the call proceed, Cursor does so for most events, and Gemini CLI hangs when it
    /// has no terminal.
    pub fn can_ask(&self, event: &Event) -> bool {
        *self == Self::ClaudeCode && precedes_call(event) && !event.unattended
    }

    /// Without an event, which is when the input did not parse, every answer is a denial.
    pub fn answer(&self, event: Option<&Event>, answer: Answer) -> Output {
        match (event, answer) {
            // Cursor counts silence as a failure of the hook.
            (Some(_), Answer::Abstain) if matches!(self, Self::Cursor | Self::Gemini) => {
                printed(&json!({}))
            }
            (Some(_), Answer::Abstain) => Output::default(),
            (Some(event), Answer::Ask(reason)) if self.can_ask(event) => {
                printed(&permission("ask", &reason))
            }
            (_, Answer::Ask(reason) | Answer::Deny(reason)) if !reason.trim().is_empty() => {
                self.deny(event, reason)
            }
            // Codex ignores a denial that gives no reason.
            _ => self.deny(event, "Kordon could not clear this action.".to_owned()),
        }
    }

    fn deny(self, event: Option<&Event>, reason: String) -> Output {
        let decision = match (self, event.map(|event| &event.kind)) {
            (Self::Cursor, Some(Kind::Prompt(_))) => {
                json!({"continue": false, "user_message": reason})
            }
            (Self::Cursor, _) => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
            (Self::Gemini, _) => json!({"decision": "deny", "reason": reason}),
            _ if event.is_some_and(precedes_call) => permission("deny", &reason),
            _ => return Output { stdout: String::new(), stderr: reason, code: BLOCK },
        };
        match event {
            Some(_) => printed(&decision),
            None => Output { stderr: reason, code: BLOCK, ..printed(&decision) },
        }
    }
}

fn precedes_call(event: &Event) -> bool {
    matches!(event.kind, Kind::Before(_) | Kind::BeforeMcp { .. })
}

fn permission(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }})
}

fn printed(value: &Value) -> Output {
    Output { stdout: format!("{value}\n"), ..Output::default() }
}
