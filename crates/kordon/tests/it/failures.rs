//! A slow, noisy, missing or crashing server costs only its own tools.

use std::net::Shutdown;

use serde_json::{Value, json};

use crate::harness::{ALLOW_ALL, Home, Mock, eventually, say, text_of, tool};

fn healthy() -> String {
    Mock::new([tool("t", &[])]).config("healthy", ALLOW_ALL)
}

#[test]
fn a_server_that_has_not_started_holds_up_neither_handshake_nor_calls() {
    let wait = "until [ -e go ]; do sleep 0.05; done";
    let slow = Mock::new([tool("t", &[])]).config_after(wait, "slow", ALLOW_ALL);
    let home = Home::new(&(slow + &healthy()));
    let mut client = home.client();
    let waiting = client.begin("tools/call", json!({"name": "slow__t", "arguments": {}}));
    assert_eq!(text_of(&client.call("healthy__t", json!({}))), "{}");
    home.write("work/go", "");
    assert_eq!(text_of(&client.response(waiting)["result"]), "{}");
}

#[test]
fn a_slow_server_is_listed_from_its_pins_or_else_named_as_missing() {
    let wait = "while [ -e wait ]; do sleep 0.05; done";
    let server = Mock::new([tool("t", &[])]);
    let home =
        Home::new(&["known", "new"].map(|s| server.config_after(wait, s, ALLOW_ALL)).concat());
    home.json(&["tools", "list", "--server", "known"]);
    home.write("work/wait", "");
    let mut client = home.client();
    assert_eq!(client.tool_names(), ["known__t"]);
    let list = client.result("tools/list", json!({}));
    assert_eq!(list["_meta"]["kordon/unavailable"][0]["server"], "new");

    std::fs::remove_file(home.path("work/wait")).unwrap();
    client.heard("notifications/tools/list_changed");
    assert_eq!(text_of(&client.call("new__t", json!({}))), "{}");
    assert_eq!(client.tool_names(), ["known__t", "new__t"]);
}

#[test]
fn noise_is_skipped_and_never_reaches_the_client() {
    let server = Mock::scripted([tool("t", &[])], |_, stream| {
        for noise in ["Starting…", "", "[1, 2]", "{broken", r#"{"level":"info","id":1}"#] {
            say(stream, noise);
        }
        None
    });
    let home = Home::new(&server.config_after("seq 5000; seq 3 >&2", "s", ALLOW_ALL));
    let mut client = home.client();
    for _ in 0..2 {
        let id = client.begin("tools/call", json!({"name": "s__t", "arguments": {}}));
        let next = client.message(|_| true);
        assert_eq!((&next["id"], text_of(&next["result"])), (&json!(id), "{}"));
    }
}

#[test]
fn a_server_that_cannot_start_shows_its_cause_without_its_secret() {
    let broken = "[servers.missing]\ncommand = 'no-such-program'\n\
        [servers.unset]\ncommand = '${NO_SUCH_VARIABLE}'\n\
        [servers.dying]\ncommand = 'sh'\nargs = ['-c', 'echo E404 $API_KEY >&2; exit 3']\n\
        env.API_KEY = 'planted-secret'\n";
    let home = Home::new(&(healthy() + broken));
    let list = home.client().result("tools/list", json!({}));
    assert_eq!(list["tools"][0]["name"], "healthy__t");
    let run = home.run(&["tools", "list"]);
    assert_eq!(run.code, Some(1));
    for report in [list["_meta"]["kordon/unavailable"].to_string(), run.stderr] {
        for cause in ["no-such-program", "NO_SUCH_VARIABLE", "status 3", "E404"] {
            assert!(report.contains(cause), "{report}");
        }
        assert!(!report.contains("planted-secret"));
    }
}

#[test]
fn a_crash_fails_its_call_which_is_not_repeated() {
    let server = Mock::scripted([tool("crash", &[]), tool("t", &[])], |message, stream| {
        (message["params"]["name"] == "crash").then(|| {
            stream.shutdown(Shutdown::Both).unwrap();
            Value::Null
        })
    });
    let home = Home::with(&server);
    let mut client = home.client();
    assert_eq!(client.call("s__crash", json!({}))["isError"], true);
    assert_eq!(text_of(&client.call("s__t", json!({}))), "{}");
    assert_eq!((server.saw("initialize").len(), server.saw("tools/call").len()), (2, 2));
    assert_eq!(home.json(&["audit", "list"])[0]["outcome"], "unknown");
}

#[test]
fn a_failing_server_is_tried_again_until_it_starts() {
    let prelude = "echo >> starts; [ $(wc -l < starts) -gt 3 ] || exit 1";
    let home = Home::new(&Mock::new([tool("t", &[])]).config_after(prelude, "s", ALLOW_ALL));
    let mut client = home.client();
    client.heard("notifications/tools/list_changed");
    assert_eq!(client.tool_names(), ["s__t"]);
    assert_eq!(home.read("work/starts").len(), 4);
}

#[test]
fn a_subscription_outlives_a_restart() {
    let server = Mock::scripted([tool("crash", &[])], |message, stream| {
        if message["method"] == "tools/call" {
            stream.shutdown(Shutdown::Both).unwrap();
        }
        (message["method"] == "resources/subscribe").then(|| json!({}))
    });
    let home = Home::with(&server);
    let mut client = home.client();
    client.result("resources/subscribe", json!({"uri": "note://1"}));
    client.call("s__crash", json!({}));
    eventually(|| server.saw("resources/subscribe").len() == 2);
}
