//! What is sent is what arrives, byte for byte.

use serde_json::{Value, json};

use crate::harness::{Home, Mock, Remote, respond, say, tool};

const IDS: [&str; 6] = [r#""1""#, "1", "0", r#""""#, "-1.50", "123456789012345678901234567890"];
const ARGUMENTS: &str = r#"{"z":9007199254740993,"a":[1.10,1E+30,-0],"t":"\u00e9é\ud83d\ude00\/"}"#;
const RESULT: &str = concat!(
    r#"{"x-new":{"n":18446744073709551617},"content":[{"type":"image","data":"AA==","mimeType":"#,
    r#""image/png"},{"type":"audio","data":"AA==","mimeType":"audio/wav"},{"type":"hologram"}],"#,
    r#""structuredContent":{"b":0.10,"a":null},"_meta":{"example.com/k":1}}"#,
);

fn call(id: &str) -> String {
    let params = format!(r#"{{"name":"s__echo","arguments":{ARGUMENTS},"x-new":[1.0]}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#)
}

fn response(id: impl std::fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{RESULT}}}"#)
}

fn server() -> Mock {
    Mock::scripted([tool("echo", &[])], |message, stream| {
        (message["method"] == "tools/call").then(|| {
            say(stream, response(&message["id"]));
            Value::Null
        })
    })
}

fn assert_arrived_whole(server: &Mock) {
    let sent = call("1").split_once("s__echo").unwrap().1.to_owned();
    let received = server.received.lock().unwrap();
    assert_eq!(received.iter().filter(|line| line.ends_with(&sent)).count(), IDS.len());
}

#[test]
fn over_stdio() {
    let server = server();
    let home = Home::with(&server);
    let mut client = home.client();
    for id in IDS {
        client.send(call(id));
        assert_eq!(client.line(|message| message["method"].is_null()), response(id));
    }
    assert_arrived_whole(&server);
}

#[test]
fn over_http() {
    let server = server();
    let home = Home::with(&server);
    let serving = home.serve();
    let caller = serving.caller("/mcp", &home.token("ann")).in_session(json!({}));
    for id in IDS {
        assert_eq!(caller.send("POST", call(id)).text(), Some(response(id)));
    }
    assert_arrived_whole(&server);
}

#[test]
fn a_reply_on_several_lines_reaches_a_stdio_client_on_one() {
    let remote = Remote::new(|_, message| {
        let body = response(&message["id"]).replace(",\"", ",\r\n\"");
        (message["method"] == "tools/call").then(|| respond(200, &[], body))
    });
    let home = Home::new(&remote.config(""));
    let mut client = home.client();
    client.send(call("7"));
    assert_eq!(client.line(|message| message["id"] == 7).replace(' ', ""), response(7));
}

#[test]
fn a_definition_keeps_every_field() {
    let schema = json!({
        "type": "object",
        "properties": {"p": {"$ref": "#/$defs/p"}},
        "additionalProperties": false,
        "$defs": {"p": {"maximum": u64::MAX}},
    });
    let mut definition =
        json!({"x-new": 1, "name": "t", "inputSchema": schema, "outputSchema": schema});
    let home = Home::with(&Mock::new([definition.clone()]));
    definition["name"] = "s__t".into();
    // The second time it comes from the pin.
    for _ in 0..2 {
        let listed = home.client().result("tools/list", json!({}));
        assert_eq!(listed["tools"][0].to_string(), definition.to_string());
    }
}

#[test]
fn an_error_keeps_every_field() {
    let error = json!({"code": -7, "message": "no", "data": [u64::MAX], "x-new": true});
    let sent = error.clone();
    let home = Home::with(&Mock::scripted([tool("t", &[])], move |message, stream| {
        (message["method"] == "tools/call").then(|| {
            say(stream, json!({"jsonrpc": "2.0", "id": message["id"], "error": sent}));
            Value::Null
        })
    }));
    assert_eq!(home.client().request("tools/call", json!({"name": "s__t"}))["error"], error);
}
