//! Progress, cancellation, logs and news of changes.

use serde_json::{Value, json};

use crate::harness::{ALLOW_ALL, ERAS, Home, MODERN, Mock, eventually, notify, text_of, tool};

const CHANGED: &str = "notifications/tools/list_changed";

#[test]
fn progress_comes_back_under_the_callers_token() {
    for era in ERAS {
        let home = Home::with(&Mock::speaking(era, [tool("t", &[])], |message, stream| {
            if let Some(token) = message["params"]["_meta"].get("progressToken") {
                let progress = json!({"progressToken": token, "progress": 1});
                notify(stream, "notifications/progress", progress);
            }
            None
        }));
        for (era, token) in ERAS.into_iter().zip([json!(7), json!("7")]) {
            let mut client = home.client_of(era, json!({}));
            client.result("tools/call", json!({"name": "s__t", "_meta": {"progressToken": token}}));
            let progress = client.heard("notifications/progress");
            assert_eq!(progress["params"], json!({"progressToken": token, "progress": 1}));
        }
    }
}

#[test]
fn a_cancellation_reaches_only_the_calls_server_under_its_id() {
    let stuck = Mock::scripted([tool("t", &[])], |message, _| {
        (message["method"] == "tools/call").then_some(Value::Null)
    });
    let other = Mock::new([tool("t", &[])]);
    let home = Home::new(&(stuck.config("stuck", ALLOW_ALL) + &other.config("other", ALLOW_ALL)));
    let mut client = home.client();
    for _ in 0..3 {
        assert_eq!(text_of(&client.call("other__t", json!({}))), "{}");
    }
    let id = client.begin("tools/call", json!({"name": "stuck__t"}));
    eventually(|| stuck.saw("tools/call").len() == 1);
    let call: Value = serde_json::from_str(stuck.received.lock().unwrap().last().unwrap()).unwrap();
    client.cancel(id);
    eventually(|| stuck.saw("notifications/cancelled") == [json!({"requestId": call["id"]})]);
    assert_ne!(call["id"], id);
    assert!(other.saw("notifications/cancelled").is_empty());
    assert_eq!(home.json(&["audit", "list", "--server", "stuck"])[0]["outcome"], "cancelled");
}

#[test]
fn logs_below_the_clients_level_are_left_out() {
    let home = Home::with(&Mock::scripted([tool("t", &[])], |message, stream| {
        for level in ["info", "error"].iter().filter(|_| message["method"] == "tools/call") {
            notify(stream, "notifications/message", json!({"level": level, "data": "x"}));
        }
        None
    }));
    let (mut legacy, mut modern) = (home.client(), home.client_of(MODERN, json!({})));
    legacy.result("logging/setLevel", json!({"level": "warning"}));
    legacy.call("s__t", json!({}));
    let meta = json!({"io.modelcontextprotocol/logLevel": "warning"});
    modern.result("tools/call", json!({"name": "s__t", "_meta": meta}));
    for mut client in [legacy, modern] {
        assert_eq!(client.heard("notifications/message")["params"]["level"], "error");
    }
}

#[test]
fn a_changed_list_is_announced_and_fetched_anew() {
    for (server_era, era) in ERAS.into_iter().flat_map(|server| ERAS.map(|era| (server, era))) {
        let server = Mock::speaking(server_era, [tool("t", &[])], |message, stream| {
            match message["method"].as_str()? {
                "tools/call" => notify(stream, CHANGED, json!({})),
                "subscriptions/listen" => {
                    let tag = json!({"io.modelcontextprotocol/subscriptionId": message["id"]});
                    notify(
                        stream,
                        "notifications/subscriptions/acknowledged",
                        json!({"_meta": tag}),
                    );
                    return Some(Value::Null);
                }
                _ => {}
            }
            None
        });
        let home = Home::new(&server.config("s", &format!("{ALLOW_ALL}\naccept_new = true")));
        let mut client = home.client_of(era, json!({}));
        let subscription = (era == MODERN).then(|| {
            let wanted = json!({"notifications": {"toolsListChanged": true}});
            let id = client.begin("subscriptions/listen", wanted);
            client.heard("notifications/subscriptions/acknowledged");
            id
        });
        assert_eq!(client.tool_names(), ["s__t"]);
        server.tools.lock().unwrap().push(tool("new", &[]));
        client.call("s__t", json!({}));
        let tag = &client.heard(CHANGED)["params"]["_meta"];
        assert_eq!(tag["io.modelcontextprotocol/subscriptionId"].as_i64(), subscription);
        assert_eq!(client.tool_names(), ["s__t", "s__new"]);
    }
}
