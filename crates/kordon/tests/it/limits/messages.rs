//! The size, depth and rate of calls and results, and the length of names.

use serde_json::{Value, json};

use super::{LARGE, MIB, SMALL};
use crate::harness::{ALLOW_ALL, Home, Mock, eventually, say, text_result, tool, verdict_of};

fn call_with(value: &str) -> String {
    let params = format!(r#"{{"name":"s__t","arguments":{{"a":{value}}}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":"it","method":"tools/call","params":{params}}}"#)
}

/// `around` with as many `filler`s in it as make `size` bytes, and spaces for the remainder.
fn of_size(size: usize, filler: &str, around: impl Fn(&str) -> String) -> String {
    let room = size - around("").len();
    around(&filler.repeat(room / filler.len())) + &" ".repeat(room % filler.len())
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

/// Its tool's whole reply is `reply(id, n)`, for the argument `n`.
fn replying(reply: impl Fn(&Value, usize) -> String + Send + Sync + 'static) -> Mock {
    Mock::scripted([tool("t", &[])], move |message, stream| {
        if message["method"] != "tools/call" {
            return None;
        }
        let Some(n) = message["params"]["arguments"]["n"].as_u64() else {
            return Some(text_result(""));
        };
        say(stream, reply(&message["id"], n as usize));
        Some(Value::Null)
    })
}

fn reply_with(id: &Value, value: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[],"a":{value}}}}}"#)
}

#[test]
#[ignore = "slow"]
fn a_call_of_32_mib() {
    let server = replying(|_, _| String::new());
    let home = Home::with(&server).capped(LARGE);
    let mut client = home.client();
    for (size, key) in [(32 * MIB + 1, "error"), (32 * MIB, "result")] {
        client.send(of_size(size, "word ", |text| call_with(&format!("\"{text}\""))));
        let reply = client.message(|message| message["id"] == "it");
        assert!(reply[key].is_object() && reply[key]["isError"].is_null(), "{reply}");
    }
    assert_eq!(server.saw("tools/call").len(), 1);
}

#[test]
fn nesting_of_128() {
    let server = replying(|id, depth| reply_with(id, &nested(depth - 2)));
    let home = Home::with(&server).capped(SMALL);
    // The harness cannot parse as deep as Kordon does.
    let (token, serving) = (home.token("ann"), home.serve());
    let ann = serving.caller("/mcp", &token).in_session(json!({}));
    for (depth, passes) in [(129, false), (128, true)] {
        let reply = ann.request("tools/call", json!({"name": "s__t", "arguments": {"n": depth}}));
        assert_eq!(reply.text().unwrap().contains(&nested(126)), passes);
    }
    assert_eq!(ann.send("POST", call_with(&nested(126))).status, 400);
    let mut client = home.client();
    client.send(call_with(&nested(125)));
    eventually(|| server.received.lock().unwrap().concat().contains(&nested(125)));
    client.process.kill().unwrap();
}

#[test]
fn arguments_of_250_000_values() {
    let home = Home::with(&replying(|_, _| String::new())).capped(SMALL);
    let mut client = home.client();
    // The arguments and the list are values too.
    for (values, verdict) in [(250_001, "deny"), (250_000, "allow")] {
        assert_eq!(verdict_of(&client.call("s__t", json!({"a": vec![0; values - 2]}))), verdict);
    }
}

#[test]
fn a_rate_holds_against_a_burst_from_two_processes() {
    let server = Mock::new([tool("t", &[])]);
    let settings = format!("{ALLOW_ALL}\nlimits.t = {{ calls = 50, per = '1h' }}");
    let home = Home::new(&server.config("s", &settings)).capped(SMALL);
    let mut clients = [home.client(), home.client()];
    let burst =
        (0..200).map(|n| (n % 2, clients[n % 2].begin("tools/call", json!({"name": "s__t"}))));
    for (sender, id) in Vec::from_iter(burst) {
        clients[sender].response(id);
    }
    assert_eq!(server.saw("tools/call").len(), 50);
}

#[test]
fn targets_that_are_too_large_to_read_are_in_no_scope() {
    let server =
        Mock::new([tool("run", &["command"]), tool("query", &["sql"]), tool("read", &["path"])]);
    let settings = "allow = ['*']\nscope = { commands = ['echo'], tables = ['t'], paths = ['.'] }\n\
        labels.run.roles.command = 'command'\nlabels.query.roles.sql = 'sql'\nlabels.read.roles.path = 'path'";
    let home = Home::new(&server.config("s", settings)).capped(SMALL);
    for n in 1..=41 {
        std::os::unix::fs::symlink((n - 1).to_string(), home.path(&format!("work/{n}"))).unwrap();
    }
    type OfSize = fn(usize) -> String;
    let cases: [(_, _, _, OfSize); 5] = [
        ("run", "command", 16 << 10, |bytes| format!("echo {}", "a".repeat(bytes - 5))),
        ("run", "command", 8, |levels| {
            "echo $(".repeat(levels - 1) + "echo" + &")".repeat(levels - 1)
        }),
        ("query", "sql", 8000, |tokens| {
            format!("SELECT 1{} FROM t{}", ",1".repeat(tokens / 2 - 2), ";".repeat(tokens % 2))
        }),
        ("query", "sql", 12, |levels| {
            format!("SELECT {}1{} FROM t", "(".repeat(levels), ")".repeat(levels))
        }),
        ("read", "path", 40, |links| links.to_string()),
    ];
    let mut client = home.client();
    let verdicts = cases.map(|(tool, argument, limit, of_size)| {
        let call = |size| client.call(&format!("s__{tool}"), json!({argument: of_size(size)}));
        [limit, limit + 1].map(call).map(|result| verdict_of(&result).to_owned())
    });
    assert_eq!(verdicts, [["allow", "deny"]; 5]);
}

#[test]
fn a_name_of_256_bytes() {
    let home = Home::with(&Mock::new(
        [("a", 257), ("b", 256)].map(|(letter, n)| tool(&letter.repeat(n), &[])),
    ));
    let names = home.capped(SMALL).client().tool_names();
    assert!(names.len() == 1 && names[0].starts_with("s__bbb"), "{names:?}");
}
