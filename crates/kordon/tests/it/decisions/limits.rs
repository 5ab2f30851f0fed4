//! Limits on calls, bytes and concurrency.

use serde_json::{Value, json};

use super::support::Rig;
use crate::harness::{Home, Mock, Terminal, eventually, id_of, tool, verdict_of};

#[test]
fn calls_are_counted_across_restarts_for_each_identity_and_tool() {
    let rig = Rig::new("", "limits.'*' = { calls = 2, per = '1h' }");
    rig.expect(&mut rig.home.client(), "ask", "read", &[".env"]);
    for verdict in ["allow", "allow", "deny"] {
        rig.expect(&mut rig.home.client(), verdict, "read", &["a.txt"]);
    }
    rig.expect(&mut rig.home.client(), "allow", "push", &["topic"]);
    let serving = rig.home.serve();
    rig.expect(&mut rig.caller(&serving, &["someone-else"]), "allow", "read", &["a.txt"]);
}

#[test]
fn bytes_add_up() {
    let rig = Rig::new("", "limits.read = { bytes = 200, per = '1h' }");
    for (verdict, length) in [("deny", 200), ("allow", 100), ("deny", 100), ("allow", 10)] {
        rig.expect(&mut rig.home.client(), verdict, "read", &[&"a".repeat(length)]);
    }
}

#[test]
fn a_new_period_starts_afresh() {
    let rig = Rig::new("", "limits.read = { calls = 1, per = '200ms' }");
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "read", &["a.txt"]);
    eventually(|| verdict_of(&client.call("s__read", json!({}))) == "allow");
}

#[test]
fn a_call_holds_its_place_until_it_ends() {
    let server = Mock::scripted([tool("get_item", &["slow"])], |message, _| {
        (message["params"]["arguments"]["slow"] == true).then_some(Value::Null)
    });
    let home = Home::new(&server.config("s", "limits.get_item.concurrent = 1"));
    let mut client = home.client();
    let slow =
        client.begin("tools/call", json!({"name": "s__get_item", "arguments": {"slow": true}}));
    eventually(|| server.saw("tools/call").len() == 1);
    assert_eq!(verdict_of(&client.call("s__get_item", json!({}))), "deny");
    assert_eq!(server.saw("tools/call").len(), 1);
    client.cancel(slow);
    eventually(|| verdict_of(&client.call("s__get_item", json!({}))) == "allow");
}

#[test]
fn an_approval_neither_lifts_a_limit_nor_is_lost_to_it() {
    let rig = Rig::new("", "limits.run.calls = 0");
    let client = &mut rig.home.client();
    let held = rig.call(client, "ask", "run", json!({"command": "ls"}));
    assert!(Terminal::approve(&rig.home, &[&id_of(&held)]));
    rig.expect(client, "deny", "run", &["ls"]);
    assert_eq!(rig.approvals()[0]["state"], "approved");
}
