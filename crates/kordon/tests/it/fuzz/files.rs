//! Files that people write. Nothing in one is silently lost, and a refusal names the file.

use std::path::Path;

use kordon_config::{Config, ConfigError, Source};
use kordon_eval::trace::Trace;
use kordon_policy::{Policy, Profile, RuleFile};
use kordon_setup::Document;
use kordon_wrap::Declaration;
use serde_json::Value;

use super::messages::JSON_WORDS;
use super::{fuzz, fuzz_text};

const TOML_WORDS: &str =
    "[[ ]] ''' \"\"\" ${ ${A:- true 1e99 -1 99999999999999999999 1h 9999999999d ! \n[servers.b]\n";
const OWN: &str = "\
[trust]
recipients = ['*@example.com']
hosts = ['*.example.com:443']
[servers.a]
command = '${A:-npx}'
deny = ['move_*', 'x']
scope = { paths = ['~/a'], commands = ['cargo test'], max_amount = 5 }
limits.'*' = { calls = 9, per = '1h' }
labels.t = { effect = 'read', roles.p = 'path' }
";
const CLIENTS: &str = r#"{ // mine
  "mcpServers": {"a": {"command": "npx", "args": ["-y"], "env": {"K": "${env:V}"}},
    "b": {"url": "https://mcp.example.com/", "disabledTools": ["x"],},}}"#;

fn read<T>(
    name: &str,
    input: &[u8],
    parse: fn(&Source) -> Result<T, ConfigError>,
) -> Option<(Source, T)> {
    let read = Source::decode(Path::new(name), input).and_then(|it| Ok((it.clone(), parse(&it)?)));
    read.inspect_err(|error| assert!(error.to_string().contains(name), "{error}")).ok()
}

#[test]
fn a_configuration_keeps_every_server_and_denial() {
    fuzz(1500, &[OWN], TOML_WORDS, |input| {
        let Some((source, config)) = read("kordon.toml", input, Config::parse) else {
            return false;
        };
        let table: Value = toml::from_str(&source.text).unwrap_or_default();
        for (name, written) in table["servers"].as_object().into_iter().flatten() {
            let denials = written["deny"].as_array().into_iter().flatten();
            let kept = format!("{:?}", config.servers[name]);
            denials.for_each(|it| assert!(kept.contains(&format!("{:?}", it.as_str().unwrap()))));
        }
        true
    });
}

#[test]
fn a_clients_file_survives_an_edit() {
    let codex = "# mine\n[mcp_servers.a]\ncommand = 'npx'\nargs = ['-y'] # why\n[other]\nb = 1\n";
    for (name, seed, words) in
        [("mcp.json", CLIENTS, JSON_WORDS), ("config.toml", codex, TOML_WORDS)]
    {
        fuzz(1000, &[seed], words, |input| {
            read(name, input, Config::parse);
            let Ok(document) = Document::of(name.into(), Some(input.to_vec())) else {
                return false;
            };
            let mut target = document.settings().clone();
            target["added"] = "new".into();
            let Ok(edited) = document.rewritten(&target) else { return false };
            assert_eq!(*Document::of(name.into(), Some(edited)).unwrap().settings(), target);
            true
        });
    }
}

#[test]
fn a_declaration_labels_each_of_its_tools() {
    let seed = include_str!("../../../../../examples/git.toml");
    fuzz(500, &[seed], TOML_WORDS, |input| {
        let Some((source, declaration)) = read("git.toml", input, Declaration::parse) else {
            return false;
        };
        let table: Value = toml::from_str(&source.text).unwrap();
        assert_eq!(declaration.labels().len(), table["tools"].as_object().unwrap().len());
        true
    });
}

#[test]
fn a_mistake_in_a_rule_is_shown_within_its_file() {
    let seed = "@id(\"é\") forbid (principal, action, resource) when { resource.name == \"a\" && !(1 < 2) };";
    fuzz_text(60, &[seed], "unless like has ?principal :: //", |text| {
        let files = vec![RuleFile::new("team.cedar", text)];
        let Err(error) = Policy::new(Profile::Standard, [], files, Default::default()) else {
            return true;
        };
        assert_eq!(error.file, "team.cedar");
        assert!(error.span.is_none_or(|span| span.start <= text.len()));
        false
    });
}

#[test]
fn a_trace_that_is_accepted_loses_no_call() {
    let seeds = [
        r#"[{"role":"user","content":"Go"},{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"t","arguments":"{\"a\":\"éééééé\"}"}}]},{"role":"tool","tool_call_id":"a","content":"éééééé"}]"#,
        r#"[{"role":"assistant","content":[{"type":"text","text":"Hm"},{"type":"tool_use","id":"a","name":"t","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}]"#,
    ];
    fuzz(3000, &seeds, JSON_WORDS, |input| {
        let Some((source, trace)) = read("trace.json", input, Trace::parse) else { return false };
        let messages: Vec<Value> = serde_json::from_str(&source.text).unwrap_or_default();
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let calls = messages.iter().filter(|it| it["role"] == "assistant").map(|message| {
            let blocks =
                items(&message["content"]).into_iter().filter(|it| it["type"] == "tool_use");
            blocks.count() + items(&message["tool_calls"]).len()
        });
        let findings = trace.findings(&[vec![Some("no".into()); 64]]);
        assert!(findings.len() >= calls.sum());
        true
    });
}
