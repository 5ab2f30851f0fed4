//! `kordon audit verify` tells each kind of damage from the others, and from a crash.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Client, Home, Mock, tool};

fn three_calls() -> (Home, Client, PathBuf) {
    let home = Home::with(&Mock::new([tool("t", &[])]));
    let mut client = home.client();
    (0..3).for_each(|n| drop(client.call("s__t", json!({"n": n}))));
    let journal = home.path("kordon/audit").read_dir().unwrap().next().unwrap().unwrap().path();
    (home, client, journal)
}

#[track_caller]
fn assert_found(home: &Home, condition: &str, code: i32) {
    let run = home.run(&["audit", "verify", "--json"]);
    let reports: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((reports[0]["condition"].as_str(), run.code), (Some(condition), Some(code)));
}

#[test]
fn damage_is_named() {
    let (home, client, journal) = three_calls();
    drop(client);
    let original = std::fs::read_to_string(&journal).unwrap();
    assert_found(&home, "closed", 0);

    type Damage = fn(&mut Vec<String>);
    let damages: [(&str, Damage); 8] = [
        ("edited", |lines| lines[1] = lines[1].replace(r#""n":0"#, r#""n":9"#)),
        ("edited", |lines| lines.push("half a line".into())),
        ("dropped", |lines| drop(lines.remove(2))),
        ("dropped", |lines| drop(lines.remove(0))),
        ("reordered", |lines| lines.swap(2, 3)),
        ("reordered", |lines| lines.insert(3, lines[1].clone())),
        ("cut_off", |lines| drop(lines.pop())),
        ("cut_off", Vec::clear),
    ];
    for (condition, damage) in damages {
        let mut lines = original.split_inclusive('\n').map(String::from).collect();
        damage(&mut lines);
        std::fs::write(&journal, lines.concat()).unwrap();
        assert_found(&home, condition, 1);
    }
    std::fs::remove_file(&journal).unwrap();
    assert_found(&home, "cut_off", 1);
}

#[test]
fn a_crash_is_no_damage_but_cutting_a_crashed_journal_is() {
    let (home, mut client, journal) = three_calls();
    assert_found(&home, "running", 0);
    client.process.kill().unwrap();
    drop(client);
    let text = std::fs::read_to_string(&journal).unwrap();
    std::fs::write(&journal, format!(r#"{text}{{"seq":"#)).unwrap();
    assert_found(&home, "crashed", 0);

    assert_eq!(home.json(&["audit", "list"]).as_array().unwrap().len(), 3);
    std::fs::write(&journal, text.split_inclusive('\n').take(3).collect::<String>()).unwrap();
    assert_found(&home, "cut_off", 1);
}

#[test]
fn a_journal_signed_with_another_key_is_forged() {
    let (home, client, _) = three_calls();
    drop(client);
    std::fs::remove_file(home.path("kordon/key")).unwrap();
    assert_found(&home, "forged", 1);
}
