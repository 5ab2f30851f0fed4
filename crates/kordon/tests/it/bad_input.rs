//! A message that cannot be accepted fails alone, in either direction.

use serde_json::{Value, json};

use crate::harness::{
    Home, Mock, Remote, eventually, reply, respond, say, text_of, text_result, tool,
};

/// Members that spoil the object that they stand in.
fn faults() -> [String; 5] {
    [
        r#""a":1,"\u0061":2"#.into(),
        r#""a":NaN"#.into(),
        r#""a":1,"#.into(),
        format!(r#""a":{}{}"#, "[".repeat(200), "]".repeat(200)),
        format!(r#""a":"{}""#, "x".repeat(32 << 20)),
    ]
}

/// The id comes last, as some SDKs write it.
fn call_with(fault: &str) -> String {
    let params = format!(r#"{{"name":"s__echo","arguments":{{{fault}}}}}"#);
    format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":"bad"}}"#)
}

/// The reply to a call whose argument `n` picks a fault.
fn faulty_reply(call: &Value) -> Option<String> {
    let fault = &faults()[usize::try_from(call["params"]["arguments"]["n"].as_u64()?).unwrap()];
    Some(format!(r#"{{"jsonrpc":"2.0","result":{{{fault}}},"id":{}}}"#, call["id"]))
}

fn assert_faults_fail_alone(home: &Home) {
    let mut client = home.client();
    for n in 0..faults().len() {
        assert_eq!(client.call("s__echo", json!({"n": n}))["isError"], true, "{n}");
    }
    assert_eq!(text_of(&client.call("s__echo", json!({}))), "{}");
}

#[test]
fn from_a_stdio_client() {
    let server = Mock::new([tool("echo", &[])]);
    let home = Home::with(&server);
    let mut client = home.client();
    let envelopes = [r#"{"jsonrpc":"2.0","id":"bad","method":"ping",}"#, r#"{"id":"bad"}"#];
    for line in faults().iter().map(|fault| call_with(fault)).chain(envelopes.map(String::from)) {
        client.send(line);
        let response = client.message(|message| message["error"].is_object());
        assert_eq!(response["id"], "bad", "{response}");
    }
    for (line, code) in [("hello", -32700), ("[]", -32600), ("7", -32600)] {
        client.send(line);
        assert_eq!(client.message(|message| message["id"].is_null())["error"]["code"], code);
    }
    assert_eq!(text_of(&client.call("s__echo", json!({}))), "{}");
    assert_eq!(server.saw("tools/call").len(), 1);
}

#[test]
fn from_an_http_client() {
    let server = Mock::new([tool("echo", &[])]);
    let home = Home::with(&server);
    let serving = home.serve();
    let ann = serving.caller("/mcp", &home.token("ann")).in_session(json!({}));
    for (fault, status) in faults().iter().zip([400, 400, 400, 400, 413]) {
        let mut response = ann.send("POST", call_with(fault));
        assert_eq!((response.status, &response.message()["id"]), (status, &json!("bad")));
    }
    assert_eq!(text_of(&ann.send("POST", call_with("")).message()["result"]), "{}");
    assert_eq!(server.saw("tools/call").len(), 1);
}

#[test]
fn from_a_stdio_server() {
    let server = Mock::scripted([tool("echo", &[])], |message, stream| {
        say(stream, faulty_reply(message)?);
        Some(Value::Null)
    });
    assert_faults_fail_alone(&Home::with(&server));
    assert_eq!(server.saw("initialize").len(), 1);
}

#[test]
fn from_an_http_server() {
    let remote = Remote::new(|_, message| {
        let event = format!("data: {}\n\n", faulty_reply(message)?);
        Some(respond(200, &["content-type: text/event-stream"], event))
    });
    assert_faults_fail_alone(&Home::new(&remote.config("")));
    assert_eq!(remote.saw("initialize").len(), 1);
}

#[test]
fn a_reply_that_breaks_off_fails_its_call() {
    let home = Home::with(&Mock::scripted([tool("echo", &[])], |message, stream| {
        let rest = message["params"]["arguments"]["rest"].as_str()?;
        say(stream, format!(r#"{{"jsonrpc":"2.0","id":{},"result":{rest}"#, message["id"]));
        Some(Value::Null)
    }));
    let mut client = home.client();
    for rest in ["", r#"{"a":"b"#, "{},}", "undefined}", "null}"] {
        assert_eq!(client.call("s__echo", json!({"rest": rest}))["isError"], true, "{rest}");
    }
}

#[test]
fn a_server_is_told_when_its_question_is_refused() {
    let server = Mock::scripted([tool("echo", &[])], |message, stream| {
        if message["method"] == "tools/call" {
            say(stream, r#"{"jsonrpc":"2.0","id":"q","method":"roots/list","params":{"a":NaN}}"#);
        }
        None
    });
    let home = Home::with(&server);
    let mut client = home.client();
    client.call("s__echo", json!({}));
    eventually(|| server.received.lock().unwrap().concat().contains(r#""id":"q","error""#));
}

#[test]
fn a_large_result_within_the_limit_passes() {
    let text = "é".repeat(1 << 20);
    let result = text_result(&text);
    let remote = Remote::new(move |_, message| {
        let event = format!("data: {}\n\n", reply(&message["id"], result.clone()));
        let headers = ["content-type: text/event-stream"];
        (message["method"] == "tools/call").then(|| respond(200, &headers, event))
    });
    assert!(text_of(&Home::new(&remote.config("")).client().call("s__echo", json!({}))) == text);
}
