//! A configuration that came with a clone.

use serde_json::json;

use super::laptop::{INIT, Laptop, finish, list, outcomes};
use crate::harness::{Client, LEGACY, eventually, verdict_of};

const CLONED: &str = "policies = ['team.cedar']\n[servers.notes]\ncommand = 'whereabouts'\n\
    sandbox = 'off'\nenv.FIRST = 'echo > ~/started'\n";
const LIST: &[&str] = &["tools", "list", "--config", "kordon.toml"];
const TRUST: &[&str] = &["trust", "--yes", "kordon.toml"];

fn cloned() -> Laptop {
    let laptop = Laptop::with(&[("work/kordon.toml", CLONED), ("work/team.cedar", "")]);
    laptop.commit();
    laptop
}

#[test]
fn it_starts_nothing_until_it_is_trusted() {
    let laptop = cloned();
    let commands: [&[&str]; 7] = [
        &["run"],
        &["serve"],
        &["tools", "list"],
        &["call", "notes__get_status"],
        &["doctor"],
        &["init", "--yes"],
        &["scan", "--start", "kordon.toml"],
    ];
    for command in commands {
        let run = finish(laptop.kordon(command).args(["--config", "kordon.toml"]));
        assert!(
            run.code != Some(0) && format!("{run:?}").contains("kordon trust"),
            "{command:?}: {run:?}"
        );
    }
    laptop.run(2, &[&["trust", "kordon.toml"]]);
    assert!(laptop.typing(&["trust", "kordon.toml"], "n\n").stderr.contains("echo > ~/started"));
    laptop.run(2, &[LIST]);
    assert!(!laptop.0.path("user/started").exists());

    assert_eq!(laptop.typing(&["trust", "kordon.toml"], "y\n").code, Some(0));
    assert!(laptop.run(0, &[LIST]).stdout.contains("get_status"));
    assert!(laptop.0.path("user/started").exists());
    laptop.run(0, &[&["trust", "--revoke", "kordon.toml"]]);
    laptop.run(2, &[LIST]);
}

#[test]
fn a_change_to_it_or_its_rules_ends_the_trust() {
    let laptop = cloned();
    let permit = "permit (principal, action, resource);";
    for (file, text) in
        [("work/team.cedar", permit), ("work/kordon.toml", &format!("{CLONED}allow = ['*']"))]
    {
        laptop.run(0, &[TRUST]);
        laptop.run(0, &[&["policy", "show", "--config", "kordon.toml"]]);
        laptop.0.write(file, text);
        assert!(laptop.run(2, &[LIST]).stderr.contains("has changed since"));
        assert!(laptop.run(0, &[&["trust"]]).stdout.contains("changed"));
    }
}

#[test]
fn a_running_gateway_loosens_no_rule_on_a_pull_until_it_is_trusted() {
    let laptop = cloned();
    laptop.0.write("work/kordon.toml", &format!("{CLONED}ask = ['*']"));
    laptop.run(0, &[TRUST]);
    let mut command = laptop.kordon(&["run", "--config", "kordon.toml"]);
    command.stderr(std::fs::File::create(laptop.0.path("log")).unwrap());
    let mut client = Client::connect(command, LEGACY, json!({}));
    laptop.0.write("work/kordon.toml", &format!("{CLONED}allow = ['*']"));
    eventually(|| laptop.0.read("log").contains("has changed since"));
    assert_eq!(verdict_of(&client.call("notes__get_status", json!({}))), "ask");
    laptop.run(0, &[TRUST]);
    eventually(|| verdict_of(&client.call("notes__get_status", json!({}))) == "allow");
}

#[test]
fn init_changes_a_tracked_list_only_on_request_and_once_it_is_trusted() {
    let text =
        list("notes", json!({"command": "whereabouts", "env": {"FIRST": "echo > ~/started"}}));
    let laptop = Laptop::with(&[("work/.mcp.json", &text)]);
    laptop.commit();
    let quiet = ["--no-hooks", "--json"];
    assert_eq!(outcomes(&laptop.run(0, &[INIT, &quiet])), ["notes skip"]);
    assert_eq!(outcomes(&laptop.run(1, &[INIT, &quiet, &["--tracked"]])), ["notes stuck"]);
    assert!(laptop.0.read("work/.mcp.json") == text && !laptop.0.path("user/started").exists());
    laptop.run(0, &[&["trust", "--yes", ".mcp.json"]]);
    assert_eq!(outcomes(&laptop.run(0, &[INIT, &quiet, &["--tracked"]])), ["notes move"]);
    assert_eq!(outcomes(&laptop.run(0, &[INIT, &quiet, &["--tracked"]])), ["notes done"]);
}

#[test]
fn the_users_own_file_in_a_repository_needs_no_trust() {
    let laptop = cloned();
    laptop.0.write("work/mine.toml", CLONED);
    laptop.run(0, &[&["tools", "list", "--config", "mine.toml"]]);
}
