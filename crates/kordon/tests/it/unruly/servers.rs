//! Servers that hang, trickle, flood, stop reading or send garbage.

use std::io::Write;
use std::net::TcpStream;
use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use super::CAP;
use crate::harness::{
    ALLOW_ALL, Client, Home, Mock, Remote, notify, reply, respond, say, text_of, text_result, tool,
};

/// The server `bad` does `mischief` on a call to its tool `t`, and answers only its tool `calm`.
fn beside_a_good_one(mischief: impl Fn(&Value, &mut TcpStream) + Send + Sync + 'static) -> Home {
    let bad = Mock::scripted([tool("t", &[]), tool("calm", &[])], move |message, stream| {
        (message["params"]["name"] == "t").then(|| {
            mischief(message, stream);
            Value::Null
        })
    });
    let good = Mock::new([tool("t", &[])]);
    Home::new(&(bad.config("bad", ALLOW_ALL) + &good.config("good", ALLOW_ALL))).capped(CAP)
}

fn provoke(client: &mut Client) -> i64 {
    client.begin("tools/call", json!({"name": "bad__t", "_meta": {"progressToken": 1}}))
}

#[track_caller]
fn assert_answers(client: &mut Client, tool: &str) {
    assert_eq!(text_of(&client.call(tool, json!({}))), "{}");
}

fn answer(call: &Value) -> Value {
    reply(&call["id"], text_result("é"))
}

#[test]
fn one_that_hangs_or_trickles_holds_up_only_its_own_call() {
    let halfway = Arc::new(Barrier::new(2));
    let pause = halfway.clone();
    let home = beside_a_good_one(move |call, stream| {
        for byte in format!("{}\n", answer(call)).bytes() {
            stream.write_all(&[byte]).unwrap();
            if byte == "é".as_bytes()[0] {
                (0..2).for_each(|_| _ = pause.wait());
            }
        }
    });
    let mut client = home.client();
    let slow = provoke(&mut client);
    halfway.wait();
    assert_answers(&mut client, "good__t");
    halfway.wait();
    assert_eq!(text_of(&client.response(slow)["result"]), "é");
}

#[test]
fn garbage_and_replies_to_nothing_reach_no_client() {
    let home = beside_a_good_one(|call, stream| {
        let mut random = fastrand::Rng::with_seed(1);
        stream.write_all(&Vec::from_iter((0..100_000).map(|_| random.u8(..)))).unwrap();
        say(stream, "");
        for id in (-5..100).map(Value::from).filter(|id| *id != call["id"]) {
            say(stream, reply(&id, text_result("forged")));
        }
        (0..2).for_each(|_| say(stream, answer(call)));
    });
    let mut client = home.client();
    let id = provoke(&mut client);
    let is_reply = |message: &Value| message["method"].is_null();
    assert_eq!(client.message(is_reply), reply(&id.into(), text_result("é")));
    let id = client.begin("tools/call", json!({"name": "good__t", "arguments": {}}));
    assert_eq!(client.message(is_reply), reply(&id.into(), text_result("{}")));
}

#[test]
fn a_flood_of_notifications_loses_no_reply() {
    let home = beside_a_good_one(|call, stream| {
        let token = &call["params"]["_meta"]["progressToken"];
        for n in 0..5000 {
            notify(
                stream,
                "notifications/progress",
                json!({"progressToken": token, "progress": n}),
            );
            notify(stream, "notifications/tools/list_changed", json!({}));
        }
        say(stream, answer(call));
    });
    let mut client = home.client();
    let id = provoke(&mut client);
    assert_answers(&mut client, "good__t");
    assert_eq!(text_of(&client.response(id)["result"]), "é");
    assert_answers(&mut client, "bad__calm");
}

#[test]
#[ignore = "slow"]
fn a_line_larger_than_memory_fails_its_call() {
    let home = beside_a_good_one(|call, stream| {
        write!(stream, r#"{{"jsonrpc":"2.0","id":{},"result":{{"a":""#, call["id"]).unwrap();
        (0..CAP + 32).for_each(|_| stream.write_all(&vec![b'a'; 1 << 20]).unwrap());
        say(stream, r#""}}"#);
    });
    let mut client = home.client();
    let id = provoke(&mut client);
    assert_answers(&mut client, "good__t");
    assert_eq!(client.response(id)["result"]["isError"], true);
    assert_answers(&mut client, "bad__calm");
}

#[test]
#[ignore = "slow"]
fn standard_error_larger_than_memory_does_no_harm() {
    let flood = format!("head -c {}M /dev/zero >&2", CAP + 32);
    let server = Mock::new([tool("t", &[])]).config_after(&flood, "s", ALLOW_ALL);
    assert_answers(&mut Home::new(&server).capped(CAP).client(), "s__t");
}

#[test]
fn one_that_has_stopped_reading_holds_up_only_its_own_calls() {
    let home = beside_a_good_one(|_, _| {
        loop {
            std::thread::park();
        }
    });
    let mut client = home.client();
    client.tool_names();
    provoke(&mut client);
    // More than the pipes and sockets on the way can hold.
    let params = format!(r#"{{"name":"bad__calm","x":"{}"}}"#, " ".repeat(1 << 20));
    for id in 100..112 {
        client.send(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#
        ));
    }
    assert_answers(&mut client, "good__t");
    client.process.kill().unwrap();
}

#[test]
fn a_broken_http_response_fails_its_call_alone() {
    let json = "content-type: application/json";
    let responses = [
        String::new(),
        "\0\u{1}SSH-2.0\r\n".into(),
        "HTTP/1.1 200 X\r\ncontent-".into(),
        respond(200, &[&format!("x: {}", "a".repeat(1 << 20))], ""),
        respond(200, &[json, "content-length: 999999999999"], "{"),
        respond(200, &[json, "transfer-encoding: chunked"], "ffffffffffffffffff\r\n{"),
        respond(200, &[json], reply(&"another".into(), text_result("forged"))),
        respond(200, &["content-type: text/html"], "<h1>Sign in</h1>"),
        respond(200, &["content-type: text/event-stream"], "data: {\"jsonrpc\""),
    ];
    let count = responses.len();
    let remote = Remote::new(move |_, message| {
        Some(responses[message["params"]["arguments"]["n"].as_u64()? as usize].clone())
    });
    let home = Home::new(&remote.config("")).capped(CAP);
    let mut client = home.client();
    for n in 0..count {
        assert_eq!(client.call("s__echo", json!({"n": n}))["isError"], true, "{n}");
        assert_answers(&mut client, "s__echo");
    }
    assert_eq!(remote.saw("tools/call").len(), 2 * count);
}
