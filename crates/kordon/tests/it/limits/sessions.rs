//! What a client or a call may keep open.

use serde_json::{Value, json};

use super::{SMALL, any_server};
use crate::harness::{
    Caller, Home, LEGACY, MODERN, Mock, Remote, eventually, reply, respond, say, text_of,
    text_result, tool,
};

fn question(id: impl Into<Value>) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "roots/list"})
}

/// How many of its questions were answered with an error.
fn refusals(server: &Mock) -> usize {
    server.received.lock().unwrap().iter().filter(|line| line.contains(r#""error":"#)).count()
}

#[test]
#[ignore = "slow"]
fn requests_in_flight_up_to_4096() {
    let server = Mock::scripted([tool("t", &[])], |message, _| {
        (message["method"] == "tools/call").then_some(Value::Null)
    });
    let home = Home::with(&server).capped(SMALL);
    let mut client = home.client();
    client.tool_names();
    let last = (0..4097).map(|_| client.begin("tools/call", json!({"name": "s__t"}))).last();
    let first_reply = client.message(|message| message["method"].is_null());
    assert_eq!((first_reply["id"].as_i64(), first_reply["error"].is_object()), (last, true));
    eventually(|| server.saw("tools/call").len() == 4096);
    client.process.kill().unwrap();
}

#[test]
#[ignore = "slow"]
fn subscriptions_up_to_4096() {
    let server = Mock::scripted([], |message, _| {
        message["method"].as_str()?.ends_with("subscribe").then(|| json!({}))
    });
    let home = Home::with(&server).capped(SMALL);
    let mut client = home.client();
    let mut subscribe =
        |n| client.request("resources/subscribe", json!({"uri": format!("note://{n}")}));
    assert_eq!((1..=4097).position(|n| subscribe(n)["error"].is_object()), Some(4096));
}

#[test]
fn rounds_of_input_up_to_32() {
    let server = Mock::speaking(MODERN, [tool("t", &[])], |message, _| {
        let wanted = message["params"]["arguments"]["rounds"].as_u64()?;
        let done = message["params"]["requestState"].as_str().map_or(0, |it| it.parse().unwrap());
        let (requests, state) = (json!({"q": {"method": "roots/list"}}), (done + 1).to_string());
        let more = json!({"resultType": "input_required", "inputRequests": requests, "requestState": state});
        Some(if done == wanted { text_result("done") } else { more })
    });
    let home = Home::with(&server).capped(SMALL);
    let mut client = home.client_of(LEGACY, json!({"roots": {}}));
    for rounds in [33, 32] {
        client.begin("tools/call", json!({"name": "s__t", "arguments": {"rounds": rounds}}));
        let result = loop {
            let mut message = client.message(|message| !message["id"].is_null());
            if message["method"].is_null() {
                break message["result"].take();
            }
            client.send(reply(&message["id"], json!({"roots": []})));
        };
        assert_eq!(text_of(&result) == "done", rounds == 32, "{result}");
    }
}

#[test]
fn questions_outside_a_call_up_to_8() {
    let server = Mock::scripted([tool("t", &[])], |message, stream| {
        if message["method"] == "notifications/initialized" {
            (0..9).for_each(|n| say(stream, question(n)));
        }
        None
    });
    let home = Home::with(&server).capped(SMALL);
    let mut client = home.client_of(MODERN, json!({"roots": {}}));
    client.tool_names();
    eventually(|| refusals(&server) == 1);
    let interim = client.call("s__t", json!({}));
    assert_eq!(interim["inputRequests"].as_object().unwrap().len(), 8);
}

#[test]
fn calls_that_wait_for_a_modern_client_up_to_256() {
    let server = Mock::scripted([tool("t", &[])], |message, stream| {
        (message["method"] == "tools/call").then(|| {
            say(stream, question(message["id"].clone()));
            Value::Null
        })
    });
    let home = Home::with(&server).capped(SMALL);
    let mut client = home.client_of(MODERN, json!({"roots": {}}));
    for _ in 0..257 {
        assert!(server.saw("notifications/cancelled").is_empty());
        assert_eq!(client.call("s__t", json!({}))["resultType"], "input_required");
    }
    eventually(|| server.saw("notifications/cancelled").len() == 1);
}

fn assert_keeps(idle: usize, capabilities: Value) {
    let home = Home::new(&any_server()).capped(SMALL);
    let (token, serving) = (home.token("ann"), home.serve());
    let ann = serving.caller("/mcp", &token);
    let sessions = Vec::from_iter((0..=idle).map(|_| ann.in_session(capabilities.clone())));
    let status = |caller: &Caller| caller.request("ping", json!({})).status;
    assert_eq!([status(&sessions[0]), status(&sessions[1])], [404, 200]);
}

#[test]
fn idle_sessions_with_roots_up_to_16() {
    assert_keeps(16, json!({"roots": {}}));
}

#[test]
#[ignore = "slow"]
fn idle_sessions_up_to_4096() {
    assert_keeps(4096, json!({}));
}

#[test]
fn sets_of_servers_up_to_128() {
    let home = Home::new(&any_server()).capped(SMALL);
    let (token, serving) = (home.token("ann"), home.serve());
    let (ann, roots) = (serving.caller("/mcp", &token), json!({"roots": {}}));
    let _streams = Vec::from_iter((0..128).map(|_| ann.in_session(roots.clone()).send("GET", "")));
    let mut refusal =
        ann.request("initialize", json!({"protocolVersion": LEGACY, "capabilities": roots}));
    assert_eq!(refusal.message()["error"]["message"], "Too many sessions are open");
}

#[test]
fn delegations_up_to_32() {
    let home = Home::new(&any_server()).capped(SMALL);
    let (token, serving) = (home.token("ann"), home.serve());
    let trade = |token: &String| {
        let reply = serving.caller("/tasks", token).send("POST", "{}").message();
        reply["token"].as_str().map(String::from)
    };
    assert_eq!(std::iter::successors(Some(token), trade).take(40).count(), 1 + 32);
}

#[test]
fn redirects_up_to_3() {
    for (hops, is_error) in [(4, true), (3, false)] {
        let remote = Remote::new(move |head, message| {
            let made = head.0[0].matches('x').count();
            let location = format!("location: /mcp{}", "x".repeat(made + 1));
            (message["method"] == "tools/call" && made < hops)
                .then(|| respond(307, &[&location], ""))
        });
        let result =
            Home::new(&remote.config("")).capped(SMALL).client().call("s__echo", json!({}));
        assert_eq!(result["isError"] == true, is_error, "{result}");
    }
}
