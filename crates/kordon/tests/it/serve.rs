//! Who gets in over HTTP, and what callers share.

use serde_json::json;

use crate::harness::{Caller, Home, MODERN, Mock, Serving, eventually, text_of, tool};

fn serving() -> (Mock, Home, Serving) {
    let server = Mock::new([tool("t", &[])]);
    let home = Home::with(&server);
    let serving = home.serve();
    (server, home, serving)
}

#[test]
fn only_a_live_token_gets_in_and_revoking_it_ends_its_streams() {
    let (_, home, serving) = serving();
    let ann = serving.caller("/mcp", &home.token("ann")).in_session(json!({}));
    for credentials in ["", "Bearer", "Bearer wrong", "Basic YW5uOmFubg=="] {
        let response = ann.with("authorization", credentials).initialize();
        assert_eq!(response.status, 401);
        assert!(response.head.get("www-authenticate").unwrap().starts_with("Bearer"));
    }
    let stream = ann.send("GET", "");
    assert_eq!(stream.status, 200);
    assert_eq!(home.run(&["token", "revoke", "ann"]).code, Some(0));
    eventually(|| ann.request("ping", json!({})).status == 401);
    assert!(stream.text().is_some());
}

#[test]
fn foreign_hosts_and_origins_are_refused_unless_listed() {
    let listed =
        "serve.hosts = ['gate.example.com']\nserve.origins = ['https://app.example.com']\n";
    let home = Home::new(&(listed.to_owned() + &Mock::new([]).config("s", "")));
    let serving = home.serve();
    let ann = serving.caller("/mcp", &home.token("ann"));
    for (header, value, status) in [
        ("host", "localhost:1", 200),
        ("host", "gate.example.com", 200),
        ("host", "evil.example.com", 403),
        ("host", "localhost.example.com", 403),
        ("origin", "https://app.example.com", 200),
        ("origin", "https://evil.example.com", 403),
        ("origin", "null", 403),
    ] {
        assert_eq!(ann.with(header, value).initialize().status, status, "{header}: {value}");
    }
}

#[test]
fn a_session_serves_only_its_identity_and_path_until_it_ends() {
    let (_, home, serving) = serving();
    let ann = serving.caller("/mcp", &home.token("ann")).in_session(json!({}));
    let bob = ann.with("authorization", &format!("Bearer {}", home.token("bob")));
    for stranger in [bob, ann.at("/mcp/s")] {
        assert_eq!(stranger.request("ping", json!({})).status, 404);
        assert_eq!(["GET", "DELETE"].map(|method| stranger.send(method, "").status), [404; 2]);
    }
    assert_eq!(ann.request("ping", json!({})).status, 200);
    assert_eq!(ann.send("DELETE", "").status, 200);
    assert_eq!(ann.request("ping", json!({})).status, 404);
    assert_eq!(ann.at("/mcp/unknown").initialize().status, 404);
}

#[test]
fn one_identitys_clients_share_a_server_and_never_a_reply() {
    let (server, home, serving) = serving();
    let ann = serving.caller("/mcp/s", &home.token("ann"));
    let call = |caller: &Caller, n: usize| {
        let call = json!({"name": "t", "arguments": {"n": n}});
        let response = caller.in_session(json!({})).request("tools/call", call).message();
        assert_eq!(text_of(&response["result"]), json!({"n": n}).to_string());
    };
    std::thread::scope(|scope| {
        for n in 0..10 {
            let (call, ann) = (&call, &ann);
            scope.spawn(move || call(ann, n));
        }
    });
    assert_eq!(server.saw("initialize").len(), 1);
    call(&serving.caller("/mcp/s", &home.token("bob")), 0);
    assert_eq!(server.saw("initialize").len(), 2);
}

#[test]
fn a_session_with_roots_has_its_own_server_which_ends_with_it() {
    let server = Mock::new([tool("t", &[])]);
    let home = Home::new(&server.config_after(r#"trap "echo >> ended" EXIT"#, "s", ""));
    let serving = home.serve();
    let ann = serving.caller("/mcp", &home.token("ann"));
    let sessions = [(); 2].map(|()| ann.in_session(json!({"roots": {}})));
    for session in &sessions {
        session.request("tools/call", json!({"name": "s__t"})).message();
    }
    assert_eq!(server.saw("notifications/initialized").len(), 2);
    sessions[0].send("DELETE", "");
    eventually(|| home.read("work/ended").len() == 1);
    let list = sessions[1].request("tools/list", json!({})).message();
    assert_eq!(list["result"]["tools"][0]["name"], "s__t");
    assert_eq!(server.saw("initialize").len(), 2);
}

#[test]
fn a_modern_request_must_agree_with_its_headers() {
    let (server, home, serving) = serving();
    let ann = serving.caller("/mcp", &home.token("ann"));
    let ann = ann.with("mcp-protocol-version", MODERN).with("mcp-method", "tools/call");
    let call = json!({"name": "s__t", "arguments": {}, "_meta": {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    }});
    let mut refused = ann.with("mcp-name", "s__other").request("tools/call", call.clone());
    assert_eq!((refused.status, &refused.message()["error"]["code"]), (400, &json!(-32020)));
    let response = ann.with("mcp-name", "s__t").request("tools/call", call).message();
    assert_eq!((text_of(&response["result"]), server.saw("tools/call").len()), ("{}", 1));
}
