//! What the journal holds, and that no call goes without it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{
    ALLOW_ALL, Client, Home, LEGACY, Mock, eventually, text_of, tool, verdict_of,
};

/// A folder and all that is in it.
fn tree(path: &Path) -> Vec<PathBuf> {
    let entries = path.read_dir().into_iter().flatten();
    entries.flat_map(|entry| tree(&entry.unwrap().path())).chain([path.into()]).collect()
}

#[test]
fn a_record_says_who_did_what_and_why() {
    let home = Home::with(&Mock::new([tool("t", &[])]));
    let command = home.command(&["run", "--client", "editor"]);
    Client::connect(command, LEGACY, json!({})).call("s__t", json!({"b": 1, "a": u64::MAX}));

    let call = home.json(&["audit", "list"])[0].take();
    let texts = ["client", "method", "server", "tool", "verdict", "outcome"].map(|key| &call[key]);
    assert_eq!(texts, ["editor", "tools/call", "s", "t", "allow", "ok"]);
    assert_eq!(call["arguments"].to_string(), r#"{"a":18446744073709551615,"b":1}"#);
    for key in ["time", "identity", "session", "definition", "rule"] {
        assert!(call[key].as_str().is_some_and(|text| !text.is_empty()), "{key}");
    }
    assert!(call["duration_us"].is_u64());
    assert_eq!(home.json(&["audit", "show", call["id"].as_str().unwrap()]), call);
}

#[test]
fn the_decision_is_written_before_the_call_leaves() {
    let server = Mock::scripted([tool("t", &[])], |message, _| {
        (message["method"] == "tools/call").then_some(Value::Null)
    });
    let home = Home::with(&server);
    let mut client = home.client();
    client.begin("tools/call", json!({"name": "s__t"}));
    eventually(|| server.saw("tools/call").len() == 1);
    client.process.kill().unwrap();
    drop(client);
    let call = &home.json(&["audit", "list"])[0];
    assert_eq!((&call["verdict"], &call["outcome"]), (&json!("allow"), &Value::Null));
}

#[test]
fn state_is_private_and_holds_no_credential() {
    let settings = format!("{ALLOW_ALL}\nenv.API_KEY = 'planted-in-config'");
    let home = Home::new(&Mock::new([tool("t", &[])]).config("s", &settings));
    let (token, serving) = (home.token("ann"), home.serve());
    let arguments = json!({"password": "planted-by-name", "note": concat!("ghp_", "q8Zr4TnW1xKc7VbM2hLd9FsY5gJp3RwE6uNa")});
    let ann = serving.caller("/mcp", &token).in_session(json!({}));
    ann.request("tools/call", json!({"name": "s__t", "arguments": arguments}));
    assert_eq!(home.json(&["audit", "list"])[0]["identity"], "ann");

    let ours = [home.path("kordon"), home.path("kordon/kordon.toml")];
    for path in tree(&ours[0]).iter().filter(|path| !ours.contains(path)) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        let bytes = std::fs::read(path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        assert!(!["planted-", "1xKc7VbM", &token].iter().any(|s| text.contains(s)), "{path:?}");
    }
}

#[test]
fn a_call_that_cannot_be_recorded_does_not_go() {
    let server = Mock::new([tool("t", &[])]);
    let home = Home::with(&server);
    home.write("kordon/audit", "a file where the folder should be");
    let mut client = home.client();
    assert_eq!(verdict_of(&client.call("s__t", json!({}))), "deny");
    assert!(server.saw("tools/call").is_empty());

    std::fs::remove_file(home.path("kordon/audit")).unwrap();
    assert_eq!(text_of(&client.call("s__t", json!({}))), "{}");
    assert_eq!(home.run(&["audit", "verify"]).code, Some(0));
}

#[test]
fn a_journal_goes_on_in_new_files() {
    let server = Mock::new([tool("t", &[])]).config("s", ALLOW_ALL);
    let home = Home::new(&format!("audit.rotate_bytes = 1000\n{server}"));
    let mut client = home.client();
    (0..10).for_each(|n| drop(client.call("s__t", json!({"n": n}))));
    drop(client);
    assert!(tree(&home.path("kordon/audit")).len() > 4);
    let calls = home.json(&["audit", "list"]);
    for n in 0..10 {
        assert_eq!((&calls[n]["arguments"]["n"], &calls[n]["outcome"]), (&json!(n), &json!("ok")));
    }
    assert_eq!(home.json(&["audit", "verify"])[0]["condition"], "closed");
}

#[test]
fn filters_narrow_the_list() {
    let server = Mock::new([tool("t", &[]), tool("u", &[])]);
    let config = server.config("a", "allow = ['*']\ndeny = ['u']") + &server.config("b", ALLOW_ALL);
    let home = Home::new(&config);
    let mut client = home.client();
    for (n, name) in ["a__t", "a__u", "b__t", "b__u"].into_iter().enumerate() {
        client.call(name, json!({"n": n}));
    }
    for (filter, expected) in [
        ("--server b", vec![2, 3]),
        ("--tool t", vec![0, 2]),
        ("--tool u --verdict deny", vec![1]),
        ("--since 1h --limit 3", vec![1, 2, 3]),
        ("--since 2999-01-01", vec![]),
        ("--identity nobody-here", vec![]),
    ] {
        let calls =
            home.json(&Vec::from_iter(["audit", "list"].into_iter().chain(filter.split(' '))));
        let numbers = calls.as_array().unwrap().iter().map(|call| call["arguments"]["n"].clone());
        assert_eq!(Vec::from_iter(numbers), expected, "{filter}");
    }
}
