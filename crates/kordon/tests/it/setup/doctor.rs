//! Each fault is found, with a fix that works.

use serde_json::{Value, json};

use super::laptop::{CONFIG, CURSOR, INIT, Laptop, finish, notes};

fn healthy() -> Laptop {
    let laptop = Laptop::with(&[(CURSOR, &notes())]);
    laptop.run(0, &[INIT]);
    laptop
}

/// Each check that is not fine, as `STATUS AREA: FIX`.
#[track_caller]
fn complaints(laptop: &Laptop) -> Vec<String> {
    let run = finish(&mut laptop.kordon(&["doctor", "--json"]));
    let checks: Vec<Value> =
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    assert_eq!(run.code, Some(checks.iter().any(|it| it["status"] == "problem").into()));
    let faults = checks.iter().filter(|it| it["status"] != "ok" && it["area"] != "sandbox");
    let line =
        |it: &Value| format!("{} {}: {}", it["status"], it["area"], it["fix"].as_str().unwrap());
    faults.map(|it| line(it).replace('"', "")).collect()
}

#[track_caller]
fn assert_complains(laptop: &Laptop, start: &str) {
    let complaints = complaints(laptop);
    assert!(complaints.iter().any(|it| it.starts_with(start)), "{complaints:?}");
}

#[test]
fn a_bypass_a_moved_binary_and_a_lost_hook_are_mended_by_init() {
    let laptop = healthy();
    assert_eq!(complaints(&laptop), [""; 0]);
    let mut settings = laptop.settings(CURSOR);
    settings["mcpServers"]["notes"]["command"] = "/gone/kordon".into();
    settings["mcpServers"]["new"] = json!({"command": "whereabouts", "args": ["2"]});
    laptop.0.write(CURSOR, &settings.to_string());
    laptop.0.write("user/.cursor/hooks.json", "{}");
    let expected = ["problem client", "problem client", "warning hook"];
    assert_eq!(
        complaints(&laptop),
        expected.map(|it| format!("{it}: run `kordon init --client cursor`"))
    );
    laptop.run(0, &[INIT, &["--client", "cursor"]]);
    assert_eq!(complaints(&laptop), [""; 0]);
}

#[test]
fn a_server_that_cannot_start_is_found_even_when_its_tools_are_pinned() {
    let laptop = healthy();
    laptop.run(0, &[&["call", "notes__get_status"]]);
    std::fs::remove_file(laptop.0.path("tools/whereabouts")).unwrap();
    assert_complains(&laptop, "problem server: install the program");
}

#[test]
fn mistakes_in_the_configuration_are_found() {
    let laptop = healthy();
    let table = "[servers.notes]\ncommand = 'whereabouts'\nsandbox = 'off'\n";
    for (text, complaint) in [
        (table.to_owned(), "warning server: add :"),
        (format!("{table}args = ['${{UNSET}}']"), "problem server: set that variable"),
        (format!("{table}alow = []"), "problem config"),
        (table.replace("notes", "renamed"), "problem client"),
    ] {
        laptop.0.write(CONFIG, &text);
        assert_complains(&laptop, complaint);
    }
}

#[test]
fn a_server_in_quarantine_is_not_taken_for_a_broken_one() {
    let laptop = healthy();
    laptop.run(0, &[&["sessions", "quarantine", "notes"]]);
    assert_complains(&laptop, "problem server: lift the hold");
}

#[test]
fn an_edited_journal_is_found() {
    let laptop = healthy();
    laptop.run(0, &[&["call", "notes__get_status"]]);
    assert_eq!(complaints(&laptop), [""; 0]);
    for journal in laptop.0.path("user/.local/state/kordon/audit").read_dir().unwrap() {
        let path = journal.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        std::fs::write(path, text.replace("get_status", "get_stasis")).unwrap();
    }
    assert_complains(&laptop, "problem audit: restore the journal");
}
