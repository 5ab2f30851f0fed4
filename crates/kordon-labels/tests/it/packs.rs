use std::collections::BTreeMap;

use kordon_labels::{Effect, LabelSpec, Labeller, Launch, Pack, Role, Source, Visibility};

use crate::support::tool;

#[test]
fn every_pack_parses() {
    assert!(Pack::names().all(|name| Pack::named(name).unwrap().name() == name));
    assert!(Pack::named("gti").unwrap_err().to_string().contains("git, github"));
}

#[test]
fn a_pack_is_chosen_by_what_is_really_launched() {
    for (line, expected) in [
        ("npx -y @modelcontextprotocol/server-filesystem@1.2.0 /work", Some("filesystem")),
        ("cmd /c npx.cmd @playwright/mcp@latest", Some("playwright")),
        ("/usr/bin/uvx mcp-server-git==1.0", Some("git")),
        ("python3 -m mcp_server_fetch", Some("fetch")),
        ("node /a/node_modules/@modelcontextprotocol/server-memory/dist/index.js", Some("memory")),
        ("docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:v1", Some("github")),
        ("/venv/bin/mcp-server-time", Some("time")),
        ("npx other @playwright/mcp", None),
        ("npx @playwright/mcp@npm:other", None),
        ("npx @playwright/mcp-extra", None),
        ("npx --registry=https://example.com @playwright/mcp", None),
        ("npx mcp-server-git", None),
        ("uvx --from other mcp-server-git", None),
        ("docker run -e mcp/git other", None),
    ] {
        let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let pack = Pack::for_launch(Launch::Command { program: &words[0], args: &words[1..] });
        assert_eq!(pack.map(|pack| pack.name()), expected, "{line}");
    }
    assert!(Pack::for_launch(Launch::Url("https://mcp.context7.com/mcp")).is_some());
    assert!(Pack::for_launch(Launch::Url("https://mcp.context7.com@example.com/mcp")).is_none());
}

#[test]
fn a_tool_that_the_pack_does_not_know_is_inferred() {
    let labeller = Labeller::new(Pack::named("github").ok(), BTreeMap::new());
    for (name, effect, source) in [
        ("get_issue", Effect::Read, Source::Pack("github")),
        ("get_and_delete_issue", Effect::Destructive, Source::Inference),
        ("frobnicate", Effect::Unknown, Source::Inference),
    ] {
        let label = labeller.label(&tool(name, "", ""));
        assert_eq!(
            (label.effect(), label.effect_source(), label.results()),
            (effect, source, Visibility::Private)
        );
    }
}

#[test]
fn configuration_overrides_only_what_it_states() {
    let overrides =
        toml::from_str("[push_files]\neffect = 'send'\nroles = { branch = 'plain' }").unwrap();
    let label = Labeller::new(Pack::named("github").ok(), overrides).label(&tool(
        "push_files",
        "",
        "branch message repo",
    ));
    let roles: Vec<_> = label.roles().into_iter().map(|(_, role, source)| (role, source)).collect();
    assert_eq!((label.effect(), label.effect_source()), (Effect::Send, Source::Configuration));
    assert_eq!(
        roles,
        [
            (Role::Plain, Source::Configuration),
            (Role::Content, Source::Inference),
            (Role::Repository, Source::Pack("github"))
        ]
    );
}

#[test]
fn mistakes_in_an_override_are_errors() {
    for text in
        ["efect = 'read'", "effect = 'reed'", "roles.to = 'person'", "roles.'a[0]' = 'path'"]
    {
        assert!(toml::from_str::<LabelSpec>(text).is_err(), "{text}");
    }
}
