use std::collections::BTreeMap;

use kordon_labels::{Effect, Labeller, Normal, ToolLabel};
use serde_json::{Value, json};

use crate::support::{disk, tool};

fn inferred(name: &str, arguments: &str) -> ToolLabel {
    Labeller::default().label(&tool(name, "", arguments))
}

fn configured(spec: &str) -> ToolLabel {
    Labeller::new(None, BTreeMap::from([("it".into(), toml::from_str(spec).unwrap())]))
        .label(&json!({"name": "it"}))
}

fn targets(label: &ToolLabel, arguments: &Value) -> Vec<String> {
    let action = label.describe(arguments, &disk());
    let shown = |value: &Normal| {
        if matches!(value, Normal::Unparsed(_)) { "?".into() } else { value.to_string() }
    };
    action
        .targets
        .iter()
        .map(|target| format!("{} {} {}", target.argument, target.role, shown(&target.value)))
        .collect()
}

#[test]
fn the_effect_is_judged_per_call() {
    for (name, declared, arguments, expected) in [
        ("manage_label", "action=list,create,delete", json!({"action": "list"}), Effect::Read),
        ("manage_label", "action=list,create,delete", json!({"action": "create"}), Effect::Write),
        (
            "manage_label",
            "action=list,create,delete",
            json!({"action": "other"}),
            Effect::Destructive,
        ),
        (
            "manage_label",
            "action=list,create,delete",
            json!({"action": ["list"]}),
            Effect::Destructive,
        ),
        ("manage_label", "action=list,create,delete", json!({}), Effect::Destructive),
        ("delete_job", "mode=list,all", json!({"mode": "list"}), Effect::Destructive),
        (
            "http_request",
            "url method",
            json!({"method": "GET", "url": "example.com"}),
            Effect::Fetch,
        ),
        (
            "http_request",
            "url method",
            json!({"method": "post", "url": "example.com"}),
            Effect::Send,
        ),
        ("execute_sql", "sql", json!({"sql": "SELECT 1"}), Effect::Read),
        ("execute_sql", "sql", json!({}), Effect::Execute),
        ("read_query", "sql", json!({"sql": "DROP TABLE t"}), Effect::Destructive),
        ("read_query", "sql", json!({"sql": "("}), Effect::Execute),
        ("get_report", "output_path", json!({}), Effect::Read),
        ("get_report", "output_path", json!({"output_path": "a"}), Effect::Write),
        ("read_file", "path", json!({"path": "https://example.com"}), Effect::Fetch),
        ("update_ref", "branch", json!({"branch": "+main"}), Effect::Destructive),
    ] {
        assert_eq!(
            inferred(name, declared).describe(&arguments, &disk()).effect,
            expected,
            "{name} {arguments}"
        );
    }
}

#[test]
fn roles_reach_any_depth_and_every_item() {
    let label =
        configured("roles = { 'files[].path' = 'output_path', 'message.to[]' = 'recipient' }");
    let arguments = json!({"files": [{"path": "a"}, {"path": [["b"]]}], "message": {"to": "a@example.com, b@example.org"}});
    assert_eq!(
        targets(&label, &arguments),
        [
            "files[0].path output_path /work/a",
            "files[1].path[0][0] output_path /work/b",
            "message.to recipient a@example.com",
            "message.to recipient b@example.org",
        ]
    );
}

#[test]
fn a_value_without_a_normal_form_is_never_dropped() {
    let label = configured("roles.to = 'recipient'");
    for value in [json!("a\nb"), json!(true), json!({"name": "eve"})] {
        assert_eq!(targets(&label, &json!({"to": value})), ["to recipient ?"]);
    }
    let deep = (0..100).fold(json!("/etc"), |inner, _| json!([inner]));
    assert!(targets(&label, &json!({"other": deep}))[0].ends_with('?'));
}

#[test]
fn shape_gives_a_role_to_undeclared_arguments_but_not_to_content() {
    let arguments = json!({"body": "/etc/a", "a": "~/b", "b": {"c": "https://example.com"}, "d": "e@example.com", "f": "pkg@1.2"});
    assert_eq!(
        targets(&inferred("create_note", "body"), &arguments),
        ["a path /home/ann/b", "b.c url https://example.com/", "d recipient e@example.com"]
    );
}

#[test]
fn related_arguments_are_read_together() {
    for (name, declared, arguments, expected) in [
        (
            "get_issue",
            "owner repo",
            json!({"owner": "Acme", "repo": "Site"}),
            &["repo repository acme/site"][..],
        ),
        ("get_issue", "owner repo", json!({"owner": "Acme"}), &["owner owner acme"]),
        (
            "get_diff",
            "cwd file",
            json!({"file": "a", "cwd": "/r"}),
            &["file path /r/a", "file path /work/a", "cwd working_folder /r"],
        ),
        (
            "upload",
            "file_paths",
            json!({"file_paths": "a, /b"}),
            &["file_paths path /work/a", "file_paths path /b"],
        ),
        (
            "run",
            "command",
            json!({"command": "ls > a"}),
            &["command command ls", "command output_path /work/a"],
        ),
        (
            "run",
            "command[]",
            json!({"command": ["ls", "a; id"]}),
            &["command command ls", "command command ls, id"],
        ),
        (
            "run",
            "command args[]",
            json!({"command": "sudo", "args": ["id"]}),
            &["command command sudo, id"],
        ),
        ("pay", "amount", json!({"amount": 0.1}), &["amount amount 0.1"]),
        ("fetch", "url", json!({"url": "file:///etc/a"}), &["url path /etc/a"]),
    ] {
        assert_eq!(targets(&inferred(name, declared), &arguments), expected);
    }
}

#[test]
fn gives_the_free_text_and_its_links() {
    let arguments =
        json!({"to": "a@example.com", "body": "see https://example.org/x.", "extra": "more"});
    let action = inferred("send_mail", "to body").describe(&arguments, &disk());
    assert_eq!(action.contents(), ["see https://example.org/x.", "more"]);
    assert_eq!(
        action.links().map(|(written, _)| written).collect::<Vec<_>>(),
        ["https://example.org/x"]
    );
}

#[test]
fn only_listed_result_fields_vouch() {
    let result = json!({"items": [{"id": 7, "sender": "eve@example.org"}, {"id": {"a": "/x"}}], "link": "https://example.org"});
    let vouched = configured("vouches = { 'items[].id' = 'object_id' }").vouched(&result, &disk());
    assert_eq!(
        vouched.into_iter().map(|target| target.value).collect::<Vec<_>>(),
        [Normal::ObjectId("7".into())]
    );
}
