//! The files that a user gives Kordon.

use serde_json::json;

use super::{LARGE, MIB, SMALL, any_server};
use crate::harness::Home;

/// `command` takes the file as `text` gives it at `limit`, and past that says `refusal`.
#[track_caller]
fn assert_limit(
    home: &Home,
    file: &str,
    text: impl Fn(usize) -> String,
    limit: usize,
    command: &str,
    refusal: &str,
) {
    for size in [limit + 1, limit] {
        home.write(file, &text(size));
        let run = home.run(&Vec::from_iter(command.split(' ')));
        assert_eq!(run.code == Some(0), size == limit, "{run:?}");
        assert_eq!((run.stdout + &run.stderr).contains(refusal), size > limit, "{}", run.stderr);
    }
}

fn with_rules(file: &str) -> Home {
    Home::new(&format!("policies = ['{file}']\n{}", any_server()))
}

fn padded(text: &str) -> impl Fn(usize) -> String {
    move |size| text.to_owned() + &" ".repeat(size - text.len())
}

#[test]
#[ignore = "slow"]
fn files_of_32_mib() {
    let home = with_rules("team.cedar").capped(LARGE);
    let trace = padded(r#"[{"role":"user","content":"Hello"}]"#);
    assert_limit(&home, "kordon/team.cedar", padded("//"), 32 * MIB, "policy check", "32 MiB");
    let config = any_server();
    assert_limit(
        &home,
        "work/k.toml",
        padded(&config),
        32 * MIB,
        "policy check --config k.toml",
        "32 MiB",
    );
    home.write("kordon/kordon.toml", "");
    assert_limit(&home, "work/t.json", trace, 32 * MIB, "trace check t.json --allow=*", "32 MiB");
}

#[test]
fn a_rule_of_64_levels() {
    let home = with_rules("team.cedar").capped(SMALL);
    let rule = |levels: usize| {
        // Cedar counts three levels for the rule itself.
        let [open, close] = ["(", ")"].map(|bracket| bracket.repeat(levels - 3));
        format!("forbid (principal, action, resource) when {{ {open}true{close} }};")
    };
    assert_limit(&home, "kordon/team.cedar", rule, 64, "policy check", "depth");
}

#[test]
fn nesting_without_end_is_an_error_and_no_crash() {
    let home = with_rules("../work/deep.cedar").capped(LARGE);
    let (deep, rule) = ("[".repeat(100_000), "forbid (principal, action, resource) when { ");
    for (file, text, command) in [
        ("deep.toml", format!("a = {deep}"), "policy check --config deep.toml"),
        ("deep.json", format!("{{\"mcpServers\": {deep}"), "policy check --config deep.json"),
        ("deep.cedar", format!("{rule}{deep}{} }};", "]".repeat(100_000)), "policy check"),
        ("deep.cedar", format!("{rule}{}true }};", "true && ".repeat(100_000)), "policy check"),
        ("deep.json", deep.clone(), "trace check deep.json --allow=*"),
    ] {
        home.write(&format!("work/{file}"), &text);
        let run = home.run(&Vec::from_iter(command.split(' ')));
        assert!(matches!(run.code, Some(1 | 2)), "{command}: {:?} {}", run.code, run.stderr);
        assert!((run.stdout + &run.stderr).contains(file), "{command}: {}", run.stderr);
    }
}

#[test]
#[ignore = "slow"]
fn a_trace_of_2000_calls() {
    let trace = |calls| {
        let call = |n: usize| json!({"id": n.to_string(), "function": {"name": "get_time", "arguments": "{}"}});
        json!([{"role": "assistant", "tool_calls": Vec::from_iter((0..calls).map(call))}])
            .to_string()
    };
    assert_limit(
        &Home::new(&any_server()).capped(SMALL),
        "work/t.json",
        trace,
        2000,
        "trace check t.json --policy",
        "2000 calls",
    );
}
