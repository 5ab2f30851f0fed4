//! Each client keeps its servers, under their names and with what they were given.

use serde_json::{Value, json};

use super::laptop::{CONFIG, CURSOR, INIT, Laptop, finish, list, notes, outcomes};
use crate::harness::{Remote, respond, text_of};

const APPS: &str =
    if cfg!(target_os = "macos") { "user/Library/Application Support" } else { "user/.config" };

/// Each client's files, and where the list stands in them.
const FILES: [(&str, &str, &str); 22] = [
    ("claude-code", "user/.claude.json", "mcpServers"),
    ("claude-code", "work/.mcp.json", "mcpServers"),
    ("claude-desktop", "APPS/Claude/claude_desktop_config.json", "mcpServers"),
    ("cursor", CURSOR, "mcpServers"),
    ("cursor", "work/.cursor/mcp.json", "mcpServers"),
    ("vscode", "APPS/Code/User/mcp.json", "servers"),
    ("vscode", "APPS/Code/User/profiles/4a/mcp.json", "servers"),
    ("vscode", "user/.copilot/mcp-config.json", "mcpServers"),
    ("vscode", "work/.vscode/mcp.json", "servers"),
    ("codex", "user/.codex/config.toml", "mcp_servers"),
    ("codex", "work/.codex/config.toml", "mcp_servers"),
    ("gemini", "user/.gemini/settings.json", "mcpServers"),
    ("gemini", "work/.gemini/settings.json", "mcpServers"),
    ("windsurf", "user/.codeium/windsurf/mcp_config.json", "mcpServers"),
    ("windsurf", "user/.config/devin/mcp_config.json", "mcpServers"),
    ("windsurf", "work/.devin/mcp_config.json", "mcpServers"),
    ("zed", "user/.config/zed/settings.json", "context_servers"),
    ("zed", "work/.zed/settings.json", "context_servers"),
    ("cline", "user/.cline/data/settings/cline_mcp_settings.json", "mcpServers"),
    (
        "cline",
        "APPS/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        "mcpServers",
    ),
    (
        "roo",
        "APPS/Cursor/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
        "mcpServers",
    ),
    ("roo", "work/.roo/mcp.json", "mcpServers"),
];

#[test]
fn every_client_keeps_its_own_server_and_gets_its_files_back() {
    let laptop = Laptop::with(&[]);
    let files = FILES.map(|(client, file, key)| (client, file.replace("APPS", APPS), key));
    for (number, (_, file, key)) in files.iter().enumerate() {
        let entry = json!({"command": "whereabouts", "args": [format!("n{number}")], "env": {"WORD": "é"}, "timeout": 9});
        let table =
            format!("command = 'whereabouts'\nargs = ['n{number}']\nenv.WORD = 'é'\ntimeout = 9");
        laptop.0.write(
            file,
            &match file.ends_with(".toml") {
                true => format!("[{key}.notes]\n{table}\n"),
                false => json!({*key: {"notes": entry}}).to_string(),
            },
        );
    }
    let before = laptop.snapshot();
    laptop.run(0, &[INIT, &["--dry-run"]]);
    assert_eq!(laptop.snapshot(), before);

    laptop.run(0, &[INIT]);
    for (number, (client, file, key)) in files.iter().enumerate() {
        let entry = &laptop.settings(file)[key]["notes"];
        assert_eq!((&entry["args"][2], &entry["timeout"]), (&json!(client), &json!(9)), "{file}");
        let folder = file.split('/').next().unwrap();
        assert_eq!(laptop.whereabouts(entry, &[]), format!("{folder}|n{number}|é"), "{file}");
    }

    let after = laptop.snapshot();
    let again = outcomes(&laptop.run(0, &[INIT, &["--json"]]));
    assert_eq!(again, [vec!["notes done"; FILES.len()], vec!["hook done"; 4]].concat());
    assert_eq!(laptop.snapshot(), after);
    laptop.run(0, &[&["init", "--undo", "--dry-run"]]);
    assert_eq!(laptop.snapshot(), after);
    laptop.run(0, &[&["init", "--undo"]]);
    assert_eq!(laptop.snapshot(), before);
}

#[test]
fn nested_launches_keep_their_shape() {
    let (zed, cline) = (FILES[16].1, FILES[18].1);
    let old =
        json!({"context_servers": {"a": {"command": {"path": "whereabouts", "args": ["z"]}}}});
    let launch = json!({"type": "stdio", "command": "whereabouts", "env": {"WORD": "c"}});
    let laptop = Laptop::with(&[
        (zed, &old.to_string()),
        (cline, &list("b", json!({"transport": launch, "autoApprove": ["get_status"]}))),
    ]);
    laptop.0.write("user/.claude.json", &json!({"projects": {
        laptop.0.path("work").to_str().unwrap(): {"mcpServers": {"c": {"command": "whereabouts"}}},
    }}).to_string());
    laptop.run(0, &[INIT]);

    let launch = &laptop.settings(zed)["context_servers"]["a"]["command"];
    assert_eq!(
        laptop.whereabouts(&json!({"command": launch["path"], "args": launch["args"]}), &[]),
        "user|z|"
    );
    let entry = &laptop.settings(cline)["mcpServers"]["b"];
    assert_eq!(laptop.whereabouts(&entry["transport"], &[]), "user||c");
    assert_eq!(
        (&entry["transport"]["type"], &entry["autoApprove"]),
        (&json!("stdio"), &json!(["get_status"]))
    );
    let projects = &laptop.settings("user/.claude.json")["projects"];
    let project = projects.as_object().unwrap().values().next().unwrap();
    assert_eq!(laptop.whereabouts(&project["mcpServers"]["c"], &[]), "work||");
}

#[test]
fn the_client_goes_on_filling_in_its_variables() {
    let entry = json!({"command": "whereabouts", "args": ["${input:city}"], "env": {"WORD": "a ${env:MOOD}"}});
    let literal = list("b", json!({"command": "whereabouts", "env": {"WORD": "pa${ss}"}}));
    let desktop = FILES[2].1.replace("APPS", APPS);
    let laptop = Laptop::with(&[
        ("work/.vscode/mcp.json", &json!({"servers": {"a": entry}}).to_string()),
        (&desktop, &literal),
    ]);
    assert!(laptop.run(0, &[INIT]).stdout.contains("not tried"));
    let entry = &laptop.settings("work/.vscode/mcp.json")["servers"]["a"];
    let values = [("${input:city}", "Oslo"), ("${env:MOOD}", "calm")];
    assert_eq!(laptop.whereabouts(entry, &values), "work|Oslo|a calm");
    assert_eq!(
        laptop.whereabouts(&laptop.settings(&desktop)["mcpServers"]["b"], &[]),
        "user||pa${ss}"
    );
}

#[test]
fn remote_servers_keep_their_headers_and_a_needed_login_is_named() {
    let (open, closed) =
        (Remote::new(|_, _| None), Remote::new(|_, _| Some(respond(401, &[], ""))));
    let servers = json!({"mcpServers": {
        "open": {"type": "http", "url": open.url, "headers": {"X-Team": "blue"}},
        "closed": {"url": closed.url},
        "keyed": {"url": closed.url, "headers": {"Authorization": "Bearer old"}},
        "socket": {"url": "unix:///run/notes.sock"},
        "off": {"command": "whereabouts", "disabled": true},
    }});
    let laptop = Laptop::with(&[(CURSOR, &servers.to_string())]);
    let run = laptop.run(0, &[INIT, &["--no-hooks", "--json"]]);
    assert_eq!(
        outcomes(&run),
        ["open move", "closed move", "keyed move", "socket skip", "off skip"]
    );
    assert!(
        run.stdout.contains("kordon login closed") && !run.stdout.contains("login keyed"),
        "{run:?}"
    );

    let entry = &laptop.settings(CURSOR)["mcpServers"]["open"];
    assert_eq!(
        (&entry["type"], &entry["url"], &entry["headers"]),
        (&json!("stdio"), &Value::Null, &Value::Null)
    );
    assert_eq!(laptop.start(entry, &[]).tool_names(), ["echo"]);
    assert_eq!(open.saw("tools/list").last().unwrap().get("x-team"), Some("blue"));
}

#[test]
fn one_combined_entry_offers_only_that_clients_servers_and_tools() {
    let entry = |word| json!({"command": "whereabouts", "args": [word]});
    let hidden = json!({"command": "whereabouts", "disabledTools": ["get_status"]});
    let servers = json!({"mcpServers": {"a": entry("1"), "b": entry("2"), "c": hidden}});
    let laptop = Laptop::with(&[(CURSOR, &servers.to_string()), ("user/.claude.json", &notes())]);
    laptop.run(0, &[INIT, &["--combined"]]);
    let servers = &laptop.settings(CURSOR)["mcpServers"];
    assert_eq!(Vec::from_iter(servers.as_object().unwrap().keys()), ["kordon"]);
    let mut client = laptop.start(&servers["kordon"], &[]);
    assert_eq!(client.tool_names(), ["a__get_status", "b__get_status"]);
    assert_eq!(text_of(&client.call("b__get_status", json!({}))), "user|2|");
}

#[test]
fn clients_share_a_table_for_the_same_server_and_one_can_be_chosen() {
    let laptop = Laptop::with(&[(CURSOR, &notes()), ("user/.claude.json", &notes())]);
    laptop.run(0, &[INIT, &["--client", "cursor"]]);
    assert_eq!(laptop.0.read("user/.claude.json"), notes());
    laptop.run(0, &[INIT]);
    assert_ne!(laptop.0.read("user/.claude.json"), notes());
    assert_eq!(laptop.settings(CONFIG)["servers"].as_object().unwrap().len(), 1);
}

#[test]
fn the_installed_hook_guards_kordons_files_and_follows_the_users_own() {
    let own = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]});
    let settings = json!({"hooks": {"PreToolUse": [own]}}).to_string();
    let laptop =
        Laptop::with(&[("user/.claude.json", &notes()), ("user/.claude/settings.json", &settings)]);
    let elsewhere = laptop.0.path("user/mine & (yöurs)");
    assert_eq!(finish(laptop.kordon(INIT).env("KORDON_HOME", &elsewhere)).code, Some(0));
    let hooks = &laptop.settings("user/.claude/settings.json")["hooks"]["PreToolUse"];
    assert_eq!(hooks[0], own);

    let is_denied = |tool: &str, input: Value| {
        let event = json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": laptop.0.path("work"), "tool_name": tool, "tool_input": input});
        laptop.0.write("event", &event.to_string());
        let mut hook =
            laptop.shell("sh", &["-c", hooks[1]["hooks"][0]["command"].as_str().unwrap()]);
        let run = finish(hook.stdin(std::fs::File::open(laptop.0.path("event")).unwrap()));
        run.code != Some(0) || run.stdout.contains("deny")
    };
    let read = |file| is_denied("Read", json!({"file_path": elsewhere.join(file)}));
    assert_eq!(
        ["kordon.toml", "setup/backups/0002/before", "../../event"].map(read),
        [true, true, false]
    );
    let run = |command| is_denied("Bash", json!({"command": command}));
    assert_eq!(
        ["kordon trust -y a.toml", "kordon init --undo", "ls"].map(run),
        [true, true, false]
    );
    assert_eq!(
        laptop.whereabouts(&laptop.settings("user/.claude.json")["mcpServers"]["notes"], &[]),
        "user||"
    );
}

#[test]
fn a_binary_in_a_runners_cache_outlasts_the_cache() {
    let laptop = Laptop::with(&[(CURSOR, &notes()), ("uv/archive-v0/x/bin/.keep", "")]);
    let cached = laptop.0.path("uv/archive-v0/x/bin/kordon");
    // A copy made by this process could be held open by another test's child, and so not start.
    finish(&mut laptop.shell("cp", &[env!("CARGO_BIN_EXE_kordon"), cached.to_str().unwrap()]));
    assert_eq!(finish(&mut laptop.shell(&cached, INIT)).code, Some(0));
    let entry = &laptop.settings(CURSOR)["mcpServers"]["notes"];
    std::fs::write(entry["command"].as_str().unwrap(), "an older version").unwrap();
    assert_eq!(finish(&mut laptop.shell(&cached, INIT)).code, Some(0));
    std::fs::remove_file(cached).unwrap();
    assert_eq!(laptop.whereabouts(entry, &[]), "user||");
}
