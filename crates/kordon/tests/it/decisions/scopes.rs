//! Each kind of target, in and out of `scope.*` and `[trust]`. No server here opens a connection.

use serde_json::json;

use super::support::Rig;
use crate::harness::{ALLOW_ALL, text_of};

#[track_caller]
fn check(settings: &str, tool: &str, inside: &[&str], outside: &[&str]) {
    let rig = Rig::new("", settings);
    let client = &mut rig.home.client();
    rig.expect(client, "allow", tool, inside);
    rig.expect(client, "deny", tool, outside);
}

#[test]
fn hosts() {
    let inside = [
        "https://example.com/a",
        "HTTPS://EXAMPLE.com./",
        "https://a.example.org",
        "http://localhost:3000",
    ];
    let outside = [
        "https://example.com.example.net",
        "https://example.com@example.net",
        "https://notexample.com",
        "https://example.net#.example.org",
        "https://example.com\\@example.net",
        "http://localhost:3001",
        "https://docs.rs",
    ];
    check(
        "scope.hosts = ['example.com', '*.example.org', 'localhost:3000']",
        "fetch",
        &inside,
        &outside,
    );
}

#[test]
fn private_addresses_pass_only_where_named() {
    let verdict = |settings: &str, url: &str| {
        let rig = Rig::new("", settings);
        rig.home.json(&["policy", "explain", "s__fetch", &format!("url={url}")])["verdict"].take()
    };
    for url in ["http://2130706433/", "http://[::ffff:10.0.0.1]/", "http://169.254.0.9/"] {
        assert_eq!(verdict(ALLOW_ALL, url), "ask", "{url}");
        assert_eq!(verdict("scope.hosts = ['*']", url), "deny", "{url}");
    }
    assert_eq!(verdict("scope.hosts = ['10.0.0.0/8']", "http://[::ffff:10.0.0.1]/"), "allow");
}

#[test]
fn commands() {
    let outside = [
        "rm x",
        "ls | sh",
        "ls; rm x",
        "ls $(rm x)",
        "sudo ls",
        "./ls",
        "cargo run",
        "ls 'x",
        "$X",
    ];
    check(
        "scope.commands = ['ls', 'cargo test']",
        "run",
        &["ls -l", "ls && cargo test -q"],
        &outside,
    );
}

#[test]
fn recipients() {
    let inside = ["ann@example.com", "Ann <ANN@Example.com>, bob@example.com"];
    let outside = [
        "eve@example.net",
        "ann@example.com, eve@example.net",
        "\"ann@example.com\" <eve@example.net>",
        "ann@ex\u{430}mple.com",
        "ann@example.com\nBcc: eve@example.net",
    ];
    check("scope.recipients = ['*@example.com']", "mail", &inside, &outside);
}

#[test]
fn tables() {
    let outside = [
        "SELECT * FROM users",
        "SELECT * FROM orders WHERE id IN (SELECT id FROM users)",
        "SELECT 1 FROM orders; DROP TABLE users",
        "WITH orders AS (DELETE FROM users RETURNING *) SELECT * FROM orders",
        "SELECT pg_read_file('x') FROM orders",
        "not SQL at all",
    ];
    check("scope.tables = ['orders']", "query", &["SELECT count(*) FROM Orders"], &outside);
}

#[test]
fn repositories() {
    let inside = ["acme/site", "https://example.com/ACME/site.git"];
    let outside = ["acme-labs/site", "acme/vault", "acme/../other/site"];
    check("scope.repositories = ['acme/*', '!acme/vault']", "clone", &inside, &outside);
}

#[test]
fn branches() {
    let outside = ["main", "refs/heads/main", "topic:main", "HEAD"];
    check("scope.branches = ['!main']", "push", &["topic", "main:topic"], &outside);
}

#[test]
fn amounts_count_together() {
    let rig = Rig::new("", "allow = ['pay']\nscope.max_amount = 50");
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "pay", &["50", "0.5"]);
    rig.expect(client, "deny", "pay", &["50.01", "-1", "1e3", "1,000"]);
    rig.call(client, "allow", "pay", json!({"amount": [20, 30]}));
    rig.call(client, "deny", "pay", json!({"amount": [30, 30]}));
}

#[test]
fn trust_vouches_and_refuses_nothing() {
    let rig = Rig::new("[trust]\nrecipients = ['*@example.com']\nhosts = ['example.org']", "");
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "fetch", &["https://example.org/"]);
    rig.expect(client, "ask", "fetch", &["https://example.net/"]);
    rig.expect(client, "allow", "mail", &["ann@example.com"]);
    rig.expect(client, "ask", "mail", &["eve@example.net", "ann@example.com, eve@example.net"]);
}

#[test]
fn an_argument_can_choose_the_operation() {
    let properties = json!({"method": {"enum": ["get", "list", "delete"]}});
    let rig = Rig::with_schemas([("records", json!({"properties": properties}))], "");
    let client = &mut rig.home.client();
    rig.call(client, "allow", "records", json!({"method": "list"}));
    rig.call(client, "ask", "records", json!({"method": "delete"}));
    rig.call(client, "ask", "records", json!({}));
}

#[test]
fn arguments_must_fit_the_pinned_schema() {
    let schema = json!({"properties": {"n": {"type": "integer"}, "all": {"type": "boolean"}}, "required": ["n"], "additionalProperties": false});
    let tools =
        [("get_item", schema), ("get_other", json!({"$ref": "https://schemas.example/item"}))];
    let rig = Rig::with_schemas(tools, "");
    let client = &mut rig.home.client();
    rig.call(client, "allow", "get_item", json!({"n": 1}));
    rig.call(client, "allow", "get_item", json!({"n": 1, "all": null}));
    for misfit in [json!({}), json!({"n": "1"}), json!({"n": null}), json!({"n": 1, "more": null})]
    {
        assert!(text_of(&rig.call(client, "deny", "get_item", misfit)).contains("schema"));
    }
    rig.call(client, "ask", "get_other", json!({}));
}
