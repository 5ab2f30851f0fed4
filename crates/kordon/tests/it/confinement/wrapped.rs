//! The shipped declarations, confined and under the default policy.

use kordon_store::Answer;
use serde_json::json;

use super::{answer, confining, make_repository, write_script};
use crate::harness::{Client, Home, LEGACY, text_of, verdict_of};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
const DELETED: &str = "user/.config/yandex-cloud/deleted";

#[test]
fn git_stages_commits_and_reads_unasked() {
    let Some(home) = confining(&format!("[servers.git]\nwrap = '{EXAMPLES}/git.toml'")) else {
        return;
    };
    make_repository(&home);
    home.write("work/a.txt", "a");
    let mut client = home.client();
    let status = client.result("resources/read", json!({"uri": "git://status"}));
    assert!(status.to_string().contains("?? a.txt"), "{status}");

    assert_eq!(
        text_of(&client.call("git__add", json!({"paths": ["a.txt"]}))).trim(),
        "add 'a.txt'"
    );
    client.call("git__commit", json!({"message": "--amend; $(true)"}));
    assert!(text_of(&client.call("git__log", json!({}))).contains(" --amend; $(true)"));
    let option = client.call("git__log", json!({"revision": "--all"}));
    assert_eq!(option["isError"], true, "{option}");
    let outside = client.call("git__add", json!({"paths": [home.path("user/notes")]}));
    assert_eq!(verdict_of(&outside), "ask");
}

#[test]
fn yc_deletes_only_after_approval() {
    let Some((home, mut client)) = cloud("") else { return };
    assert!(text_of(&client.call("yc__list_machines", json!({}))).contains("toy"));
    assert_eq!(
        verdict_of(&client.call("yc__create_sandbox_machine", json!({"name": "A"}))),
        "deny"
    );
    assert_eq!(verdict_of(&client.call("yc__empty_sandbox", json!({}))), "ask");
    assert_eq!(home.read(DELETED), "");

    answer(&home, Answer::Once);
    assert_eq!(verdict_of(&client.call("yc__empty_sandbox", json!({}))), "allow");
    assert_eq!(home.read(DELETED), "--format=json compute instance delete --id=toy\n");
    assert_eq!(verdict_of(&client.call("yc__empty_sandbox", json!({}))), "ask");
    let creation = client.call("yc__create_sandbox_machine", json!({"name": "a"}));
    assert_eq!(verdict_of(&creation), "ask");
}

#[test]
fn yc_masks_public_addresses_unless_that_is_switched_off() {
    for (setting, is_shown) in [("", false), ("mask = []", true)] {
        let Some((_home, mut client)) = cloud(setting) else { return };
        let listed = client.call("yc__list_machines", json!({}));
        let read = client.result("resources/read", json!({"uri": "yc://sandbox/machines"}));
        for text in [listed.to_string(), read.to_string()] {
            assert_eq!(text.contains("203.0.113.7"), is_shown, "{text}");
            assert!(text.contains("10.0.0.5"), "{text}");
        }
    }
}

fn cloud(setting: &str) -> Option<(Home, Client)> {
    let launch = format!("wrap = '{EXAMPLES}/yc.toml'\nenv.YC_SANDBOX_FOLDER_ID = 'play'");
    let home = confining(&format!("[servers.yc]\n{launch}\n{setting}"))?;
    home.write(DELETED, "");
    // Where the real program's installer puts it.
    let bin = home.path("user/yandex-cloud/bin");
    write_script(&home, "user/yandex-cloud/bin/yc", include_str!("yc.sh"));
    let mut command = home.command(&["run"]);
    command.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    let client = Client::connect(command, LEGACY, json!({}));
    Some((home, client))
}
