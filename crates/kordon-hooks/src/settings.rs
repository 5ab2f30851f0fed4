//! The part of a host's settings that installs the hook.

use serde_json::{Map, Value, json};

use crate::Host;

impl Host {
    /// `command` is a shell command, such as `kordon hook codex`.
    pub fn settings(&self, command: &str) -> Value {
        let (gates, reports) = self.events();
        let entries = |events: &'static [&str], is_gate| {
            events.iter().map(move |&event| (event.to_owned(), self.entry(command, is_gate)))
        };
        let hooks: Map<_, _> = entries(gates, true).chain(entries(reports, false)).collect();
        match self {
            Self::Cursor => json!({"version": 1, "hooks": hooks}),
            _ => json!({"hooks": hooks}),
        }
    }

    /// The events that can stop a call, and those that only inform.
    fn events(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::ClaudeCode => (
                &["PreToolUse"],
                &["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"],
            ),
            Self::Codex => (&["PreToolUse"], &["SessionStart", "UserPromptSubmit", "PostToolUse"]),
            // Some of Cursor's reads raise no `preToolUse`.
            Self::Cursor => (
                &["preToolUse", "beforeMCPExecution", "beforeReadFile"],
                &["sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure"],
            ),
            Self::Gemini => (&["BeforeTool"], &["SessionStart", "BeforeAgent", "AfterTool"]),
        }
    }

    fn entry(self, command: &str, is_gate: bool) -> Value {
        if self == Self::Cursor {
            return json!([{"command": command, "failClosed": is_gate}]);
        }
        // The others carry on after any other status, such as that of a missing program.
        let command = if is_gate { format!("{command} || exit 2") } else { command.to_owned() };
        json!([{"hooks": [{"type": "command", "command": command}]}])
    }
}
