//! What a host tells its hook.

use std::path::PathBuf;

use kordon_wire::Json;

use crate::fields::Fields;
use crate::{Act, Error, Host, prompt, shell, tools};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Never empty.
    pub conversation: String,
    /// The working folder first, then the workspace's roots.
    pub folders: Vec<PathBuf>,
    /// As the host names it; empty when the event concerns no tool.
    pub tool: String,
    /// The tool's arguments as they came, or null.
    pub input: Json,
    pub kind: Kind,
    /// The host was told to put no questions to anyone.
    pub unattended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `inherits` unless the host says that the conversation starts with an empty context.
    Start {
        inherits: bool,
    },
    /// What the user typed, never a sub-agent's prompt or a notice from the host.
    Prompt(String),
    BeforeMcp {
        tool: String,
        arguments: Json,
    },
    Before(Vec<Act>),
    After {
        acts: Vec<Act>,
        output: Json,
    },
    Other,
}

impl Event {
    /// Whether the tool is a shell, which can read and write more than its acts show.
    pub fn runs_command(&self) -> bool {
        tools::is_shell(&self.tool, &self.input)
    }
}

impl Host {
    pub fn parse(&self, input: &Json) -> Result<Event, Error> {
        let id = if *self == Self::Cursor { "conversation_id" } else { "session_id" };
        let conversation = input.string(id)?;
        if conversation.is_empty() {
            return Err(Error::Field(id));
        }
        let mut folders = input.strings(&["cwd", "workspace_roots"])?;
        folders.retain(|folder| !folder.is_empty());
        folders.dedup();
        let (tool, kind) = self.kind(input, folders.first().map_or(".", String::as_str))?;
        let mode = input.optional("permission_mode")?;
        Ok(Event {
            conversation,
            folders: folders.into_iter().map(PathBuf::from).collect(),
            tool,
            input: input.present("tool_input").unwrap_or(Json::NULL),
            kind,
            unattended: matches!(mode.as_deref(), Some("bypassPermissions" | "dontAsk")),
        })
    }

    /// The hosts' event names do not clash, so one table serves them all.
    fn kind(self, input: &Json, cwd: &str) -> Result<(String, Kind), Error> {
        let event = input.string("hook_event_name")?;
        let (tool, kind) = match event.as_str() {
            "SessionStart" | "sessionStart" => {
                let source = input.optional("source")?;
                let inherits = !matches!(source.as_deref(), Some("startup" | "clear"));
                ("", Kind::Start { inherits })
            }
            "UserPromptSubmit" | "beforeSubmitPrompt" | "BeforeAgent" => {
                ("", prompt::typed(input)?.map_or(Kind::Other, Kind::Prompt))
            }
            "beforeShellExecution" => {
                ("Shell", Kind::Before(shell::acts(&input.string("command")?, cwd, None)?))
            }
            "beforeReadFile" => ("Read", Kind::Before(vec![Act::Read(input.string("file_path")?)])),
            "beforeMCPExecution" => {
                let tool = input.string("tool_name")?;
                return Ok((tool.clone(), Kind::BeforeMcp { tool, arguments: arguments(input)? }));
            }
            "PreToolUse" | "preToolUse" | "BeforeTool" => return self.before(input, cwd),
            "PostToolUse" | "PostToolUseFailure" | "postToolUse" | "postToolUseFailure"
            | "AfterTool" => return self.after(input, cwd),
            _ => ("", Kind::Other),
        };
        Ok((tool.to_owned(), kind))
    }

    fn before(self, input: &Json, cwd: &str) -> Result<(String, Kind), Error> {
        let tool = input.string("tool_name")?;
        let kind = match self.is_mcp(&tool, input) {
            // Cursor announces the same call again in `beforeMCPExecution`.
            true if self == Self::Cursor => Kind::Other,
            true => Kind::BeforeMcp { tool: tool.clone(), arguments: arguments(input)? },
            false => Kind::Before(tools::acts(&tool, input, cwd)?),
        };
        Ok((tool, kind))
    }

    fn after(self, input: &Json, cwd: &str) -> Result<(String, Kind), Error> {
        let tool = input.string("tool_name")?;
        if self.is_mcp(&tool, input) {
            return Ok((tool, Kind::Other));
        }
        // The model also reads what a failed command printed.
        let output = ["tool_response", "tool_output", "error", "error_message"]
            .into_iter()
            .find_map(|key| input.present(key))
            .unwrap_or(Json::NULL);
        let acts = tools::acts(&tool, input, cwd)?;
        Ok((tool, Kind::After { acts, output }))
    }

    fn is_mcp(self, tool: &str, input: &Json) -> bool {
        match self {
            Self::ClaudeCode | Self::Codex => tool.starts_with("mcp__"),
            Self::Cursor => tool.starts_with("MCP:"),
            Self::Gemini => tool.starts_with("mcp_") || input.present("mcp_context").is_some(),
        }
    }
}

/// An MCP call's arguments, which Cursor sends as JSON inside a string.
fn arguments(input: &Json) -> Result<Json, Error> {
    let given = input.present("tool_input").unwrap_or_else(|| Json::from("{}"));
    let arguments = match given.as_str() {
        Some(text) => Json::parse(text.into_owned()).ok(),
        None => Some(given.clone()),
    };
    arguments.filter(Json::is_object).ok_or(Error::Field("tool_input"))
}
