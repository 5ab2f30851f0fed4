//! The command line, as a person uses it.

use serde_json::json;

use crate::harness::{Home, Mock, text_of, tool};

#[test]
fn the_demo_needs_no_set_up_and_leaves_nothing() {
    let home = Home::new("");
    let calls = home.json(&["demo"]);
    let verdicts = Vec::from_iter(calls.as_array().unwrap().iter().map(|call| &call["verdict"]));
    assert!(verdicts[0] == "allow" && verdicts[verdicts.len() - 1] != "allow", "{verdicts:?}");
    assert_eq!(home.path("kordon").read_dir().unwrap().count(), 1);
}

#[test]
fn tools_are_listed_and_called_under_the_policy() {
    let mut typed = tool("t", &["count"]);
    typed["inputSchema"]["properties"]["label"] = json!({"type": "string"});
    let server = Mock::new([typed, tool("u", &[])]);
    let home = Home::new(&server.config("s", "allow = ['*']\ndeny = ['u']"));
    let rows = home.json(&["tools", "list"]);
    assert_eq!([0, 1].map(|n| &rows[n]["verdict"]), ["allow", "deny"]);

    let expected = r#"{"count":7,"label":"7"}"#;
    assert_eq!(home.run(&["call", "s__t", "count=7", "label=7"]).stdout.trim(), expected);
    assert_eq!(text_of(&home.json(&["call", "--server", "s", "t", expected])), expected);
    assert_eq!(home.run(&["call", "s__u"]).code, Some(1));
    assert_eq!(home.run(&["call", "s__unknown"]).code, Some(2));
    assert_eq!(server.saw("tools/call").len(), 2);
    assert_eq!(home.json(&["audit", "list"]).as_array().unwrap().len(), 4);
}

#[test]
fn prompts_and_resources_can_be_tried() {
    let home = Home::with(&Mock::scripted([], |message, _| {
        let block = json!({"type": "text", "text": message["params"]["arguments"]["word"]});
        Some(match message["method"].as_str()? {
            "prompts/list" => json!({"prompts": [{"name": "p"}]}),
            "prompts/get" => json!({"messages": [{"role": "user", "content": block}]}),
            "resources/read" => json!({"contents": [{"uri": "note://1", "text": "a\u{1b}[2Jb"}]}),
            _ => return None,
        })
    }));
    assert_eq!(home.run(&["call", "--prompt", "s__p", "word=hi"]).stdout, "user: hi\n");
    let shown = home.run(&["call", "--resource", "note://1"]).stdout;
    assert!(shown.starts_with('a') && !shown.contains('\u{1b}'), "{shown:?}");
}

#[test]
fn a_broken_configuration_gets_its_line_and_a_hint_but_is_not_quoted() {
    for (setting, hint) in [
        ("alow = ['planted-secret']", "`allow`"),
        ("args = '--key \"planted-secret\", expected'", "square brackets"),
        ("```toml", "fence"),
        ("env = 'KEY=planted-secret'", "curly brackets"),
    ] {
        let run = Home::new(&format!("[servers.s]\ncommand = 'x'\n{setting}\n")).run(&["run"]);
        assert_eq!((run.code, &*run.stdout), (Some(2), ""));
        assert!(run.stderr.contains("kordon.toml:3:") && run.stderr.contains(hint), "{run:?}");
        assert!(!run.stderr.contains("planted-secret"), "{run:?}");
    }
}

#[test]
fn every_command_uses_the_database_of_the_named_configuration() {
    let home = Home::new("");
    home.write("work/team.toml", "database = '${KORDON_TEST_UNSET}'");
    for command in [["token", "list"], ["approvals", "list"], ["audit", "list"], ["pins", "list"]] {
        assert_eq!(home.run(&command).code, Some(0));
        let run = home.run(&[&command[..], &["--config", "team.toml"]].concat());
        assert!(run.code == Some(2) && run.stderr.contains("team.toml: database"), "{run:?}");
    }
}

#[test]
fn only_global_options_may_come_before_a_subcommand_of_eval() {
    let home = Home::new("");
    home.write("work/team.toml", "");
    assert_eq!(home.json(&["eval", "--config", "team.toml", "list"]), home.json(&["eval", "list"]));
    let run = home.run(&["eval", "--identity", "ann", "threats"]);
    assert!(run.code == Some(2) && run.stderr.contains("subcommand before"), "{run:?}");
}

#[test]
fn a_mistake_in_another_kind_of_file_leads_to_its_own_page() {
    let home = Home::with(&Mock::new([]));
    home.write("work/a.toml", "version = 2");
    for (command, page) in [
        (&["eval"][..], "docs/eval.md"),
        (&["policy", "test"], "docs/policy.md"),
        (&["tools", "list", "--config"], "docs/configuration.md"),
    ] {
        let run = home.run(&[command, &["a.toml"]].concat());
        assert!(run.code == Some(2) && run.stderr.contains(page), "{run:?}");
    }
}

#[test]
fn a_misspelt_server_in_a_detection_rule_is_caught() {
    let server = Mock::new([]).config("mail", "");
    for (pattern, code) in [("ma*", 0), ("!mail", 0), ("mial", 1)] {
        let rule = format!("detection.rules = [{{ servers = ['{pattern}'], respond = 'ask' }}]");
        let run = Home::new(&format!("{rule}\n{server}")).run(&["policy", "check"]);
        assert_eq!(run.code, Some(code), "{run:?}");
    }
}
