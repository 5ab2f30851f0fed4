//! The user's own Cedar files.

use serde_json::{Value, json};

use super::support::Rig;
use crate::harness::{Caller, text_of};

fn tools_of(caller: &Caller) -> Vec<Value> {
    let list = caller.request("tools/list", json!({})).message();
    list["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
}

#[test]
fn rules_see_identity_groups_and_agent() {
    let rig = Rig::with_rules(
        "[groups]\nops = ['cat']",
        r#"permit (principal in Group::"ops", action, resource == Tool::"s__run");
           forbid (principal, action, resource == Tool::"s__run") when { context.agent == "intern" };
           forbid (principal == User::"bob", action, resource == Tool::"s__read");"#,
    );
    let serving = rig.home.serve();
    for (flags, run, read) in [
        (&["ann", "--group", "ops"][..], "allow", "allow"),
        (&["bob"], "ask", "deny"),
        (&["cat"], "allow", "allow"),
        (&["helper", "--identity", "cat", "--agent", "intern"], "deny", "allow"),
    ] {
        let caller = &mut rig.caller(&serving, flags);
        for (tool, verdict) in [("run", run), ("read", read)] {
            rig.expect(caller, verdict, tool, &["ls"]);
            assert_eq!(tools_of(caller).contains(&format!("s__{tool}").into()), verdict != "deny");
        }
    }
}

#[test]
fn rules_see_targets_and_deny_wins() {
    let rig = Rig::with_rules(
        "",
        r#"permit (principal, action == Action::"call", resource) when { resource.name == "pay" };
           @ask("a large sum")
           forbid (principal, action == Action::"call", resource) when { context.cents > 1000 };
           @reason("too much")
           forbid (principal, action == Action::"call", resource) when { context.cents > 5000 };
           @ask
           forbid (principal, action == Action::"call", resource) when { context.branches.contains("main") };"#,
    );
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "pay", &["10"]);
    assert!(
        text_of(&rig.call(client, "ask", "pay", json!({"amount": 10.001}))).contains("a large sum")
    );
    assert!(text_of(&rig.call(client, "deny", "pay", json!({"amount": 51}))).contains("too much"));
    rig.expect(client, "allow", "push", &["topic"]);
    assert!(
        text_of(&rig.call(client, "ask", "push", json!({"branch": "main"})))
            .contains("team.cedar#4")
    );
}

#[test]
fn a_rule_that_fails_refuses_the_call() {
    let overflow = r#"forbid (principal, action == Action::"call", resource)
                      when { context.cents * 9223372036854775807 < 0 };"#;
    let rig = Rig::with_rules("", overflow);
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "read", &["a.txt"]);
    assert!(
        text_of(&rig.call(client, "deny", "pay", json!({"amount": 1})))
            .contains("the policy failed")
    );
}

#[test]
fn what_nothing_permits_is_neither_listed_nor_asked_about() {
    let rig = Rig::with_rules(
        "profile = 'custom'",
        r#"permit (principal == User::"ann", action, resource == Tool::"s__read");
           @ask forbid (principal, action == Action::"call", resource) unless { context.concerns.isEmpty() };"#,
    );
    let serving = rig.home.serve();
    let [ann, bob] = &mut ["ann", "bob"].map(|name| rig.caller(&serving, &[name]));
    assert_eq!((tools_of(ann), tools_of(bob)), (vec![json!("s__read")], vec![]));
    rig.expect(ann, "allow", "read", &["a.txt"]);
    rig.expect(ann, "ask", "read", &[".env"]);
    rig.expect(bob, "deny", "read", &["a.txt", ".env"]);
}

#[test]
fn only_leaves_out_every_other_tool() {
    let rig = Rig::new("", "only = ['read', 'pu*']");
    let client = &mut rig.home.client();
    assert_eq!(client.tool_names(), ["s__read", "s__push"]);
    rig.expect(client, "allow", "push", &["topic"]);
    rig.expect(client, "deny", "clone", &["acme/site"]);
}

#[test]
fn strict_asks_before_writes() {
    let rig = Rig::new("profile = 'strict'", "");
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "read", &["a.txt"]);
    rig.expect(client, "ask", "write_file", &["a.txt"]);
}
