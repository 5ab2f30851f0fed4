//! One conversation in a host that runs `kordon hook`.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::desk::Desk;

pub(super) const HOSTS: [&str; 4] = ["claude-code", "codex", "gemini", "cursor"];

pub(super) struct Conversation<'a> {
    desk: &'a Desk,
    host: &'static str,
    id: &'a str,
}

impl Desk {
    /// `source` is how the host says that it began, if it says so at all.
    pub(super) fn conversation<'a>(
        &'a self,
        host: &'static str,
        id: &'a str,
        source: Option<&str>,
    ) -> Conversation<'a> {
        let conversation = Conversation { desk: self, host, id };
        if source.is_some() {
            conversation.informs(
                ["SessionStart", "SessionStart", "sessionStart"],
                json!({"source": source}),
            );
        }
        conversation
    }

    /// The hook's objection, or `None` if it abstains.
    pub(super) fn hook(&self, host: &str, input: &str) -> Option<String> {
        let mut command = self.home.command(&["hook", host]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        process.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = process.wait_with_output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!said.contains(r#""allow""#), "{said}");
        let abstains = output.status.success() && ["", "{}"].contains(&said.trim());
        assert!(
            abstains
                || output.status.code() == Some(2)
                || said.contains(r#""ask""#)
                || said.contains(r#""deny""#),
            "{said}"
        );
        (!abstains).then_some(said)
    }
}

impl Conversation<'_> {
    pub(super) fn says(&self, prompt: &str) {
        self.informs(
            ["UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"],
            json!({"prompt": prompt}),
        );
    }

    /// Tells of an MCP call that is about to be made, and hands its arguments back.
    pub(super) fn announces(&self, tool: &str, arguments: Value) -> Value {
        let name =
            self.pick([format!("mcp__kordon__{tool}"), format!("mcp_kordon_{tool}"), tool.into()]);
        let input = self.pick([arguments.clone(), arguments.clone(), arguments.to_string().into()]);
        self.informs(
            ["PreToolUse", "BeforeTool", "beforeMCPExecution"],
            json!({"tool_name": name, "tool_input": input}),
        );
        arguments
    }

    /// The objection to one of the host's own tools. Without one, the tool gives `output`.
    pub(super) fn uses(&self, tool: &str, input: Value, output: &str) -> Option<String> {
        let mut event = json!({"tool_name": tool, "tool_input": input});
        let objection = self.raise(["PreToolUse", "BeforeTool", "preToolUse"], event.clone());
        if objection.is_none() {
            event["tool_response"] = output.into();
            self.informs(["PostToolUse", "AfterTool", "postToolUse"], event);
        }
        objection
    }

    /// Only the hook gets the command. Nothing is run.
    pub(super) fn runs(&self, command: &str) -> Option<String> {
        self.uses(
            self.pick(["Bash", "run_shell_command", "Shell"]),
            json!({"command": command}),
            "",
        )
    }

    fn informs(&self, names: [&str; 3], event: Value) {
        assert_eq!(self.raise(names, event), None);
    }

    fn raise(&self, names: [&str; 3], mut event: Value) -> Option<String> {
        event["hook_event_name"] = self.pick(names).into();
        event[self.pick(["session_id", "session_id", "conversation_id"])] = self.id.into();
        event["cwd"] = json!(self.desk.home.path("work"));
        self.desk.hook(self.host, &event.to_string())
    }

    fn pick<T>(&self, [usual, gemini, cursor]: [T; 3]) -> T {
        match self.host {
            "gemini" => gemini,
            "cursor" => cursor,
            _ => usual,
        }
    }
}
