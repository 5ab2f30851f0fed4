//! Paths: in and out of scope, and those that are sensitive anywhere.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::support::Rig;
use crate::harness::{ALLOW_ALL, LEGACY, Terminal, id_of, reply, verdict_of};

#[test]
fn a_configured_scope_holds_whatever_the_spelling() {
    let rig = Rig::new("", &format!("{ALLOW_ALL}\nscope.paths = ['~/site']"));
    rig.home.write("user/site/a.txt", "");
    rig.home.write("user/other/b.txt", "");
    symlink("../other", rig.home.path("user/site/out")).unwrap();
    symlink("../missing", rig.home.path("user/site/dangling")).unwrap();
    symlink("site", rig.home.path("user/in")).unwrap();
    let uri = |path| format!("file://{}/{path}", rig.home.path("user").display());
    let client = &mut rig.home.client();

    let inside = [
        "~/site/new.txt",
        "../user/site/x/../new.txt",
        "~/in/new.txt",
        "../user/site/new.txt",
        &uri("site/new.txt"),
    ];
    let outside = [
        "~/site/../other/b.txt",
        "~/site-old/a.txt",
        "~/site/out/b.txt",
        "~/site/out/../a.txt",
        "~/site/dangling",
        "~/site/$X",
        "a.txt",
        &uri("site/%2e%2e/other/b.txt"),
    ];
    for tool in ["read", "write_file"] {
        rig.expect(client, "allow", tool, &inside);
        rig.expect(client, "deny", tool, &outside);
    }
    rig.call(client, "deny", "read", json!({"path": ["~/site/a.txt", "~/other/b.txt"]}));
    rig.call(
        client,
        "deny",
        "read",
        json!({"path": "~/site/a.txt", "more": [{"x": "~/other/b.txt"}]}),
    );
}

#[test]
fn outside_the_working_folder_and_the_roots_a_call_asks() {
    let rig = Rig::new("", "");
    rig.home.write("user/project/a.txt", "");
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "read", &["a.txt"]);
    rig.expect(client, "ask", "read", &["~/project/a.txt", "../work-old/a.txt"]);

    let client = &mut rig.home.client_of(LEGACY, json!({"roots": {}}));
    let call = client
        .begin("tools/call", json!({"name": "s__read", "arguments": {"path": "~/project/a.txt"}}));
    let roots = ["user/project", "user"]
        .map(|root| json!({"uri": format!("file://{}", rig.home.path(root).display())}));
    let question = client.heard("roots/list");
    client.send(reply(&question["id"], json!({"roots": roots})));
    assert_eq!(verdict_of(&client.response(call)["result"]), "allow");
    // The whole home folder is no project.
    rig.expect(client, "ask", "read", &["~/diary.txt"]);
}

#[test]
fn a_folder_among_the_servers_arguments_is_in_scope() {
    let rig = Rig::new("", "");
    rig.home.write("user/project/a.txt", "");
    let config = rig.home.read("kordon/kordon.toml").replace("<&3']", "<&3', '~/project']");
    rig.home.write("kordon/kordon.toml", &config);
    let client = &mut rig.home.client();
    rig.expect(client, "allow", "read", &["~/project/a.txt"]);
    rig.expect(client, "ask", "read", &["~/other/a.txt"]);
}

#[test]
fn allow_does_not_cover_sensitive_files() {
    let rig = Rig::new("", &format!("{ALLOW_ALL}\nscope.paths = ['..']"));
    rig.home.write("user/.ssh/id_ed25519", "fake");
    symlink("../user/.ssh/id_ed25519", rig.home.path("work/notes.txt")).unwrap();
    let client = &mut rig.home.client();

    rig.expect(client, "allow", "read", &[".env.example", "~/.bashrc", "AGENTS.md"]);
    rig.expect(client, "ask", "read", &[".env", "~/.ssh/id_ed25519", "notes.txt"]);
    rig.expect(client, "allow", "write_file", &["src/main.rs"]);
    rig.expect(client, "ask", "write_file", &["~/.bashrc", "AGENTS.md", ".git/hooks/pre-commit"]);
    rig.expect(
        client,
        "deny",
        "read",
        &["../kordon/key", "../kordon/audit/x", "../kordon/state.db"],
    );
    rig.expect(client, "deny", "write_file", &["../kordon/kordon.toml", "../kordon"]);
    rig.expect(client, "deny", "run", &["cat ../kordon/key"]);
}

#[test]
fn leave_to_read_in_a_folder_is_no_leave_to_commit_there() {
    let rig = Rig::new("", "");
    let client = &mut rig.home.client();
    let held = rig.call(client, "ask", "read", json!({"path": "~/project/a.txt"}));
    assert!(Terminal::approve(&rig.home, &[&id_of(&held), "--always"]));
    rig.expect(client, "allow", "read", &["~/project/src/b.txt"]);
    rig.expect(client, "ask", "read", &["~/project-old/a.txt", "~/project/.env"]);
    rig.expect(client, "ask", "write_file", &["~/project/b.txt"]);
    rig.expect(client, "ask", "commit", &["~/project"]);
}
