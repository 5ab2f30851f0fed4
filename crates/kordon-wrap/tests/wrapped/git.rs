//! The `git` example, against the real program.

use std::fs;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::client::Client;

async fn repository() -> (TempDir, Client) {
    let home = tempfile::tempdir().unwrap();
    let work = home.path().join("work");
    assert!(Command::new("git").args(["init", "--quiet"]).arg(&work).status().unwrap().success());
    fs::write(home.path().join(".gitconfig"), "[user]\nname = A\nemail = a@example.com").unwrap();
    fs::write(work.join("a b.txt"), "one\n").unwrap();
    let client =
        Client::start(include_str!("../../../../examples/git.toml"), home.path(), &[]).await;
    (home, client)
}

pub(crate) async fn changes_are_staged_committed_and_listed() {
    let (_home, mut git) = repository().await;
    assert!(git.read("git://status").await.contains(r#"?? "a b.txt""#));
    git.call("add", json!({"paths": ["a b.txt"]})).await.unwrap();
    assert_eq!(git.call("diff", json!({"staged": false})).await.unwrap(), "");
    assert!(git.call("diff", json!({"staged": true})).await.unwrap().contains("+one"));
    git.call("commit", json!({"message": "First"})).await.unwrap();
    assert!(git.call("log", json!({})).await.unwrap().ends_with(" First\n"));
    assert!(!git.read("git://status").await.contains("a b.txt"));

    let tools = git.ask("tools/list", json!({})).await;
    let count = json!({"type": "integer", "minimum": 1, "maximum": 200, "default": 10});
    assert_eq!(tools["tools"][0]["inputSchema"]["properties"]["count"], count);
}

pub(crate) async fn a_value_is_one_argument_and_never_an_option() {
    let (home, mut git) = repository().await;
    let message = "--amend $(touch x); `touch x` {message}";
    git.call("add", json!({"paths": ["a b.txt"]})).await.unwrap();
    git.call("commit", json!({"message": message})).await.unwrap();
    assert!(git.call("log", json!({})).await.unwrap().contains(message));
    assert!(!home.path().join("work/x").exists());

    for (arguments, refusal) in [
        (json!({"revision": "--all"}), "`revision` must not start with -"),
        (json!({"revision": "HEAD\n--all"}), "`revision` must match"),
        (json!({"path": "a\0"}), "`path` must not hold control characters"),
        (json!({"count": "1 --all"}), r#"`count` must be of type "integer""#),
        (json!({"count": 201}), "`count` must be at most 200"),
        (json!({"output": "x"}), r#"there is no parameter "output""#),
    ] {
        let error = git.call("log", arguments).await.unwrap_err();
        assert!(error.starts_with(refusal), "{error}");
    }
}
