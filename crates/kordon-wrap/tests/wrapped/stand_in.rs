//! A stand-in for `yc`, which keeps its cloud in a file and knows only documented flags.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub(crate) const CLOUD: &str = ".config/yandex-cloud/cloud.json";

const FLAGS: &str = "format folder-id id name zone preemptible platform cores core-fraction memory \
                     create-boot-disk network-interface";

pub(crate) fn run(args: &[String]) {
    let file = std::env::home_dir().unwrap().join(CLOUD);
    let mut cloud: Vec<Value> = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let flags = args.iter().filter_map(|arg| arg.strip_prefix("--"));
    let flags: BTreeMap<_, _> = flags.map(|it| it.split_once('=').unwrap_or((it, ""))).collect();
    assert!(flags.keys().all(|flag| FLAGS.split(' ').any(|known| known == *flag)));
    let words: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let (kind, verb) = (words[1].as_str(), words[2].as_str());

    let is_meant = |item: &Value| {
        item["kind"] == kind
            && flags.get("id").is_none_or(|id| item["id"] == *id)
            && flags.get("folder-id").is_none_or(|id| item["folder_id"] == *id)
    };
    let found: Value = cloud.iter().filter(|item| is_meant(item)).cloned().collect();
    match verb {
        "list" => println!("{found:#}"),
        "get" => println!("{:#}", found[0]),
        "list-operations" => println!("{:#}", found[0]["operations"]),
        "delete" => cloud.retain(|item| !is_meant(item)),
        _ => {
            assert_eq!(verb, "create");
            let machine = json!({
                "kind": kind, "id": "new", "folder_id": flags["folder-id"], "name": flags["name"],
                "scheduling_policy": {"preemptible": flags.contains_key("preemptible")},
            });
            println!("{machine:#}");
            cloud.push(machine);
        }
    }
    std::fs::write(file, Value::from(cloud).to_string()).unwrap();
}
