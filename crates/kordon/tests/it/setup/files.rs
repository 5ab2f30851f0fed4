//! What becomes of files as people keep them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::laptop::{CONFIG, CURSOR, INIT, Laptop, notes, outcomes};

const SAVED: &str = r#"// Mine
{
	"thème": "sombre", /* kept */
	"mcpServers": {
		// For notes
		"notes": {
			"command": "whereabouts",
			"args": ["Größe",], // why
			"alwaysAllow": ["get_status"],
		},
	},
	"last": 1.50,
}
"#;

#[test]
fn comments_layout_and_encoding_survive() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let laptop = Laptop::with(&[(CURSOR, &saved(SAVED))]);
    laptop.run(0, &[INIT]);
    let program = fs::canonicalize(env!("CARGO_BIN_EXE_kordon")).unwrap();
    let expected = SAVED
        .replace("whereabouts", program.to_str().unwrap())
        .replace(r#"["Größe",]"#, r#"["run", "--client", "cursor", "--server", "notes"]"#);
    assert_eq!(laptop.0.read(CURSOR), saved(&expected));
    assert_eq!(
        laptop.whereabouts(&laptop.settings(CURSOR)["mcpServers"]["notes"], &[]),
        "user|Größe|"
    );
    laptop.run(0, &[&["init", "--undo"]]);
    assert_eq!(laptop.0.read(CURSOR), saved(SAVED));
}

#[test]
fn a_broken_file_is_named_with_its_line_and_costs_only_itself() {
    let broken = [
        (
            "user/.claude.json",
            "{\n\"mcpServers\": {\n\"a\": {\"command\": \"x\" \"args\": []}}}",
            3,
        ),
        ("user/.codex/config.toml", "[mcp_servers.a]\ncommand = x\n", 2),
        (
            "user/.gemini/settings.json",
            "{\"mcpServers\": {\"a\": {\n\n\n\"command\": \"x\", \"args\": \"y\"}}}",
            4,
        ),
        ("work/.roo/mcp.json", "{\n\"mcpServers\": []}", 2),
    ];
    let laptop = Laptop::with(&[(CURSOR, &notes())]);
    broken.iter().for_each(|(file, text, _)| laptop.0.write(file, text));
    let run = laptop.run(1, &[INIT]);
    for (file, text, line) in broken {
        assert!(run.stdout.contains(&format!("{file}:{line}:")), "{file}: {}", run.stdout);
        assert_eq!(laptop.0.read(file), text);
    }
    assert_eq!(laptop.whereabouts(&laptop.settings(CURSOR)["mcpServers"]["notes"], &[]), "user||");
}

#[test]
fn undo_takes_only_kordons_part_out_of_edited_files() {
    let laptop = Laptop::with(&[(CURSOR, SAVED)]);
    let mut expected = laptop.settings(CURSOR);
    laptop.run(0, &[INIT]);
    let edit =
        |file, old, new: &str| laptop.0.write(file, &laptop.0.read(file).replacen(old, new, 1));
    edit(CURSOR, "// For notes", r#""mine": {"command": "other"}, // new"#);
    edit(CURSOR, r#"["get_status"]"#, "[]");
    edit("user/.cursor/hooks.json", r#""preToolUse": ["#, r#""preToolUse": [{"command": "lint"},"#);
    edit(CONFIG, "version = 1", "version = 1\nprofile = 'strict'");
    laptop.run(0, &[&["init", "--undo"]]);

    expected["mcpServers"]["mine"] = json!({"command": "other"});
    expected["mcpServers"]["notes"]["alwaysAllow"] = json!([]);
    assert_eq!(laptop.settings(CURSOR), expected);
    assert!(
        ["// Mine", "// new", "// why", "1.50"].iter().all(|it| laptop.0.read(CURSOR).contains(it))
    );
    let hooks = json!({"version": 1, "hooks": {"preToolUse": [{"command": "lint"}]}});
    assert_eq!(laptop.settings("user/.cursor/hooks.json"), hooks);
    assert_eq!(laptop.settings(CONFIG), json!({"version": 1, "profile": "strict"}));
}

#[test]
fn an_undo_that_fails_keeps_the_servers_and_can_be_run_again() {
    let laptop = Laptop::with(&[(CURSOR, &notes())]);
    let before = laptop.snapshot();
    laptop.run(0, &[INIT]);
    let guarded = laptop.0.read(CURSOR);
    laptop.0.write(CURSOR, &format!("{guarded}}}"));
    laptop.run(1, &[&["init", "--undo"]]);
    assert!(laptop.0.read(CONFIG).contains("[servers.notes]"));
    laptop.0.write(CURSOR, &guarded);
    laptop.run(0, &[&["init", "--undo"]]);
    assert_eq!(laptop.snapshot(), before);
}

#[test]
fn links_and_modes_stay_and_secrets_are_for_the_owner_alone() {
    let secret = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let entry =
        json!({"command": "whereabouts", "args": [secret], "env": {"GITHUB_TOKEN": secret}});
    let laptop = Laptop::with(&[("user/dotfiles/mcp.json", &super::laptop::list("notes", entry))]);
    let (real, link) =
        (laptop.0.path("user/dotfiles/mcp.json"), laptop.0.path("user/.claude.json"));
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    let run = laptop.run(0, &[INIT]);
    assert!(!format!("{run:?}{}", laptop.0.read("user/.claude.json")).contains(&secret));
    assert!(link.is_symlink() && laptop.0.read(CONFIG).contains(&secret));
    let mode = |file| laptop.0.path(file).metadata().unwrap().permissions().mode() & 0o777;
    let files = ["user/.claude.json", CONFIG, "user/.local/state/kordon/setup/backups/0002/before"];
    assert_eq!(files.map(mode), [0o640, 0o600, 0o600]);
}

#[test]
fn nothing_changes_without_a_yes() {
    let laptop = Laptop::with(&[(CURSOR, &notes())]);
    let before = laptop.snapshot();
    assert!(laptop.run(2, &[&["init"]]).stderr.contains("pass --yes"));
    assert!(laptop.typing(&["init"], "\n").stderr.contains("move    notes: whereabouts"));
    assert_eq!(laptop.snapshot(), before);
    let run = laptop.typing(&["init", "--unconfined", "notes", "--json"], "y\n");
    assert_eq!(outcomes(&run), ["notes move", "hook install"]);
    assert_ne!(laptop.snapshot(), before);
}
