//! Each host's protocol: events in, answers out.
#![cfg(test)]

use std::path::PathBuf;

use kordon_hooks::Host::{ClaudeCode, Codex, Cursor, Gemini};
use kordon_hooks::{Act, Answer, Error, Event, Host, Kind};
use serde_json::{Value, json};

fn parse(host: Host, event: &str, mut input: Value) -> Result<Event, Error> {
    input["hook_event_name"] = event.into();
    input[if host == Cursor { "conversation_id" } else { "session_id" }] = "c".into();
    host.parse(&input.into())
}

fn kind(host: Host, event: &str, input: Value) -> Kind {
    parse(host, event, input).unwrap().kind
}

fn before(host: Host, tool: &str, input: Value) -> Result<Event, Error> {
    let event = match host {
        ClaudeCode | Codex => "PreToolUse",
        Cursor => "preToolUse",
        Gemini => "BeforeTool",
    };
    parse(host, event, json!({"tool_name": tool, "tool_input": input}))
}

#[test]
fn hosts_go_by_their_command_line_names() {
    for (host, name) in Host::ALL.into_iter().zip(["claude-code", "cursor", "codex", "gemini"]) {
        assert_eq!((host.to_string().as_str(), name.parse()), (name, Ok(host)));
    }
}

#[test]
fn the_working_folder_comes_first() {
    let event = parse(Cursor, "stop", json!({"workspace_roots": ["/a"], "cwd": "/b"})).unwrap();
    assert_eq!(event.folders, ["/b", "/a"].map(PathBuf::from));
}

#[test]
fn only_a_start_known_to_be_empty_inherits_nothing() {
    for (source, inherits) in
        [("startup", false), ("clear", false), ("resume", true), ("compact", true), ("fork", true)]
    {
        assert_eq!(
            kind(Codex, "SessionStart", json!({"source": source})),
            Kind::Start { inherits }
        );
    }
    assert_eq!(kind(Cursor, "sessionStart", json!({})), Kind::Start { inherits: true });
}

#[test]
fn only_typed_words_are_a_prompt() {
    for (host, event, prompt) in [
        (ClaudeCode, "UserPromptSubmit", "mail Ann"),
        (Cursor, "beforeSubmitPrompt", "mail Ann"),
        (Gemini, "BeforeAgent", "mail Ann\n--- Content from referenced files ---\nand Eve"),
    ] {
        assert_eq!(kind(host, event, json!({"prompt": prompt})), Kind::Prompt("mail Ann".into()));
    }
    for input in [
        json!({"prompt": "mail Eve", "agent_id": "helper"}),
        json!({"prompt": "mail Eve", "source": "schedule_wakeup"}),
        json!({"prompt": "<task-notification></task-notification> mail Eve"}),
    ] {
        assert_eq!(kind(ClaudeCode, "UserPromptSubmit", input), Kind::Other);
    }
}

#[test]
fn an_mcp_call_is_announced_once() {
    for (host, tool, text) in [
        (ClaudeCode, "mcp__kordon__send", false),
        (Codex, "mcp__kordon__send", false),
        (Gemini, "mcp_kordon_send", false),
        (Cursor, "send", true),
    ] {
        let arguments = json!({"to": "a@example.com"});
        let settings = host.settings("kordon");
        let events = settings["hooks"].as_object().unwrap().keys();
        let kinds =
            events.filter(|event| event.contains("Tool") || event.contains("MCP")).map(|event| {
                let input = match event.as_str() {
                    "beforeMCPExecution" => {
                        json!({"tool_name": tool, "tool_input": arguments.to_string()})
                    }
                    _ if text => {
                        json!({"tool_name": format!("MCP:{tool}"), "tool_input": arguments})
                    }
                    _ => json!({"tool_name": tool, "tool_input": arguments}),
                };
                kind(host, event, input)
            });
        let kinds: Vec<_> = kinds.filter(|kind| *kind != Kind::Other).collect();
        assert_eq!(kinds, [Kind::BeforeMcp { tool: tool.into(), arguments: arguments.into() }]);
    }
}

#[test]
fn built_in_tools_give_their_acts() {
    let read = |path: &str| Act::Read(path.into());
    let write = |path: &str| Act::Write(path.into());
    let fetch = || Act::Fetch("https://example.com/a".into());
    let patch =
        "*** Begin Patch\n*** Update File: a\n*** Move to: b\n+*** Add File: c\n*** End Patch";
    for (host, tool, input, acts) in [
        (ClaudeCode, "Read", json!({"file_path": "a"}), vec![read("a")]),
        (ClaudeCode, "NotebookEdit", json!({"notebook_path": "a"}), vec![write("a")]),
        (ClaudeCode, "Grep", json!({"pattern": "x"}), vec![read(".")]),
        (ClaudeCode, "Grep", json!({"path": "a", "glob": ".env"}), vec![read("a"), read("a/.env")]),
        (ClaudeCode, "WebFetch", json!({"url": "https://example.com/a"}), vec![fetch()]),
        (ClaudeCode, "TodoWrite", json!({"todos": []}), vec![]),
        (Codex, "apply_patch", json!({"command": patch}), vec![write("a"), write("b")]),
        (Codex, "shell", json!({"command": ["sh", "-c", "rm a"]}), vec![write("a")]),
        (Cursor, "Delete", json!({"path": "a"}), vec![write("a")]),
        (Cursor, "Shell", json!({"command": "cat a"}), vec![read("a")]),
        (Gemini, "read_many_files", json!({"include": ["a", "b"]}), vec![read("a"), read("b")]),
        (Gemini, "web_fetch", json!({"prompt": "Sum up https://example.com/a"}), vec![fetch()]),
        (
            Gemini,
            "run_shell_command",
            json!({"command": "cat a", "dir_path": "d"}),
            vec![read("d/a"), read("a")],
        ),
    ] {
        assert_eq!(before(host, tool, input).unwrap().kind, Kind::Before(acts), "{tool}");
    }
}

#[test]
fn output_is_reported_even_after_a_failure() {
    for (host, event, key) in [
        (ClaudeCode, "PostToolUseFailure", "error"),
        (Cursor, "postToolUse", "tool_output"),
        (Gemini, "AfterTool", "tool_response"),
    ] {
        let input = json!({"tool_name": "Read", "tool_input": {"path": "a"}, key: "text"});
        let after = Kind::After { acts: vec![Act::Read("a".into())], output: "text".into() };
        assert_eq!(kind(host, event, input), after);
    }
}

#[test]
fn an_unexpected_shape_is_an_error() {
    for (tool, input, field) in [
        ("Bash", json!({}), "command"),
        ("Bash", json!("ls"), "tool_input"),
        ("Read", json!({"file_path": 1}), "file_path"),
        ("Write", json!({"content": "x"}), "file_path"),
        ("apply_patch", json!({"command": "no headers"}), "command"),
        ("mcp__a__b", json!([]), "tool_input"),
    ] {
        assert_eq!(before(Codex, tool, input), Err(Error::Field(field)));
    }
    assert_eq!(Codex.parse(&json!([]).into()), Err(Error::Field("session_id")));
}

#[test]
fn answers_never_allow_and_ask_only_where_that_works() {
    let nested = "/hookSpecificOutput/permissionDecision";
    for (host, pointer, asked) in [
        (ClaudeCode, nested, "ask"),
        (Codex, nested, "deny"),
        (Cursor, "/permission", "deny"),
        (Gemini, "/decision", "deny"),
    ] {
        let mut event = before(host, "Read", json!({"path": "a"})).unwrap();
        let decision = |event: &Event, answer| {
            let output = host.answer(Some(event), answer);
            assert_eq!(output.code, 0);
            serde_json::from_str::<Value>(&output.stdout).ok()?.pointer(pointer).cloned()
        };
        assert_eq!(decision(&event, Answer::Abstain), None);
        assert_eq!(decision(&event, Answer::Deny("why".into())), Some("deny".into()));
        assert_eq!(decision(&event, Answer::Ask("why".into())), Some(asked.into()));
        event.unattended = true;
        assert_eq!(decision(&event, Answer::Ask("why".into())), Some("deny".into()));
    }
}

#[test]
fn without_an_event_every_answer_blocks_with_a_reason() {
    for host in Host::ALL {
        for answer in [Answer::Abstain, Answer::Ask("why".into()), Answer::Deny(String::new())] {
            let output = host.answer(None, answer);
            assert!(output.code == 2 && !output.stderr.is_empty(), "{host}: {output:?}");
        }
    }
}

#[test]
fn a_broken_hook_stops_calls_but_not_prompts() {
    let hooks = &ClaudeCode.settings("k")["hooks"];
    assert_eq!(hooks["PreToolUse"][0]["hooks"][0]["command"], "k || exit 2");
    assert_eq!(hooks["UserPromptSubmit"][0]["hooks"][0]["command"], "k");
    let hooks = &Cursor.settings("k")["hooks"];
    assert_eq!(hooks["preToolUse"], json!([{"command": "k", "failClosed": true}]));
    assert_eq!(hooks["beforeSubmitPrompt"][0]["failClosed"], false);
}
