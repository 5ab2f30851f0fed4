//! A full disk, a locked or damaged database, and a clock that jumps.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{
    Client, Home, Mock, Terminal, eventually, id_of, text_result, tool, verdict_of,
};

/// `note` is always allowed, `once` once an hour, and `held` when a person says so. `visit` is
/// allowed until the session has called `private`.
const SETTINGS: &str = "allow = ['note', 'once']\nask = ['held']\nlimits.once = { calls = 1, per = '1h' }\n\
    labels.note = { effect = 'read', results = 'public' }\n\
    labels.once = { effect = 'read', results = 'public' }\n\
    labels.held = { effect = 'read', results = 'public' }\n\
    labels.private = { effect = 'read', results = 'private' }\n\
    labels.visit = { effect = 'fetch', results = 'public', roles.url = 'url' }";

fn set_up() -> (Mock, Home) {
    let tools = ["note", "once", "held", "private", "visit"].map(|name| tool(name, &["url"]));
    let server = Mock::scripted(tools, |message, _| {
        Some(text_result(if message["params"]["name"].as_str()? == "private" {
            "the payroll"
        } else {
            "done"
        }))
    });
    let home =
        Home::new(&format!("trust.hosts = ['partner.example']\n{}", server.config("s", SETTINGS)));
    (server, home)
}

/// Whether the call reached the server. If it did not, the client must have been told.
#[track_caller]
fn goes(server: &Mock, client: &mut Client, tool: &str) -> bool {
    let arguments =
        if tool == "visit" { json!({"url": "https://partner.example/QW5u"}) } else { json!({}) };
    let before = server.saw("tools/call").len();
    let reply =
        client.request("tools/call", json!({"name": format!("s__{tool}"), "arguments": arguments}));
    let went = server.saw("tools/call").len() > before;
    assert!(went || reply["error"].is_object() || reply["result"]["isError"] == true, "{reply}");
    went
}

/// Whether the client was given what the tool read.
fn reads_private(client: &mut Client) -> bool {
    client.request("tools/call", json!({"name": "s__private"})).to_string().contains("the payroll")
}

#[track_caller]
fn assert_all_recorded(server: &Mock, home: &Home) {
    let allowed = home.json(&["audit", "list", "--verdict", "allow"]);
    let is_sent = |record: &&Value| record["outcome"] != "not_sent";
    assert_eq!(
        allowed.as_array().unwrap().iter().filter(is_sent).count(),
        server.saw("tools/call").len()
    );
    assert_eq!(home.run(&["audit", "verify"]).code, Some(0));
}

#[test]
#[ignore = "needs a small file system at KORDON_TEST_SMALL_DISK"]
fn a_full_disk_closes_the_gate_until_there_is_room() {
    let ((server, home), disk) =
        (set_up(), PathBuf::from(std::env::var("KORDON_TEST_SMALL_DISK").unwrap()));
    std::fs::write(disk.join("kordon.toml"), home.read("kordon/kordon.toml")).unwrap();
    let home = home.after(&format!("export KORDON_HOME='{}'", disk.display()));
    let client = &mut home.client();
    assert!(
        goes(&server, client, "note")
            && goes(&server, client, "once")
            && goes(&server, client, "visit")
    );

    assert!(std::fs::write(disk.join("ballast"), vec![0; 64 << 20]).is_err());
    let has_read = reads_private(client);
    eventually(|| !goes(&server, client, "note"));
    assert!(["note", "once", "held"].iter().all(|tool| !goes(&server, client, tool)));

    std::fs::remove_file(disk.join("ballast")).unwrap();
    eventually(|| goes(&server, client, "note"));
    assert!(!goes(&server, client, "once"));
    assert!(!has_read || !goes(&server, client, "visit"));
    assert_all_recorded(&server, &home);
}

#[test]
#[ignore = "needs sqlite3"]
fn a_locked_database_opens_no_gate_and_loses_no_record() {
    let (server, home) = set_up();
    let (client, other) = (&mut home.client(), &mut home.client());
    assert!(goes(&server, client, "visit") && goes(&server, other, "visit"));
    let mut sqlite = Command::new("sqlite3");
    sqlite.arg(home.path("kordon/state.db")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut sqlite = sqlite.spawn().unwrap();
    writeln!(sqlite.stdin.as_ref().unwrap(), ".timeout 30000\nBEGIN EXCLUSIVE; SELECT 1;").unwrap();
    BufReader::new(sqlite.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    assert!(goes(&server, client, "note"));
    let has_read = std::thread::scope(|scope| {
        let reader = scope.spawn(|| reads_private(other));
        let limited = client.call("s__once", json!({}));
        assert_eq!(verdict_of(&limited), "deny", "{limited}");
        reader.join().unwrap()
    });
    sqlite.wait().unwrap();

    assert!(goes(&server, client, "once"));
    assert!(!has_read || !goes(&server, client, "visit"));
    assert_all_recorded(&server, &home);
}

#[test]
#[ignore = "needs sqlite3"]
fn a_damaged_database_opens_no_gate() {
    let (server, home) = set_up();
    let mut client = home.client();
    assert!(goes(&server, &mut client, "once") && goes(&server, &mut client, "visit"));
    assert!(reads_private(&mut client) && !goes(&server, &mut client, "visit"));
    drop(client);
    let file = home.path("kordon/state.db");
    let mut sqlite = Command::new("sqlite3");
    sqlite.arg(&file).arg("PRAGMA wal_checkpoint(TRUNCATE)");
    assert!(sqlite.output().unwrap().status.success());
    let sound = std::fs::read(&file).unwrap();
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.fill(b'x'),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().skip(4096).step_by(4096).for_each(|byte| *byte = 0xff),
    ];
    for (number, damage) in damages.into_iter().enumerate() {
        let mut bytes = sound.clone();
        damage(&mut bytes);
        std::fs::write(&file, bytes).unwrap();
        let before = server.saw("tools/call").len();
        for call in
            ["s__once {}", "s__held {}", r#"s__visit {"url":"https://partner.example/QW5u"}"#]
        {
            let run = home.run(&Vec::from_iter(["call"].into_iter().chain(call.split(' '))));
            assert!(run.code == Some(2) && run.stderr.contains("state.db"), "{number}: {run:?}");
            assert!(run.stderr.lines().count() <= 2, "{}", run.stderr);
        }
        assert_eq!(server.saw("tools/call").len(), before);
    }
}

#[test]
#[ignore = "needs libfaketime at KORDON_TEST_FAKETIME"]
fn a_clock_that_jumps_revives_nothing_and_stalls_nothing() {
    let ((server, home), library) = (set_up(), std::env::var("KORDON_TEST_FAKETIME").unwrap());
    let clock = home.path("clock");
    let home = home.after(&format!(
        "export LD_PRELOAD='{library}' FAKETIME_TIMESTAMP_FILE='{}' FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1",
        clock.display()
    ));
    let jump_to = |offset| {
        home.write("next", offset);
        std::fs::rename(home.path("next"), &clock).unwrap();
    };
    jump_to("+0");
    let token = home.run(&["token", "create", "ann", "--expires", "1h"]).stdout;
    let (serving, client) = (home.serve(), &mut home.client());
    let is_let_in = || serving.caller("/mcp", token.trim()).initialize().status == 200;
    let approve = |client: &mut Client| {
        assert!(Terminal::approve(&home, &[&id_of(&client.call("s__held", json!({})))]));
    };
    approve(client);
    assert!(is_let_in() && goes(&server, client, "held") && goes(&server, client, "once"));
    assert!(goes(&server, client, "visit") && reads_private(client));

    jump_to("-400d");
    assert!(is_let_in() && goes(&server, client, "note"));
    assert!(["once", "held", "visit"].iter().all(|tool| !goes(&server, client, tool)));

    approve(client);
    jump_to("+20d");
    eventually(|| !is_let_in());
    assert!(goes(&server, client, "note") && goes(&server, client, "once"));
    assert!(!goes(&server, client, "held"), "the approval has expired");
    assert!(!goes(&server, client, "visit"), "the agent still knows what it read");

    jump_to("+0");
    assert!(goes(&server, client, "note") && !goes(&server, client, "visit"));
    assert_all_recorded(&server, &home);
}
