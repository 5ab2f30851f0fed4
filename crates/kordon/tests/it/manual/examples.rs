//! Each example goes to the command that reads such files. None reaches what it names.

use toml::Table;

use super::page::{Page, files_in, root};
use crate::harness::{Home, Mock, Run, tool};

const VARIABLES: [&str; 5] = [
    "DATABASE_PASSWORD",
    "KORDON_CLIENT_SECRET",
    "KORDON_SECRET",
    "TRACKER_TOKEN",
    "WEBHOOK_SECRET",
];

/// Runs `args` with `text` saved as `example.toml`, and with the shipped declarations at hand.
fn run(config: &str, text: &str, args: &[&str]) -> Run {
    let home = Home::new(config);
    home.write("work/example.toml", text);
    home.write("work/chat.json", r#"[{"role": "user", "content": "Hello"}]"#);
    for file in files_in(&root().join("examples"), "toml") {
        std::fs::copy(&file, home.path("work").join(file.file_name().unwrap())).unwrap();
    }
    home.command(args).envs(VARIABLES.map(|name| (name, "planted"))).output().unwrap().into()
}

/// `eval` applies a configuration without contacting its servers or its database.
fn load_config(mut config: Table) -> Run {
    let servers = config.get_mut("servers").and_then(|it| it.as_table_mut());
    for server in servers.into_iter().flatten().filter_map(|(_, it)| it.as_table_mut()) {
        // An example may show only the settings that it is about.
        if !["command", "url", "wrap"].iter().any(|launch| server.contains_key(*launch)) {
            server.insert("command".into(), "true".into());
        }
    }
    run("", &config.to_string(), &["eval", "--config", "example.toml", "--only", "token-sent"])
}

fn load_declaration(text: &str) -> Run {
    run("servers.s.wrap = '../work/example.toml'", text, &["policy", "show", "--rules"])
}

/// `None` for a label pack, which is compiled in.
fn load_toml(text: &str) -> Option<Run> {
    let table: Table = text.parse().unwrap_or_else(|error| panic!("{error}"));
    let has = |key| table.contains_key(key);
    Some(if has("effects") {
        return None;
    } else if has("attack") {
        run("", text, &["eval", "example.toml"])
    } else if has("case") {
        let git = Mock::new([tool("git_checkout", &[])]);
        run(&git.config("git", "deny = ['*']"), text, &["policy", "test", "example.toml"])
    } else if has("request") {
        run("", text, &["trace", "check", "chat.json", "--allowed", "example.toml"])
    } else if has("command") {
        load_declaration(text)
    } else if table.get("tools").is_some_and(toml::Value::is_table) {
        let whole = std::fs::read_to_string(root().join("examples/yc.toml")).unwrap();
        assert!(whole.contains(text), "this is no excerpt of examples/yc.toml:\n{text}");
        load_declaration(&whole)
    } else {
        load_config(table)
    })
}

#[test]
fn every_toml_example_loads() {
    let (pages, deployed) = (Page::all(), root().join("deploy/kordon.toml"));
    let deployed = std::fs::read_to_string(deployed).unwrap();
    for text in pages.iter().flat_map(|page| page.blocks_in("toml")).chain([&*deployed]) {
        let run = load_toml(text);
        assert!(run.as_ref().is_none_or(|run| run.code == Some(0)), "{text}\n{run:?}");
    }
    for wrong in ["profil = 'strict'", "name = 's'\ncommand = ['true']\ntools.t.effect = 'odd'"] {
        assert_eq!(load_toml(wrong).unwrap().code, Some(2), "{wrong}");
    }
}

#[test]
fn every_cedar_example_fits_the_schema() {
    let load = |text: &str| {
        run("policies = ['../work/example.toml']", text, &["policy", "show", "--rules"])
    };
    let pages = Page::all();
    let examples = Vec::from_iter(pages.iter().flat_map(|page| page.blocks_in("cedar")));
    assert!(!examples.is_empty());
    for text in examples {
        let run = load(text);
        assert!(run.code == Some(0) && run.stdout.contains(text), "{text}\n{run:?}");
    }
    assert_eq!(load("permit (principal, action, resource) when { context.gone };").code, Some(2));
}
