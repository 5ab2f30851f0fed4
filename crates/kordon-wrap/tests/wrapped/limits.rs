use serde_json::json;

use crate::client::Client;

const TAIL: &str = r#"
version = 1
name = "tail"
command = ["tail"]
max_output_bytes = 4
[tools.follow]
description = ""
effect = "read"
timeout_seconds = 1
args = ["-f", "/dev/null"]
[tools.show]
description = ""
effect = "read"
parameters.path = { type = "string" }
args = ["-c", "+1", "{path}"]
"#;

pub(crate) async fn time_and_output_are_capped() {
    let home = tempfile::tempdir().unwrap();
    let mut tail = Client::start(TAIL, home.path(), &[]).await;
    assert!(tail.call("follow", json!({})).await.unwrap_err().contains("ended after 1 s"));
    let endless = tail.call("show", json!({"path": "/dev/zero"})).await.unwrap();
    assert_eq!(endless, "\0\0\0\0\n[The output is cut here, at the limit.]");
}

pub(crate) async fn the_command_is_confined() {
    let home = tempfile::tempdir().unwrap();
    let mut tail = Client::start(TAIL, home.path(), &[]).await;
    for file in ["key", "work/note"] {
        std::fs::write(home.path().join(file), "text").unwrap();
    }
    assert_eq!(tail.call("show", json!({"path": "note"})).await.unwrap(), "text");
    assert!(tail.call("show", json!({"path": "../key"})).await.unwrap_err().contains("../key"));
}
