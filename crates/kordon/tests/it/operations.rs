//! What a platform team needs of `kordon serve`: health, draining, telemetry, approvers, retention.

use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::mpsc::channel;

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value::StringValue;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use prost::Message;
use serde_json::{Value, json};

use crate::harness::{
    CAPABILITIES, Caller, Home, Mock, Remote, eventually, id_of, respond, text_of, tool, verdict_of,
};

fn home_with(top: &str, server: &Mock) -> Home {
    Home::new(&format!("{top}\n{}", server.config("s", "allow = ['t']")))
}

fn page(address: &str, path: &str) -> (u16, String) {
    let response = Caller::new(address, path).send("GET", "");
    (response.status, response.text().unwrap())
}

#[test]
fn on_sigterm_calls_in_flight_finish_and_no_new_ones_are_taken() {
    let (release, released) = channel();
    let released = Mutex::new(released);
    let server = Mock::scripted([tool("t", &[])], move |message, _| {
        (message["method"] == "tools/call").then(|| released.lock().unwrap().recv().unwrap());
        None
    });
    let home = home_with("telemetry.listen = '0'", &server);
    let mut serving = home.serve();
    let (ann, operators) =
        (serving.caller("/mcp", &home.token("ann")), serving.operators.clone().unwrap());
    assert_eq!(page(&serving.address, "/readyz"), (200, "ready\n".into()));
    let stream = ann.in_session(json!({})).send("GET", "");

    let call = std::thread::spawn(move || ann.call("s__t", json!({"n": 1})));
    eventually(|| server.saw("tools/call").len() == 1);
    serving.terminate();
    eventually(|| TcpStream::connect(&serving.address).is_err());
    assert_eq!(page(&operators, "/readyz"), (503, "draining\n".into()));
    assert_eq!(page(&operators, "/healthz").0, 200);
    assert!(stream.text().is_some());
    release.send(()).unwrap();
    assert_eq!(text_of(&call.join().unwrap()), r#"{"n":1}"#);
    assert!(serving.process.wait().unwrap().success());
    assert_eq!(home.json(&["audit", "verify"])[0]["condition"], "closed");
}

#[test]
fn draining_gives_up_on_a_call_that_never_ends() {
    let server = Mock::scripted([tool("t", &[])], |message, _| {
        (message["method"] == "tools/call").then_some(Value::Null)
    });
    let home = home_with("serve.drain = '100ms'", &server);
    let mut serving = home.serve();
    let ann = serving.caller("/mcp", &home.token("ann"));
    std::thread::spawn(move || ann.try_call("s__t", json!({})));
    eventually(|| server.saw("tools/call").len() == 1);
    serving.terminate();
    assert!(serving.process.wait().unwrap().success());
    assert_eq!(home.json(&["audit", "list"])[0]["outcome"], "cancelled");
}

#[test]
fn metrics_have_a_port_of_their_own_and_no_label_that_a_caller_chose() {
    let home = home_with("telemetry.listen = '0'", &Mock::new([tool("t", &[]), tool("u", &[])]));
    let serving = home.serve();
    let ann = serving.caller("/mcp", &home.token("ann"));
    for name in ["s__t", "s__t", "s__u", "s__invented", "invented__t"] {
        ann.modern("tools/call", json!({"name": name})).message();
    }
    ann.modern("invented/method", json!({})).message();
    assert_eq!(page(&serving.address, "/metrics").0, 404);
    let operators = serving.operators.as_ref().unwrap();
    assert_eq!(Caller::new(operators, "/mcp").initialize().status, 404);

    let (_, metrics) = page(operators, "/metrics");
    for line in [
        r#"kordon_decisions_total{server="s",method="tools/call",verdict="allow"} 2"#,
        r#"kordon_decisions_total{server="s",method="tools/call",verdict="ask"} 1"#,
        r#"kordon_call_duration_seconds_count{server="s",outcome="ok"} 2"#,
        "kordon_calls_in_flight 0",
        "kordon_database_up 1",
    ] {
        assert!(metrics.lines().any(|other| other == line), "{line} in {metrics}");
    }
    assert!(!metrics.contains("invented") && !metrics.contains("ann"), "{metrics}");
}

#[test]
fn a_trace_goes_on_from_the_caller_through_kordon_to_the_server() {
    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    let collector = Remote::new(|_, _| Some(respond(200, &[], "{}")));
    let server = Mock::new([tool("t", &[])]);
    let home = home_with(&format!("telemetry.traces = '{}'", collector.url), &server);
    let mut serving = home.serve();
    let meta = json!({"traceparent": format!("00-{TRACE}-00f067aa0ba902b7-01")});
    let call =
        json!({"name": "s__t", "arguments": {"note": "for-the-server-alone"}, "_meta": meta});
    serving.caller("/mcp", &home.token("ann")).modern("tools/call", call).result();
    serving.terminate();
    serving.process.wait().unwrap();

    let (head, body) = collector.requests().remove(0);
    assert!(head.0[0].starts_with("POST /mcp/v1/traces "), "{head:?}");
    assert!(!String::from_utf8_lossy(&body).contains("for-the-server-alone"));
    let export = ExportTraceServiceRequest::decode(&*body).unwrap();
    let spans = &export.resource_spans[0].scope_spans[0].spans;
    let [served, sent] = [SpanKind::Server, SpanKind::Client]
        .map(|kind| spans.iter().find(|span| span.kind() == kind).unwrap());
    assert_eq!(
        [&served.trace_id, &served.parent_span_id].map(hex::encode),
        [TRACE, "00f067aa0ba902b7"]
    );
    assert_eq!((&*served.name, &sent.parent_span_id), ("tools/call s__t", &served.span_id));
    let passed_on = format!("00-{TRACE}-{}-01", hex::encode(&sent.span_id));
    assert_eq!(server.saw("tools/call")[0]["_meta"]["traceparent"], passed_on);
    for (key, value) in
        [("mcp.method.name", "tools/call"), ("gen_ai.tool.name", "t"), ("kordon.server", "s")]
    {
        let attribute = sent.attributes.iter().find(|attribute| attribute.key == key).unwrap();
        assert_eq!(attribute.value.clone().unwrap().value, Some(StringValue(value.into())));
    }
}

#[test]
fn approvers_are_told_by_a_signed_webhook_and_the_caller_cannot_answer() {
    let statuses = Mutex::new([500, 204].into_iter());
    let receiver =
        Remote::new(move |_, _| Some(respond(statuses.lock().unwrap().next()?, &[], "")));
    let (server, secret) = (Mock::new([tool("u", &[])]), b"a planted webhook key");
    let webhook = format!(
        "{{ url = '{}', secret = 'whsec_{}' }}",
        receiver.url,
        BASE64_STANDARD.encode(secret)
    );
    let home =
        home_with(&format!("approvals = {{ by = 'security', webhook = {webhook} }}"), &server);
    let serving = home.serve();
    let call = json!({"name": "s__u", "_meta": {CAPABILITIES: {"elicitation": {}}}});
    let result = serving.caller("/mcp", &home.token("ann")).modern("tools/call", call).result();
    assert_eq!(verdict_of(&result), "ask");
    assert!(text_of(&result).contains("security"), "{result}");

    eventually(|| receiver.requests().len() == 2);
    let [(first, _), (head, text)] = &*receiver.requests() else { unreachable!() };
    let body: Value = serde_json::from_slice(text).unwrap();
    assert_eq!(first.get("webhook-id"), head.get("webhook-id"));
    assert_eq!(
        [&body["type"], &body["data"]["id"], &body["data"]["identity"]],
        ["question", &id_of(&result), "ann"]
    );
    let [id, time, signature] = ["webhook-id", "webhook-timestamp", "webhook-signature"]
        .map(|name| head.get(name).unwrap());
    let expected = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, secret),
        &[format!("{id}.{time}.").as_bytes(), text].concat(),
    );
    assert_eq!(signature, format!("v1,{}", BASE64_STANDARD.encode(expected)));
}

#[test]
fn plain_http_beyond_loopback_needs_a_setting_and_bad_tls_files_are_named() {
    let server = Mock::new([]);
    for (top, address, complaint) in [
        ("", "0.0.0.0:0", "serve.plain_http"),
        ("serve.tls = { certificate = 'none.pem', key = 'none.pem' }", "0", "none.pem"),
        (
            "serve.tls = { certificate = 'kordon.toml', key = 'kordon.toml' }",
            "0",
            "not in PEM form",
        ),
    ] {
        let run = home_with(top, &server).run(&["serve", "--listen", address]);
        assert!(run.code == Some(2) && run.stderr.contains(complaint), "{run:?}");
    }
}

#[test]
fn a_database_that_cannot_be_reached_is_named_without_its_password() {
    let home = home_with(
        "database = 'postgres://kordon:planted-password@127.0.0.1:1/kordon'",
        &Mock::new([]),
    );
    let run = home.run(&["serve", "--listen", "0"]);
    assert!(run.code == Some(2) && run.stderr.contains("database"), "{run:?}");
    assert!(!run.stderr.contains("planted-password"));
}

#[test]
fn retention_deletes_old_records_and_what_is_left_still_shows_tampering() {
    let home = home_with("audit.rotate_bytes = 2000", &Mock::new([tool("t", &[])]));
    let mut client = home.client();
    let mut calls = |numbers: std::ops::Range<u32>| {
        numbers.for_each(|n| drop(client.call("s__t", json!({"n": n}))))
    };
    calls(0..20);
    // Times are compared by the millisecond.
    std::thread::sleep(std::time::Duration::from_millis(2));
    let cutoff = jiff::Timestamp::now().to_string();
    calls(20..40);
    drop(client);
    let exported = |args: &[&str]| -> Vec<i64> {
        let lines = home.run(&[&["audit", "export"], args].concat()).stdout;
        let records = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter_map(|record| record["arguments"]["n"].as_i64()).collect()
    };
    assert_eq!(exported(&[]), Vec::from_iter(0..40));
    assert_eq!(exported(&["--since", &cutoff]), Vec::from_iter(20..40));

    let journal = home.json(&["audit", "prune", "--before", &cutoff])[0]["journal"].take();
    let left = exported(&[]);
    assert!((1..=20).contains(&left[0]) && left == Vec::from_iter(left[0]..40), "{left:?}");
    let reports = home.json(&["audit", "verify"]);
    let report =
        reports.as_array().unwrap().iter().find(|report| report["journal"] == journal).unwrap();
    assert!(report["condition"] == "closed" && report["pruned"].as_i64() > Some(0), "{report}");
    assert_eq!(
        home.json(&["audit", "list", "--tool", journal.as_str().unwrap()])[0]["method"],
        "prune"
    );

    let files =
        std::fs::read_dir(home.path("kordon/audit")).unwrap().map(|entry| entry.unwrap().path());
    let first =
        files.filter(|path| path.to_str().unwrap().contains(journal.as_str().unwrap())).min();
    std::fs::remove_file(first.unwrap()).unwrap();
    assert_eq!(home.run(&["audit", "verify"]).code, Some(1));
}

#[test]
fn an_address_without_its_scheme_or_a_useless_secret_is_refused_at_the_start() {
    let server = Mock::new([]);
    let webhook =
        |url, secret| format!("approvals.webhook = {{ url = '{url}', secret = '{secret}' }}");
    for (top, complaint) in [
        ("serve.url = 'mcp.example.com:8443'".into(), "starts with https://"),
        ("telemetry.traces = 'collector.example:4318'".into(), "starts with https://"),
        (webhook("hooks.example.com:8443/a", "planted"), "starts with https://"),
        (webhook("https://hooks.example.com", "${KORDON_TEST_UNSET:-}"), "secret is empty"),
        (webhook("https://hooks.example.com", "whsec_!"), "not base64"),
    ] {
        let run = home_with(&top, &server).run(&["serve", "--listen", "0"]);
        assert!(run.code == Some(2) && run.stderr.contains(complaint), "{run:?}");
    }
}
