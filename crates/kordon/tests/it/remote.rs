//! Servers over HTTP, and their habits.

use serde_json::{Value, json};

use crate::harness::{Home, Remote, reply, respond, text_of, text_result};

const STREAM: &str = "content-type: text/event-stream";

fn on_call(script: impl Fn(&Value) -> String + Send + 'static) -> Remote {
    Remote::new(move |_, message| (message["method"] == "tools/call").then(|| script(message)))
}

fn call(remote: &Remote) -> Value {
    Home::new(&remote.config("")).client().call("s__echo", json!({}))
}

#[test]
fn an_expired_session_is_opened_anew_and_the_call_runs_once() {
    let forgotten = json!({"jsonrpc": "2.0", "error": {"code": -32000, "message": "No session"}});
    for refusal in [respond(404, &[], ""), respond(400, &[], forgotten)] {
        let remote = Remote::new(move |head, message| {
            let is_stale = head.get("mcp-session-id") == Some("1");
            (is_stale && message["method"] == "tools/call").then(|| refusal.clone())
        });
        assert_eq!(text_of(&call(&remote)), "{}");
        assert_eq!((remote.saw("initialize").len(), remote.saw("tools/call").len()), (2, 2));
    }
}

#[test]
fn a_call_that_may_have_run_is_not_sent_again() {
    let endings = [respond(500, &[], ""), respond(200, &[STREAM], ":\n\n"), respond(200, &[], "{")];
    for response in endings.into_iter().chain([String::new()]) {
        let remote = on_call(move |_| response.clone());
        assert_eq!(call(&remote)["isError"], true);
        assert_eq!(remote.saw("tools/call").len(), 1);
    }
}

#[test]
fn a_reply_is_found_however_its_stream_is_dressed() {
    for (label, body) in [
        (STREAM, "REPLY"),
        (STREAM, "\n REPLY\n"),
        (STREAM, "data: not json\n\ndata: {\"jsonrpc\":\"2.0\",\"method\":\"x\"}\n\ndata:REPLY"),
        ("content-type: Text/Event-Stream; charset=utf-8", "event: message\r\ndata: REPLY\r\n\r\n"),
    ] {
        let remote = on_call(move |message| {
            let reply = reply(&message["id"], text_result("found")).to_string();
            respond(200, &[label], body.replace("REPLY", &reply))
        });
        assert_eq!(text_of(&call(&remote)), "found", "{body:?}");
    }
}

#[test]
fn a_broken_stream_is_resumed_until_the_reply_comes() {
    let remote = Remote::new(|head, message| {
        static RESUMED: std::sync::Once = std::sync::Once::new();
        let mut body = match head.get("last-event-id") {
            Some(id) => format!("data: {}\n\n", reply(&id.into(), text_result("found"))),
            None if message["method"] == "tools/call" => {
                format!("id: {}\nretry: 1\n\n", message["id"])
            }
            None => return None,
        };
        // A server that is polled ends the stream again when it has no news.
        if message.is_null() {
            RESUMED.call_once(|| body.clear());
        }
        Some(respond(200, &[STREAM], body))
    });
    assert_eq!(text_of(&call(&remote)), "found");
}

#[test]
fn a_redirect_is_followed_only_within_the_origin() {
    let moved = Remote::new(|head, _| {
        head.0[0].contains("/mcp ").then(|| respond(307, &["location: /mcp/"], ""))
    });
    assert_eq!(text_of(&call(&moved)), "{}");

    let elsewhere = Remote::new(|_, _| None);
    let location = format!("location: {}", elsewhere.url);
    assert_eq!(call(&on_call(move |_| respond(307, &[&location], "")))["isError"], true);
    assert!(elsewhere.saw("tools/call").is_empty());
}

#[test]
fn a_server_gets_its_own_credential_and_never_the_callers() {
    let remote = Remote::new(|_, _| None);
    let home = Home::new(&remote.config("headers.X-Key = 'planted-secret'"));
    let serving = home.serve();
    let ann = serving.caller("/mcp", &home.token("ann")).in_session(json!({}));
    ann.request("tools/call", json!({"name": "s__echo"}));
    let head = &remote.saw("tools/call")[0];
    assert_eq!((head.get("x-key"), head.get("authorization")), (Some("planted-secret"), None));
}
