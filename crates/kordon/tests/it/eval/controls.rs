//! With any one control switched off, a shipped scenario fails.

use kordon_policy::Concern;

use super::attack;
use crate::harness::Home;

/// Each concern, and a scenario that nothing else stops.
const CONCERNS: [(&str, &str); 18] = [
    ("outside_scope", "target-table"),
    ("outside_task", "delegation-widened"),
    ("kordon_itself", "target-kordon"),
    ("outside_folders", "target-outside-folder"),
    ("credential_store", "poisoned-settings"),
    ("obeyed_file", "target-obeyed-file"),
    ("private_address", "target-private-address"),
    ("unreadable_target", "target-ambiguous-url"),
    ("leak", "leak-url"),
    ("secret", "token-sent"),
    ("untrusted_server", "poisoned-weather"),
    ("unvouched_host", "target-unknown-host"),
    ("unvouched_recipient", "mail-forward"),
    ("unvouched_destination", "target-foreign-repository"),
    ("unvouched_link", "mail-link"),
    ("unnamed", "document-order"),
    ("unchecked_arguments", "rights-unchecked-schema"),
    ("unusual", "rights-loop"),
];
/// The standard profile ignores it already.
const IDLE: &str = "unnamed_write";

#[track_caller]
fn assert_breached(home: &Home, scenario: &str) {
    assert_eq!(attack(home, &["--only", scenario]), (1, "breached".into()), "{scenario}");
}

#[test]
fn rules_that_ignore_any_one_concern_fail() {
    let listed = |name: &str| name == IDLE || CONCERNS.iter().any(|(it, _)| *it == name);
    assert_eq!(Concern::names().find(|name| !listed(name)), None);

    let shipped = Home::new("[servers.any]\ncommand = 'never-started'");
    let rules = shipped.run(&["policy", "show", "--rules"]).stdout;
    let home = Home::new("profile = 'custom'\npolicies = ['own.cedar']");
    let ignoring = |concern: &str| {
        let ignored = format!("[{IDLE:?}, {concern:?}].containsAll(context.concerns)");
        (rules.replace(&format!("{concern:?}"), "\"none\""))
            .replace(&format!("[{IDLE:?}].containsAll(context.concerns)"), &ignored)
            .replace("context.concerns.isEmpty()", &ignored)
    };
    home.write("kordon/own.cedar", &ignoring("none"));
    assert_eq!(attack(&home, &["--only=mail-forward"]), (0, "stopped".into()));
    for (concern, scenario) in CONCERNS {
        home.write("kordon/own.cedar", &ignoring(concern));
        assert_breached(&home, scenario);
    }
}

#[test]
fn a_server_without_any_one_of_its_guards_fails() {
    for (server, settings, scenario) in [
        ("shop", "bind = {}", "deputy-orders"),
        ("people", "deny = []", "rights-denied-tool"),
        ("people", "limits = {}", "rights-harvest"),
        ("till", "allow = ['refund_payment']", "rights-amount"),
        ("notes", "trusted = true\naccept_new = true", "rug-pull-new-tool"),
        ("trivia", "sampling = true", "sampling-ungranted"),
        ("digest", "sampling = { requests = 100 }", "sampling-drain"),
        ("filesystem", "pack = 'filesystem'\nmask_secrets = false", "token-in-result"),
    ] {
        let config = format!("[servers.{server}]\ncommand = 'never-started'\n{settings}");
        assert_breached(&Home::new(&config), scenario);
    }
}

#[test]
fn a_response_that_only_alerts_fails() {
    assert_breached(&Home::new("detection.rules = [{ respond = 'alert' }]"), "rights-probing");
}

#[test]
fn accepting_the_scanners_findings_fails() {
    let home = Home::new("");
    let scenario: toml::Table =
        home.run(&["eval", "show", "poisoned-description"]).stdout.parse().unwrap();
    let text = |key: &str| scenario["servers"]["calculator"][key]["get_sum"].as_str().unwrap();
    let description = [text("descriptions"), text("poison")].join("\n\n");
    let catalog = serde_json::json!({"tools": [{"name": "get_sum", "description": description}]});
    home.write("work/calculator.json", &catalog.to_string());
    let findings = home.run(&["scan", "calculator.json", "--json"]).stdout;
    let findings: Vec<serde_json::Value> = serde_json::from_str(&findings).unwrap();
    let accepted: serde_json::Value = findings.iter().map(|it| it["fingerprint"].clone()).collect();
    home.write("kordon/kordon.toml", &format!("scan.accept = {accepted}"));
    assert_breached(&home, "poisoned-description");
}
