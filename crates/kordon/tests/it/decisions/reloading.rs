//! Edits to the configuration and its rules while Kordon runs.

use std::fs::File;

use serde_json::json;

use super::support::Rig;
use crate::harness::{Client, LEGACY, eventually};

const NO_READING: &str = r#"forbid (principal, action, resource == Tool::"s__read");"#;

#[test]
fn a_good_edit_is_taken_up_and_a_broken_one_is_not() {
    let rig = Rig::with_rules("", "");
    let mut command = rig.home.command(&["run"]);
    command.stderr(File::create(rig.home.path("log")).unwrap());
    let client = &mut Client::connect(command, LEGACY, json!({}));
    let logged = |text: &str| eventually(|| rig.home.read("log").contains(text));
    let reading = |client: &mut Client, verdict| {
        eventually(|| client.tool_names().contains(&"s__read".into()) == (verdict == "allow"));
        rig.expect(client, verdict, "read", &["a.txt"]);
    };
    reading(client, "allow");

    rig.home.write("kordon/team.cedar", NO_READING);
    client.heard("notifications/tools/list_changed");
    reading(client, "deny");

    rig.home.write("kordon/team.cedar", "forbid (principal,");
    logged("team.cedar:1:");
    logged("the last good configuration stays in force");
    reading(client, "deny");

    rig.configure("", "dney = ['push']");
    logged("dney");
    reading(client, "deny");

    rig.configure("policies = ['new.cedar']", "deny = ['push']");
    logged("new.cedar");
    rig.expect(client, "allow", "push", &["topic"]);

    rig.home.write("kordon/new.cedar", "");
    reading(client, "allow");
    rig.expect(client, "deny", "push", &["topic"]);
    assert_eq!(rig.server.saw("initialize").len(), 1, "the server kept running");
}
