//! Every revision of the protocol, on either side.

use serde_json::{Value, json};

use crate::harness::{ALLOW_ALL, ERAS, Home, LEGACY, MODERN, Mock, notify, say, text_of, tool};

const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY, MODERN];

#[test]
fn every_client_reaches_every_server() {
    let servers = REVISIONS.map(|revision| Mock::speaking(revision, [tool("t", &[])], |_, _| None));
    let tables = servers.iter().zip(REVISIONS).map(|(server, name)| server.config(name, ALLOW_ALL));
    let home = Home::new(&tables.collect::<String>());
    for revision in REVISIONS {
        let mut client = home.client_of(revision, json!({}));
        let names = client.tool_names();
        assert_eq!(names, REVISIONS.map(|server| format!("{server}__t")));
        for name in names {
            let result = client.call(&name, json!({"n": 1}));
            assert_eq!(text_of(&result), r#"{"n":1}"#);
            assert_eq!(result["resultType"].is_string(), revision == MODERN, "{revision} {name}");
        }
    }
    for (server, revision) in servers.iter().zip(REVISIONS) {
        for call in server.saw("tools/call") {
            let stated = call["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
            assert_eq!(stated, (revision == MODERN).then_some(MODERN));
        }
    }
}

#[test]
fn content_that_a_client_is_too_old_for_is_recast() {
    let home = Home::with(&Mock::speaking(MODERN, [tool("t", &[])], |message, _| {
        let audio = json!({"type": "audio", "data": "AA==", "mimeType": "audio/wav"});
        let link = json!({"type": "resource_link", "uri": "note://1", "name": "n"});
        (message["method"] == "tools/call").then(|| json!({"content": [audio, link]}))
    }));
    for (revision, types) in [
        ("2024-11-05", ["resource", "text"]),
        ("2025-03-26", ["audio", "text"]),
        ("2025-06-18", ["audio", "resource_link"]),
    ] {
        let result = home.client_of(revision, json!({})).call("s__t", json!({}));
        assert_eq!([0, 1].map(|block| result["content"][block]["type"].clone()), types);
        assert!(["AA==", "note://1"].iter().all(|part| result.to_string().contains(part)));
    }
}

#[test]
fn a_modern_list_is_private() {
    let home = Home::with(&Mock::new([tool("t", &[])]));
    let list = home.client_of(MODERN, json!({})).result("tools/list", json!({}));
    assert_eq!((&list["cacheScope"], &list["ttlMs"]), (&json!("private"), &json!(0)));
}

#[test]
fn unknown_methods_and_tools_reach_no_server() {
    let server = Mock::new([tool("t", &[])]);
    let home = Home::with(&server);
    for era in ERAS {
        let mut client = home.client_of(era, json!({}));
        assert_eq!(client.request("x/new", json!({}))["error"]["code"], -32601);
        assert_eq!(client.request("tools/call", json!({"name": "s__u"}))["error"]["code"], -32602);
    }
    assert!(server.saw("x/new").is_empty() && server.saw("tools/call").is_empty());
}

#[test]
fn a_server_that_exits_on_a_modern_probe_is_greeted_the_old_way() {
    let home = Home::with(&Mock::scripted([tool("t", &[])], |message, stream| {
        if message["method"] == "server/discover" {
            stream.shutdown(std::net::Shutdown::Both).unwrap();
        }
        None
    }));
    assert_eq!(home.client_of(MODERN, json!({})).tool_names(), ["s__t"]);
}

#[test]
fn what_an_eager_server_says_comes_after_the_handshake() {
    let eager = Mock::scripted([], |message, stream| {
        if message["method"] == "initialize" {
            notify(stream, "notifications/tools/list_changed", json!({}));
            say(stream, json!({"jsonrpc": "2.0", "id": "q", "method": "roots/list"}));
        }
        None
    });
    // The handshake gives a new server a moment, and this one uses all of it.
    let mute = Mock::scripted([], |_, _| Some(Value::Null));
    let home = Home::new(&(eager.config("eager", "") + &mute.config("mute", "")));
    // Connecting checks that nothing comes first.
    let mut client = home.client_of(LEGACY, json!({"roots": {}}));
    assert!(client.heard("notifications/tools/list_changed")["id"].is_null());
    assert!(client.heard("roots/list")["id"].is_number());
}
