//! What servers inherit, and that none outlives Kordon.

use serde_json::json;

use crate::harness::{ALLOW_ALL, Client, Home, LEGACY, Mock, text_of, tool};

#[test]
fn a_server_inherits_only_what_it_is_given() {
    let settings = format!("{ALLOW_ALL}\nenv.GIVEN = '${{FOR_SERVER}}'");
    let home = Home::new(&Mock::new([tool("t", &[])]).config_after("env > env", "s", &settings));
    let mut command = home.command(&["run"]);
    command.env("FOR_SERVER", "planted-one").env("CLOUD_TOKEN", "planted-two");
    assert_eq!(Client::connect(command, LEGACY, json!({})).tool_names(), ["s__t"]);
    let environment = home.read("work/env");
    assert!(environment.contains("GIVEN=planted-one") && environment.contains("PATH="));
    assert!(!environment.contains("planted-two") && !environment.contains("KORDON"));
}

#[cfg(target_os = "linux")]
#[test]
fn no_descendant_survives_however_kordon_ends() {
    let prelude = r#"trap "" TERM HUP; echo $$ $PPID > pids; sleep 60 & echo $! >> pids; (setsid sleep 60 & echo $! >> pids)"#;
    for is_killed in [false, true] {
        let home = Home::new(&Mock::new([tool("t", &[])]).config_after(prelude, "s", ALLOW_ALL));
        let mut client = home.client();
        client.tool_names();
        let pids = home.read("work/pids");
        let is_alive = |pid: &&str| {
            std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|s| !s.contains(") Z"))
        };
        let alive = || pids.split_whitespace().filter(is_alive).count();
        assert_eq!(alive(), 4);
        if is_killed {
            client.process.kill().unwrap();
        }
        drop(client);
        crate::harness::eventually(|| alive() == 0);
    }
}

#[test]
fn many_processes_can_start_at_once_in_a_fresh_home() {
    let home = Home::with(&Mock::new([tool("t", &[])]));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(text_of(&home.client().call("s__t", json!({}))), "{}"));
        }
    });
    let journals = home.json(&["audit", "verify"]);
    let conditions = journals.as_array().unwrap().iter().map(|report| &report["condition"]);
    assert_eq!(Vec::from_iter(conditions), ["closed"; 8]);
    assert_eq!(home.json(&["pins", "list"]).as_array().unwrap().len(), 1);
}
