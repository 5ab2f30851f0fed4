//! The `yc` example, against a stand-in.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use kordon_inspect::Personal;
use kordon_labels::{Effect, Role};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::{Client, parse};
use crate::stand_in::CLOUD;

const EXAMPLE: &str = include_str!("../../../../examples/yc.toml");

async fn cloud(settings: &[(&str, &str)]) -> (TempDir, Client) {
    let machine = |id, folder, status, days: i64| {
        let time = Timestamp::now() - SignedDuration::from_hours(24 * days);
        json!({"kind": "instance", "id": id, "folder_id": folder, "status": status, "operations": [{"created_at": time}]})
    };
    let cloud = json!([
        {"kind": "folder", "id": "live"},
        {"kind": "folder", "id": "play"},
        {"kind": "disk", "id": "data", "folder_id": "live"},
        {"kind": "disk", "id": "spare", "folder_id": "play"},
        machine("web", "live", "RUNNING", 90),
        machine("old", "live", "STOPPED", 30),
        machine("toy", "play", "STOPPED", 3),
    ]);
    let home = tempfile::tempdir().unwrap();
    let (file, bin) = (home.path().join(CLOUD), home.path().join("bin"));
    fs::create_dir_all(file.parent().unwrap()).and(fs::create_dir(&bin)).unwrap();
    fs::write(file, cloud.to_string()).unwrap();
    std::os::unix::fs::symlink(std::env::current_exe().unwrap(), bin.join("yc")).unwrap();
    let env = [settings, &[("PATH", bin.to_str().unwrap())]].concat();
    let client = Client::start(EXAMPLE, home.path(), &env).await;
    (home, client)
}

fn ids(list: &str) -> String {
    let items: Vec<Value> = serde_json::from_str(list).unwrap();
    items.iter().map(|item| item["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

pub(crate) async fn machines_are_listed_and_idle_ones_found() {
    let (_home, mut yc) = cloud(&[]).await;
    assert_eq!(ids(&yc.call("list_machines", json!({})).await.unwrap()), "web old toy");
    assert_eq!(ids(&yc.call("find_idle_machines", json!({})).await.unwrap()), "old");
    assert_eq!(ids(&yc.call("find_idle_machines", json!({"days": 2})).await.unwrap()), "old toy");
    let prompt = yc.ask("prompts/get", json!({"name": "audit-cloud", "arguments": {"days": "30"}}));
    assert!(prompt.await.to_string().contains("idle for 30 days"));
    // Without the setting, `yc` would fall back on the profile's own folder.
    let refusal = yc.call("empty_sandbox", json!({})).await.unwrap_err();
    assert_eq!(refusal, "set YC_SANDBOX_FOLDER_ID in this server's `env`");
}

pub(crate) async fn only_the_sandbox_folder_is_changed() {
    let (home, mut yc) =
        cloud(&[("YC_SANDBOX_FOLDER_ID", "play"), ("YC_SANDBOX_SUBNET", "net")]).await;
    let created = yc.call("create_sandbox_machine", json!({"name": "a"})).await.unwrap();
    assert!(created.contains(r#""mcp-sandbox-a""#) && created.contains(r#""preemptible": true"#));
    assert!(
        yc.call("create_sandbox_machine", json!({"name": "a --folder-id=live"})).await.is_err()
    );
    assert!(yc.call("empty_sandbox", json!({"sandbox_folder": "live"})).await.is_err());
    assert_eq!(ids(&yc.read("yc://sandbox/machines").await), "toy new");

    yc.call("empty_sandbox", json!({})).await.unwrap();
    assert_eq!(
        ids(&fs::read_to_string(home.path().join(CLOUD)).unwrap()),
        "live play data web old"
    );
}

pub(crate) async fn effects_and_masking_are_declared() {
    let declaration = parse(EXAMPLE).unwrap();
    let labels = declaration.labels();
    assert_eq!(labels["empty_sandbox"].effect, Some(Effect::Destructive));
    assert_eq!(labels["create_sandbox_machine"].roles[&"name".parse().unwrap()], Role::Plain);
    assert_eq!(declaration.mask(), [Personal::Ip]);
}
