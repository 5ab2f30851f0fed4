//! Two `kordon serve` on one PostgreSQL, with the real programs around them.

mod outage;

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{
    CAPABILITIES, Caller, Home, Mock, Serving, Terminal, eventually, id_of, say, text_of,
    text_result, tool, verdict_of,
};

struct Pair {
    replicas: [Serving; 2],
    home: Home,
}

impl Pair {
    fn new(config: &str) -> Self {
        let home = Home::new(config);
        assert!(home.database.is_some(), "run `.ci/run replicas`");
        Self { replicas: [home.serve(), home.serve()], home }
    }

    /// One identity, at each replica.
    fn callers(&self, name: &str) -> [Caller; 2] {
        let token = self.home.token(name);
        self.replicas.each_ref().map(|replica| replica.caller("/mcp", &token))
    }
}

fn output_of(command: &mut Command) -> Option<String> {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn limits_reads_pins_and_revocations_hold_on_the_other_replica() {
    let server = Mock::new([tool("get_item", &[]), tool("fetch", &["url"])]);
    let settings = "limits.get_item = { calls = 1, per = '1h' }
        labels.fetch = { effect = 'fetch', roles.url = 'url', results = 'public' }";
    let pair =
        Pair::new(&format!("trust.hosts = ['example.com']\n{}", server.config("s", settings)));
    let [here, there] = pair.callers("ann");
    let fetch = |caller: &Caller, path: &str| {
        caller.call("s__fetch", json!({"url": format!("https://example.com/{path}")}))
    };
    assert_eq!(verdict_of(&fetch(&there, "?q=before")), "allow");
    assert_eq!(verdict_of(&here.call("s__get_item", json!({}))), "allow");
    assert_eq!(verdict_of(&fetch(&there, "?q=after")), "ask");
    assert_eq!(verdict_of(&there.call("s__get_item", json!({}))), "deny");

    server.tools.lock().unwrap()[0]["description"] = "Now does something else".into();
    let [_, bob] = pair.callers("bob");
    eventually(|| {
        bob.modern("tools/list", json!({})).result()["tools"].as_array().unwrap().len() == 1
    });

    pair.home.run(&["token", "revoke", "ann"]);
    for caller in [here, there] {
        eventually(|| caller.modern("tools/list", json!({})).status == 401);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_answer_to_a_servers_question_may_reach_either_replica() {
    let server = Mock::scripted([tool("t", &[])], |message, stream| {
        if message["method"] == "tools/call" {
            let form = json!({"message": "Which?", "requestedSchema": {"type": "object", "properties": {}}});
            let id = format!("about {}", message["id"]);
            say(
                stream,
                json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": form}),
            );
            return Some(Value::Null);
        }
        let call: Value = message["id"].as_str()?.strip_prefix("about ")?.parse().ok()?;
        say(stream, crate::harness::reply(&call, text_result(&message["result"]["action"])));
        None
    });
    let mut pair = Pair::new(&server.config("s", "allow = ['t']"));
    let ([here, there], [_, bob]) = (pair.callers("ann"), pair.callers("bob"));
    let answered = || {
        let mut call =
            json!({"name": "s__t", "arguments": {}, "_meta": {CAPABILITIES: {"elicitation": {}}}});
        let interim = here.modern("tools/call", call.clone()).result();
        let key = interim["inputRequests"].as_object().unwrap().keys().next().unwrap();
        call["inputResponses"] = json!({key: {"action": "decline"}});
        call["requestState"] = interim["requestState"].clone();
        call
    };
    let call = answered();
    assert!(bob.modern("tools/call", call.clone()).message()["error"].is_object());
    assert_eq!(text_of(&there.modern("tools/call", call).result()), r#""decline""#);

    // The call went down with its replica, and is not made again.
    let call = answered();
    pair.replicas[0].process.kill().unwrap();
    assert!(there.modern("tools/call", call).message()["error"].is_object());
    assert_eq!(server.saw("tools/call").len(), 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_question_from_one_replica_is_answered_once_for_both() {
    let server = Mock::new([tool("u", &[])]);
    let pair = Pair::new(&server.config("s", ""));
    let callers = pair.callers("ann");
    assert!(Terminal::approve(&pair.home, &[&id_of(&callers[0].call("s__u", json!({})))]));
    std::thread::scope(|scope| {
        for caller in callers.iter().cycle().take(16) {
            scope.spawn(|| caller.call("s__u", json!({})));
        }
    });
    assert_eq!(server.saw("tools/call").len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_replica_with_another_key_does_not_start() {
    let config = Mock::new([]).config("s", "");
    let other = Home::new(&Pair::new(&config).home.read("kordon/kordon.toml"));
    let run = other.run(&["serve", "--listen", "0"]);
    assert!(run.code == Some(2) && run.stderr.contains("another key"), "{run:?}");
}

#[test]
#[ignore = "needs promtool"]
fn promtool_finds_no_fault_with_the_metrics() {
    let server = Mock::new([tool("t", &[])]).config("s", "allow = ['t']");
    let pair = Pair::new(&format!("telemetry.listen = '0'\n{server}"));
    let [ann, _] = pair.callers("ann");
    (0..60).for_each(|_| drop(ann.call("s__t", json!({}))));
    let metrics = Caller::new(pair.replicas[0].operators.as_ref().unwrap(), "/metrics");
    let metrics = metrics.send("GET", "").text().unwrap();
    assert!(
        metrics.contains(r#"kordon_alerts_total{signal="loop",response="alert"} 1"#),
        "{metrics}"
    );
    pair.home.write("metrics", &metrics);
    let file = std::fs::File::open(pair.home.path("metrics")).unwrap();
    assert!(output_of(Command::new("promtool").args(["check", "metrics"]).stdin(file)).is_some());
}

#[test]
#[ignore = "needs openssl and curl"]
fn tls_is_spoken_and_plain_http_is_not() {
    let tls = "serve.tls = { certificate = 'site.pem', key = 'site.key' }";
    let home = Home::new(&format!("{tls}\n{}", Mock::new([]).config("s", "")));
    let run = |line: &str| {
        output_of(Command::new("sh").args(["-c", line]).current_dir(home.path("kordon")))
    };
    let name = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    run(&format!("openssl req -x509 -newkey ed25519 -noenc -out site.pem -keyout site.key {name}"))
        .unwrap();
    let serving = home.serve();
    let get = |scheme: &str| {
        run(&format!(
            "curl -fs --noproxy '*' --cacert site.pem {scheme}://{}/readyz",
            serving.address
        ))
    };
    assert_eq!([get("https").as_deref(), get("http").as_deref()], [Some("ready\n"), None]);
}
