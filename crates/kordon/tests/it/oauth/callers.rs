//! `kordon serve` as a resource server.

use serde_json::{Value, json};

use super::browser::GATEWAY;
use super::issuer::{Issuer, jwt, overlaid, segment};
use crate::harness::{
    ALLOW_ALL, Caller, Home, Mock, Serving, eventually, notify, text_of, text_result, tool,
    verdict_of,
};

const METADATA: &str = "/.well-known/oauth-protected-resource";

fn config(top: &str, providers: &str) -> String {
    let server = Mock::new([tool("echo", &[])]);
    let servers = server.config("s", ALLOW_ALL) + &server.config("t", ALLOW_ALL);
    format!("{top}\nserve.url = '{GATEWAY}'\n{providers}{servers}")
}

fn claims(changes: Value) -> Value {
    let mut claims = json!({"sub": "ann", "aud": format!("{GATEWAY}/mcp"), "scope": "mcp"});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims
}

fn status(serving: &Serving, path: &str, token: &str) -> u16 {
    serving.caller(path, token).initialize().status
}

#[test]
fn a_challenge_leads_to_the_provider() {
    let issuer = Issuer::new();
    let home = Home::new(&config("", &issuer.provider("corp", "scopes = ['mcp']")));
    let serving = home.serve();
    for path in ["/mcp", "/mcp/s"] {
        let stranger = Caller::new(&serving.address, path).with("host", "mcp.example.com");
        assert_eq!(
            stranger.initialize().head.get("www-authenticate").unwrap(),
            format!(r#"Bearer scope="mcp", resource_metadata="{GATEWAY}{METADATA}{path}""#)
        );
        let metadata = stranger.at(&format!("{METADATA}{path}")).send("GET", "").message();
        assert_eq!(metadata["resource"], format!("{GATEWAY}{path}"));
        assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
    }
    let narrow =
        serving.caller("/mcp", &issuer.sign(claims(json!({"scope": "mcp2"})))).initialize();
    assert_eq!(narrow.status, 403);
    let challenge = narrow.head.get("www-authenticate").unwrap();
    assert!(challenge.starts_with(r#"Bearer error="insufficient_scope", scope="mcp""#));
}

#[test]
fn only_a_sound_token_of_a_provider_gets_in() {
    let (issuer, stranger) = (Issuer::new(), Issuer::new());
    let home = Home::new(&config("", &issuer.provider("corp", "")));
    let (serving, now) = (home.serve(), jiff::Timestamp::now().as_second());
    let with = |changes| issuer.sign(claims(changes));
    let good = with(json!({}));
    assert_eq!(status(&serving, "/mcp", &good), 200);
    assert_eq!(status(&serving, "/mcp", &home.token("own")), 200);

    let [header, payload, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let other = segment(overlaid(
        claims(json!({"sub": "bob"})),
        &json!({"iss": issuer.url, "exp": now + 60}),
    ));
    for (fault, token) in [
        ("expired", with(json!({"exp": now - 1}))),
        ("no expiry", with(json!({"exp": null}))),
        ("early", with(json!({"nbf": now + 600}))),
        ("wrong audience", with(json!({"aud": "https://other.example.com/mcp"}))),
        ("no audience", with(json!({"aud": null}))),
        ("no issuer", with(json!({"iss": null}))),
        ("no subject", with(json!({"sub": null}))),
        ("bound to a key", with(json!({"cnf": {"jkt": "x"}}))),
        ("wrong issuer", stranger.sign(claims(json!({})))),
        ("wrong key", jwt(9, &issuer.url, claims(json!({})))),
        ("altered", format!("{header}.{other}.{signature}")),
        ("unsigned", format!("{}.{payload}.", segment(json!({"alg": "none"})))),
        ("symmetric", format!("{}.{payload}.{signature}", segment(json!({"alg": "HS256"})))),
        ("no JWT", "a.b.c".into()),
    ] {
        let response = serving.caller("/mcp", &token).initialize();
        assert_eq!(response.status, 401, "{fault}");
        assert!(response.head.get("www-authenticate").unwrap().contains("invalid_token"));
    }
    assert!(stranger.saw("/keys").is_empty());
}

#[test]
fn a_token_for_one_server_opens_no_other() {
    let issuer = Issuer::new();
    let home = Home::new(&config("", &issuer.provider("corp", "")));
    let (serving, token) =
        (home.serve(), issuer.sign(claims(json!({"aud": format!("{GATEWAY}/mcp/s")}))));
    let statuses =
        ["/mcp/s", "/mcp/t", "/mcp", "/tasks"].map(|path| status(&serving, path, &token));
    assert_eq!(statuses, [200, 401, 401, 401]);
}

#[test]
fn keys_rotate_and_outlast_a_provider_that_is_down() {
    let issuer = Issuer::new();
    let home = Home::new(&config("", &issuer.provider("corp", "")));
    let (serving, old) = (home.serve(), issuer.sign(claims(json!({}))));
    issuer.state().is_down = true;
    assert_eq!(status(&serving, "/mcp", &old), 503);
    issuer.state().is_down = false;
    assert_eq!(status(&serving, "/mcp", &old), 200);

    issuer.state().key = 1;
    assert_eq!(status(&serving, "/mcp", &issuer.sign(claims(json!({})))), 200);
    eventually(|| status(&serving, "/mcp", &old) == 401);
    issuer.state().is_down = true;
    assert_eq!(status(&serving, "/mcp", &issuer.sign(claims(json!({"sub": "bob"})))), 200);
}

#[test]
fn rules_see_groups_scopes_and_the_agent_apart_from_its_user() {
    let (corp, guests) = (Issuer::new(), Issuer::new());
    let providers = corp.provider("corp", "") + &guests.provider("guests", "");
    let home = Home::new(&config("policies = ['team.cedar']", &providers));
    home.write(
        "kordon/team.cedar",
        r#"forbid (principal, action, resource) unless { principal in Group::"corp:ops"
           && context.scopes.contains("write") && context.agent == "corp:bot" };"#,
    );
    let serving = home.serve();
    let full = claims(
        json!({"groups": ["ops"], "scope": "mcp write", "act": {"sub": "bot"}, "azp": "ide"}),
    );
    let caller = |issuer: &Issuer, changes| {
        serving.caller("/mcp", &issuer.sign(overlaid(full.clone(), &changes)))
    };
    let verdict = |caller: Caller| verdict_of(&caller.call("s__echo", json!({}))).to_owned();
    assert_eq!(verdict(caller(&corp, json!({}))), "allow");
    let record = &home.json(&["audit", "list"])[0];
    assert_eq!(
        json!([record["identity"], record["client"], record["agent"], record["scopes"]]),
        json!(["corp:ann", "corp:ide", "corp:bot", ["mcp", "write"]])
    );
    for lack in [json!({"groups": null}), json!({"scope": "mcp"}), json!({"act": null})] {
        assert_eq!(verdict(caller(&corp, lack)), "deny");
    }
    assert_eq!(verdict(caller(&guests, json!({}))), "deny");

    let trade = |changes, order| caller(&corp, changes).at("/tasks").send("POST", order);
    assert_eq!(trade(json!({"act": null}), json!({"agent": "corp:bot"})).status, 400);
    let task = trade(json!({}), json!({})).message();
    let task = serving.caller("/mcp", task["token"].as_str().unwrap());
    assert_eq!(verdict(task.clone()), "allow");
    assert_eq!(home.run(&["token", "revoke", "corp:ann"]).code, Some(0));
    eventually(|| task.initialize().status == 401);
}

#[test]
fn a_session_outlasts_a_token_but_a_stream_does_not() {
    let issuer = Issuer::new();
    let home = Home::new(&config("", &issuer.provider("corp", "")));
    let serving = home.serve();
    let session = serving.caller("/mcp", &issuer.sign(claims(json!({})))).in_session(json!({}));
    eventually(|| {
        let brief = issuer.sign(claims(json!({"exp": jiff::Timestamp::now().as_second() + 2})));
        let stream = session.with("authorization", &format!("Bearer {brief}")).send("GET", "");
        stream.status == 200 && stream.text().is_some()
    });
    assert_eq!(session.request("ping", json!({})).status, 200);
    let bob = format!("Bearer {}", issuer.sign(claims(json!({"sub": "bob"}))));
    assert_eq!(session.with("authorization", &bob).request("ping", json!({})).status, 404);
}

#[test]
fn a_call_outlasts_its_token() {
    let (issuer, (release, released)) = (Issuer::new(), std::sync::mpsc::channel());
    let released = std::sync::Mutex::new(released);
    let server = Mock::scripted([tool("slow", &[])], move |message, stream| {
        let token = message["params"]["_meta"].get("progressToken")?;
        notify(stream, "notifications/progress", json!({"progressToken": token, "progress": 1}));
        released.lock().unwrap().recv().ok()
    });
    let provider = issuer.provider("corp", "audience = 'kordon'");
    let home = Home::new(&(provider + &server.config("s", ALLOW_ALL)));
    let serving = home.serve();
    let lasting = |seconds: i64| {
        let expiry = jiff::Timestamp::now().as_second() + seconds;
        format!("Bearer {}", issuer.sign(claims(json!({"aud": "kordon", "exp": expiry}))))
    };
    let session =
        serving.caller("/mcp", "").with("authorization", &lasting(600)).in_session(json!({}));
    let brief = session.with("authorization", &lasting(4));
    let mut call =
        brief.request("tools/call", json!({"name": "s__slow", "_meta": {"progressToken": 1}}));
    assert_eq!(call.message()["method"], "notifications/progress");
    // A stream that ends later shows that the call's would have ended by now.
    assert!(session.with("authorization", &lasting(6)).send("GET", "").text().is_some());
    release.send(text_result("done")).unwrap();
    assert_eq!(text_of(&call.result()), "done");
}

#[test]
fn own_tokens_expire_by_default_and_a_provider_needs_an_audience() {
    let home = Home::new("");
    home.token("ann");
    let token = &home.json(&["token", "list"])[0];
    let time = |key: &str| token[key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(time("expires").duration_since(time("created")).as_hours(), 90 * 24);

    let run = Home::new("providers.corp.issuer = 'https://id.example.com'").run(&["serve"]);
    assert!(run.stderr.contains("providers.corp needs `serve.url`"), "{run:?}");
}
