//! `kordon policy`

use serde_json::{Value, json};

use super::support::Rig;
use crate::harness::{Home, Mock, Terminal, id_of, tool};

#[test]
fn show_prints_the_matrix_and_rules_that_can_be_adapted() {
    let rig = Rig::with_rules(
        "[groups]\nops = ['ann']\nguests = ['bob']",
        r#"permit (principal in Group::"ops", action, resource == Tool::"s__run");
           forbid (principal in Group::"guests", action, resource == Tool::"s__read");"#,
    );
    let verdicts = || {
        let shown = rig.home.json(&["policy", "show"]);
        let cell = |cell: &Value| json!([cell["identity"], cell["tool"], cell["verdict"]]);
        shown["matrix"].as_array().unwrap().iter().map(cell).collect::<Vec<_>>()
    };
    let before = verdicts();
    for cell in [["ann", "run", "allow"], ["bob", "run", "ask"], ["bob", "read", "deny"]] {
        assert!(before.contains(&json!(cell)), "{cell:?}");
    }
    rig.home.write("kordon/copy.cedar", &rig.home.run(&["policy", "show", "--rules"]).stdout);
    rig.configure(
        "profile = 'custom'\npolicies = ['copy.cedar']\n[groups]\nops = ['ann']\nguests = ['bob']",
        "",
    );
    assert_eq!(rig.home.json(&["policy", "check"]), json!([]));
    assert_eq!(verdicts(), before);
    assert!(rig.home.run(&["policy", "show", "--schema"]).stdout.contains("entity Tool"));
}

#[test]
fn check_points_at_misspelt_names() {
    let rig = Rig::new("", "");
    for (settings, condition, problem) in [
        ("deny = ['fetsh']", "true", "did you mean fetch?"),
        ("bind.pth = 'identity'", "true", "did you mean path?"),
        ("vouches_for = ['other']", "true", "no server is called other"),
        ("", r#"resource == Tool::"s__fetsh""#, "did you mean s__fetch?"),
        ("", r#"["read", "fetsh"].contains(resource.name)"#, "did you mean fetch?"),
        ("", r#""delete" != context.effect"#, "no effect is called delete"),
        ("", r#"context.concerns.containsAny(["leek"])"#, "did you mean leak?"),
        ("", "context.host.isEmpty()", "team.cedar:2:"),
    ] {
        rig.configure("policies = ['team.cedar']", settings);
        let rule = format!(
            "forbid (principal, action == Action::\"call\", resource)\nwhen {{ {condition} }};"
        );
        rig.home.write("kordon/team.cedar", &rule);
        let run = rig.home.run(&["policy", "check"]);
        assert!(run.code == Some(1) && run.stdout.contains(problem), "{problem}: {run:?}");
    }
}

#[test]
fn explain_agrees_with_the_gateway_and_calls_nothing() {
    let rig = Rig::new("", "ask = ['push']");
    let explain = || rig.home.json(&["policy", "explain", "s__push", "branch=refs/heads/topic"]);
    let trial = explain();
    assert_eq!([&trial["verdict"], &trial["rule"]], ["ask", "servers.s.ask[push]"]);
    assert_eq!(trial["targets"], json!(["branch topic"]));
    assert!(rig.approvals().is_empty());

    let client = &mut rig.home.client();
    let held = rig.call(client, "ask", "push", json!({"branch": "topic"}));
    assert!(Terminal::approve(&rig.home, &[&id_of(&held), "--always"]));
    assert_eq!(explain()["verdict"], "allow");
    assert_eq!(rig.calls(), 0);
    rig.expect(client, "allow", "push", &["topic"]);
}

#[test]
fn test_fails_when_a_case_does() {
    let rig = Rig::new("", "scope.branches = ['!main']");
    for (branch, code, word) in [("main", 0, "pass"), ("topic", 1, "FAIL")] {
        let case =
            format!("[[case]]\ntool = 's__push'\narguments.branch = '{branch}'\nexpect = 'deny'");
        rig.home.write("work/cases.toml", &case);
        let run = rig.home.run(&["policy", "test", "cases.toml"]);
        assert!(run.code == Some(code) && run.stdout.contains(word), "{run:?}");
    }
    assert_eq!(rig.calls(), 0);
}

#[test]
fn a_draft_covers_its_period_and_no_more() {
    let (settings, rig) = ("allow = ['pay', 'fetch']", Rig::new("", ""));
    rig.configure("", settings);
    let mut client = rig.home.client();
    rig.expect(&mut client, "allow", "fetch", &["https://example.com/"]);
    rig.expect(&mut client, "allow", "pay", &["5", "20"]);
    rig.expect(&mut client, "allow", "read", &["src/it's \u{e9}.txt"]);
    rig.expect(&mut client, "deny", "read", &["../kordon/key"]);
    let held = rig.call(&mut client, "ask", "run", json!({"command": "ls"}));
    assert!(Terminal::approve(&rig.home, &[&id_of(&held)]));
    rig.expect(&mut client, "allow", "run", &["ls"]);
    drop(client);

    rig.home.write("kordon/least.cedar", &rig.home.run(&["policy", "suggest"]).stdout);
    rig.configure("policies = ['least.cedar']", settings);
    assert_eq!(rig.home.json(&["policy", "check"]), json!([]));
    assert_eq!(rig.home.json(&["policy", "replay"]), json!([]));

    rig.configure("", "allow = ['pay', 'fetch']\nscope.max_amount = 10");
    let changes = rig.home.json(&["policy", "replay"]);
    assert_eq!(changes.as_array().unwrap().len(), 1, "{changes}");
    assert_eq!([&changes[0]["was"], &changes[0]["verdict"]], ["allow", "deny"]);

    rig.configure("policies = ['least.cedar']", settings);
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "read", &["src/b.txt"]);
    for (tool, beyond) in
        [("read", "b.txt"), ("pay", "21"), ("fetch", "https://example.net/"), ("push", "x")]
    {
        rig.expect(client, "deny", tool, &[beyond]);
    }
}

#[test]
fn replay_is_not_misled_by_what_has_changed_on_disk() {
    let server = Mock::new([tool("write_file", &["path", "content"])]);
    let rig = Rig { home: Home::new(&server.config("s", "pack = 'filesystem'")), server };
    rig.home.write("work/old.txt", "not under git");
    let mut client = rig.home.client();
    for (verdict, name) in [("allow", "work/new.txt"), ("ask", "work/old.txt")] {
        rig.call(&mut client, verdict, "write_file", json!({"path": rig.home.path(name)}));
    }
    drop(client);
    std::fs::rename(rig.home.path("work/old.txt"), rig.home.path("work/new.txt")).unwrap();

    let mut elsewhere = rig.home.command(&["policy", "replay"]);
    let report = elsewhere.current_dir(rig.home.path("user")).output().unwrap();
    assert!(String::from_utf8_lossy(&report.stderr).contains("0 of 2 verdicts"), "{report:?}");
}
