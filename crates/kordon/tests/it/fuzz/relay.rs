//! What the policy saw is what the server received, however that server reads JSON.

use serde_json::{Value, json};

use super::fuzz_text;
use crate::harness::{Home, Mock, verdict_of};

const SETTINGS: &str = "allow = ['get']\ndeny = ['wipe']\nscope.hosts = ['a.example']\n\
    labels.get = { effect = 'read', results = 'public', roles = { url = 'url', 'more.site' = 'url' } }";
const SEEDS: [&str; 2] = [
    r#"{"name":"s__get","arguments":{"url":"https://a.example/p","n":[1.0,"\u00e9"]}}"#,
    r#"{"arguments":{"more":[{"site":"a.example"}],"\u0075rl":"a.ex\u0061mple"},"name":"s__get"}"#,
];
const WORDS: &str = r#"\" \u0022 \u0000 @b.example \\ "url":"b.example", "\u0075rl":"b.example", "URL":"b.example", "ſite":"b.example", "Name":"wipe", "name":"s__wipe", "Arguments":{"url":"b.example"},"#;

/// Every member that a decoder which ignores case, as Go's does, might take for `name`.
fn members<'a>(object: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    let members = object.as_object().into_iter().flatten();
    members.filter(move |(key, _)| key.to_uppercase() == name.to_uppercase()).map(|(_, it)| it)
}

fn assert_in_scope(params: &Value) {
    members(params, "name").for_each(|name| assert_eq!(name, "get"));
    for arguments in members(params, "arguments") {
        let more = members(arguments, "more").flat_map(|list| list.as_array()).flatten();
        let urls = more.flat_map(|item| members(item, "site")).chain(members(arguments, "url"));
        for text in urls.filter_map(Value::as_str).filter(|text| !text.is_empty()) {
            let url = url::Url::parse(text).ok().filter(url::Url::has_host);
            let url = url.or(url::Url::parse(&format!("https://{}", text.trim())).ok()).unwrap();
            assert_eq!(url.host_str().unwrap().to_lowercase().trim_end_matches('.'), "a.example");
        }
    }
}

fn server() -> Mock {
    let text = json!({"type": "string"});
    let more = json!({"type": "array", "items": {"$ref": "#/$defs/more"}});
    let schema = json!({
        "type": "object",
        "properties": {"url": text, "more": more, "fields": {"type": "object"}},
        "$defs": {"more": {"type": "object", "properties": {"site": text}}},
    });
    Mock::new(["get", "wipe"].map(|name| json!({"name": name, "inputSchema": schema})))
}

#[test]
fn a_server_gets_only_what_was_decided_and_recorded() {
    let server = server();
    let home = Home::new(&server.config("s", SETTINGS));
    let (mut client, mut allowed) = (home.client(), Vec::new());
    client.tool_names();
    fuzz_text(1500, &SEEDS, WORDS, |params| {
        let line = format!(r#"{{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{params}}}"#);
        // The mock could not read half a surrogate pair.
        let is_json = kordon_wire::Json::parse(line.clone()).is_ok();
        let sent = serde_json::from_str::<Value>(&line);
        if line.contains('\n') || (is_json && sent.is_err()) {
            return false;
        }
        server.received.lock().unwrap().clear();
        client.send(line);
        let reply = client.message(|message| message["method"].is_null());
        let is_allowed = reply["error"].is_null() && verdict_of(&reply["result"]) == "allow";
        let received = server.saw("tools/call");
        assert_eq!(received.len(), usize::from(is_allowed), "{reply}");
        if let [params] = received.as_slice() {
            assert_in_scope(params);
            assert_eq!(params["arguments"], sent.unwrap()["params"]["arguments"]);
            allowed.push(params["arguments"].clone());
        }
        is_allowed
    });
    drop(client);

    let records = home.json(&["audit", "list", "--verdict", "allow"]);
    assert_eq!(records.as_array().unwrap().len(), allowed.len());
    for (record, received) in records.as_array().unwrap().iter().zip(allowed) {
        // A record shortens what is long, and masks what looks like a credential.
        let recorded = record["arguments"].to_string();
        if received.is_object() && received.to_string().len() < 100 && !recorded.contains("[masked")
        {
            assert_eq!(record["arguments"], received);
        }
    }
}

#[test]
fn a_name_in_other_letter_case_reaches_no_server() {
    let server = server();
    let home = Home::new(&server.config("s", SETTINGS));
    let mut client = home.client();
    for (verdict, arguments) in [
        ("deny", json!({"url": "a.example", "URL": "b.example"})),
        ("deny", json!({"more": [{"ſite": "b.example"}]})),
        ("allow", json!({"url": "a.example", "fields": {"URL": "any text"}})),
    ] {
        assert_eq!(verdict_of(&client.call("s__get", arguments.clone())), verdict, "{arguments}");
    }
    client.result("tools/call", json!({"name": "s__get", "Name": "wipe", "Arguments": {}}));
    assert_eq!(server.saw("tools/call")[1..], [json!({"name": "get"})]);
}
