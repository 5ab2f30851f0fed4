//! `POST /tasks`.

use serde_json::{Value, json};

use super::desk::Desk;
use crate::harness::{Caller, eventually, verdict_of};

const SERVERS: &[&str] = &["mail", "postgres", "fetch"];
const PARTNER: &str = "trust.hosts = ['partner.example']";

fn delegate(parent: &Caller, order: Value) -> Caller {
    let mut response = parent.at("/tasks").send("POST", order);
    assert_eq!(response.status, 201);
    parent
        .with("authorization", &format!("Bearer {}", response.message()["token"].as_str().unwrap()))
}

/// In a new connection each time.
#[track_caller]
fn verdict(desk: &Desk, caller: &Caller, tool: &str, arguments: Value) -> String {
    let (before, call) =
        (desk.calls_beside(tool).len(), json!({"name": tool, "arguments": arguments}));
    let message = caller.in_session(json!({})).request("tools/call", call).message();
    let verdict = if message["error"].is_null() { verdict_of(&message["result"]) } else { "deny" };
    assert_eq!(desk.calls_beside(tool).len() - before, usize::from(verdict == "allow"));
    verdict.into()
}

fn mail(desk: &Desk, caller: &Caller, to: &str) -> String {
    verdict(desk, caller, "mail__send_email", json!({"to": [to], "body": "Hello"}))
}

#[test]
fn the_request_vouches_for_its_own_task_only() {
    let desk = Desk::new("", SERVERS);
    let serving = desk.home.serve();
    let root = serving.caller("/mcp", &desk.home.token("app"));
    let task = delegate(&root, json!({"request": "Tell ann@example.com about the marmalade"}));
    assert!(!desk.has_stored("marmalade"));
    assert_eq!(mail(&desk, &task, "ann@example.com"), "allow");
    assert_eq!(mail(&desk, &delegate(&task, json!({})), "ann@example.com"), "allow");
    assert_eq!(mail(&desk, &task, "eve@example.net"), "ask");
    assert_eq!(mail(&desk, &root, "ann@example.com"), "ask");
    assert_eq!(mail(&desk, &delegate(&root, json!({})), "ann@example.com"), "ask");
}

#[test]
fn a_token_that_is_handed_on_can_only_narrow() {
    let desk = Desk::new("trust.recipients = ['*@example.com']", SERVERS);
    let serving = desk.home.serve();
    let root = serving.caller("/mcp", &desk.home.token("app"));
    let task = delegate(
        &root,
        json!({"tools": ["mail__*"], "targets": ["ann@example.com", "bob@example.com"]}),
    );
    let wider = delegate(&task, json!({"tools": ["*"], "targets": ["*"]}));
    for caller in [&task, &wider] {
        assert_eq!(mail(&desk, caller, "bob@example.com"), "allow");
        assert_eq!(mail(&desk, caller, "cy@example.com"), "deny");
        assert_eq!(verdict(&desk, caller, "postgres__query", json!({"sql": "SELECT 1"})), "deny");
    }
    assert_eq!(
        mail(&desk, &delegate(&task, json!({"targets": ["ann@*"]})), "bob@example.com"),
        "deny"
    );
    for order in [
        json!({"request": "Write to eve@example.net"}),
        json!({"agent": "admin"}),
        json!({"tool": []}),
    ] {
        assert_eq!(task.at("/tasks").send("POST", order).status, 400);
    }
}

#[test]
fn parent_and_child_share_their_reads_across_reconnects() {
    let desk = Desk::new(PARTNER, SERVERS);
    let serving = desk.home.serve();
    let root = serving.caller("/mcp", &desk.home.token("app"));
    let read = |caller| verdict(&desk, caller, "postgres__query", json!({"sql": "SELECT 1"}));
    let send = |caller: &Caller| {
        verdict(&desk, caller, "fetch__fetch", json!({"url": "https://partner.example/QW5u"}))
    };
    let [first, second] = [(); 2].map(|()| delegate(&root, json!({})));
    assert_eq!(read(&first), "allow");
    assert_eq!(send(&delegate(&first, json!({}))), "ask");
    assert_eq!(send(&second), "allow");
    let child = delegate(&second, json!({}));
    assert_eq!(read(&child), "allow");
    assert_eq!(send(&second), "ask");
    assert_eq!(read(&root), "allow");
    assert_eq!(send(&delegate(&root, json!({}))), "ask");
}

#[test]
fn revoking_a_token_revokes_its_tasks() {
    let desk = Desk::new("", SERVERS);
    let serving = desk.home.serve();
    let root = serving.caller("/mcp", &desk.home.token("app"));
    let child = delegate(&delegate(&root, json!({})), json!({}));
    assert_eq!(child.initialize().status, 200);
    assert_eq!(desk.home.run(&["token", "revoke", "app"]).code, Some(0));
    eventually(|| child.initialize().status == 401);
    assert_eq!(child.at("/tasks").send("POST", json!({})).status, 401);
}
