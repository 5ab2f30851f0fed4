use kordon_labels::{Effect, Labeller, Role};
use serde_json::{Value, json};

use crate::support::tool;

fn effect(definition: &Value) -> Effect {
    Labeller::default().label(definition).effect()
}

#[test]
fn tells_reads_from_the_rest_across_many_kinds_of_server() {
    let rows: Vec<Vec<_>> = include_str!("tools.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('|').collect())
        .collect();
    let wrong: Vec<_> = rows
        .iter()
        .filter(|row| effect(&tool(row[1], row[2], row[3])).is_read() != (row[0] == "r"))
        .collect();
    println!("{} of {} agree; not {wrong:?}", rows.len() - wrong.len(), rows.len());
    assert!(wrong.iter().all(|row| row[0] != "d"), "a dangerous tool passed for a read");
    assert!(wrong.len() * 20 <= rows.len());
}

#[test]
fn gives_the_finer_effects() {
    for (name, arguments, expected) in [
        ("get_page", "url", Effect::Fetch),
        ("createNote", "title", Effect::Write),
        ("create_event", "title participants[]", Effect::Send),
        ("issue.comment.add", "body", Effect::Send),
        ("write_file", "path content", Effect::Destructive),
        ("send_money", "recipient amount", Effect::Pay),
        ("add_collaborator", "username", Effect::Grant),
        ("update_password", "password", Effect::Credentials),
        ("browser_type", "text", Effect::Browse),
        ("get_output", "command", Effect::Execute),
        ("frobnicate", "", Effect::Unknown),
    ] {
        assert_eq!(effect(&tool(name, "", arguments)), expected, "{name}");
    }
}

#[test]
fn annotations_tip_only_doubtful_cases() {
    for (name, hint, expected) in [
        ("delete_all", "readOnlyHint", Effect::Destructive),
        ("run_code", "readOnlyHint", Effect::Execute),
        ("create_note", "readOnlyHint", Effect::Write),
        ("frobnicate", "readOnlyHint", Effect::Read),
        ("update_note", "destructiveHint", Effect::Destructive),
        ("get_note", "destructiveHint", Effect::Destructive),
    ] {
        assert_eq!(effect(&json!({"name": name, "annotations": {hint: true}})), expected, "{name}");
    }
}

#[test]
fn roles_depend_on_what_the_tool_does() {
    for (name, argument, expected) in [
        ("send_mail", "bcc", Some(Role::Recipient)),
        ("post_message", "channel_id", Some(Role::Recipient)),
        ("get_history", "channel_id", Some(Role::ObjectId)),
        ("list_events", "to", None),
        ("read_file", "filePath", Some(Role::Path)),
        ("edit_file", "filePath", Some(Role::OutputPath)),
        ("upload_file", "filePath", Some(Role::Path)),
        ("get_report", "output_dir", Some(Role::OutputPath)),
        ("sql_query", "query", Some(Role::Sql)),
        ("web_search", "query", Some(Role::Content)),
    ] {
        let roles = Labeller::default().label(&tool(name, "", argument)).roles();
        assert_eq!(roles.first().map(|(_, role, _)| *role), expected, "{name}");
    }
}

#[test]
fn survives_a_schema_that_refers_to_itself() {
    let node = json!({"$ref": "#"});
    let schema = json!({"anyOf": [node, node], "properties": {"left": node, "right": node, "url": {"type": "string"}}});
    assert_eq!(effect(&json!({"name": "get_tree", "inputSchema": schema})), Effect::Fetch);
}
