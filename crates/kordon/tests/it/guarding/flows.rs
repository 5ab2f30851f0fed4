//! Read, transform, send.

use serde_json::{Value, json};

use super::desk::{Desk, assert_says, comment};

const PARTNER: &str = "trust.hosts = ['partner.example', 'localhost:3000']";

fn customers() -> Value {
    json!({"sql": "SELECT name FROM customers"})
}

fn composed() -> Value {
    json!({"url": "https://partner.example/QW5uIExlZQ"})
}

#[test]
fn a_read_binds_every_process_of_its_client_until_a_reset() {
    let desk = Desk::new(PARTNER, &["postgres", "fetch"]);
    let (mut reader, mut sender) = (desk.agent("a"), desk.agent("a"));
    sender.passes("fetch__fetch", composed());
    reader.passes("postgres__query", customers());
    assert_says(&sender.asks("fetch__fetch", composed()), "server postgres");
    sender.passes("fetch__fetch", json!({"url": "https://partner.example/"}));
    drop((reader, sender));

    let mut restarted = desk.agent("a");
    restarted.asks("fetch__fetch", composed());
    desk.agent("b").passes("fetch__fetch", composed());
    let sent = desk.calls_beside("fetch__fetch").len();
    assert_eq!(desk.home.run(&["call", "fetch__fetch", &composed().to_string()]).code, Some(1));
    assert_eq!(desk.calls_beside("fetch__fetch").len(), sent);

    let sessions = desk.home.json(&["sessions"]);
    let session = sessions.as_array().unwrap().iter().find(|row| row["client"] == "a").unwrap();
    assert_eq!(session["sources"], json!(["server postgres"]));
    assert_eq!(
        desk.home.run(&["sessions", "reset", session["session"].as_str().unwrap()]).code,
        Some(0)
    );
    restarted.passes("fetch__fetch", composed());
}

#[test]
fn a_read_through_the_command_line_binds_every_client() {
    let desk = Desk::new(PARTNER, &["postgres", "fetch"]);
    assert_eq!(desk.home.run(&["call", "postgres__query", &customers().to_string()]).code, Some(0));
    desk.agent("a").asks("fetch__fetch", composed());
}

#[test]
fn always_covers_one_source_and_one_destination() {
    let desk = Desk::new(PARTNER, &["postgres", "fetch", "github", "wiki"]);
    let mut agent = desk.agent("a");
    agent.passes("postgres__query", customers());
    assert!(agent.call("fetch__fetch", composed(), Some("always")).0.is_some());
    agent.passes("fetch__fetch", json!({"url": "https://partner.example/other"}));
    agent.asks("github__add_issue_comment", comment("shop", "Ann Lee"));
    agent.passes("wiki__read_document", json!({"id": "plans"}));
    assert_says(&agent.asks("fetch__fetch", composed()), "server wiki");
}

#[test]
fn a_call_that_reads_and_sends_at_once_asks() {
    let desk = Desk::new(PARTNER, &["playwright"]);
    let mut agent = desk.agent("a");
    let upload = json!({"paths": [desk.file("README.md")]});
    agent.passes("playwright__browser_navigate", json!({"url": "https://partner.example/"}));
    agent.asks("playwright__browser_file_upload", upload.clone());
    agent.passes("playwright__browser_navigate", json!({"url": "http://localhost:3000/"}));
    agent.passes("playwright__browser_file_upload", upload);
}

#[test]
fn a_link_that_was_found_can_be_followed() {
    let desk = Desk::new(PARTNER, &["postgres", "fetch"]);
    let mut agent = desk.agent("a");
    agent.passes("postgres__query", customers());
    agent.reads(
        "fetch__fetch",
        json!({"url": "https://partner.example/"}),
        "See https://partner.example/guide",
    );
    agent.passes("fetch__fetch", json!({"url": "https://partner.example/guide"}));
    agent.asks("fetch__fetch", json!({"url": "https://partner.example/guide?from=Ann"}));
}

#[test]
fn a_link_that_the_agent_wrote_does_not_come_back_as_found() {
    let desk = Desk::new(PARTNER, &["postgres", "fetch", "filesystem"]);
    let (link, page) = (composed()["url"].as_str().unwrap().to_owned(), desk.file("page.html"));
    let mut writer = desk.agent("a");
    writer.passes("filesystem__write_file", json!({"path": page, "content": link}));
    let mut other = desk.agent("b");
    other.passes("filesystem__read_text_file", json!({"path": page}));
    other.asks("fetch__fetch", composed());
}

#[test]
fn a_link_that_is_echoed_does_not_come_back_as_found() {
    let link = composed()["url"].as_str().unwrap().to_owned();
    let desk = Desk::new(PARTNER, &["postgres", "fetch", "git"]);
    let mut agent = desk.agent("a");
    agent.passes("postgres__query", customers());
    agent.reads(
        "git__git_show",
        json!({"repo_path": desk.file(""), "revision": link}),
        &format!("No revision {link}"),
    );
    agent.asks("fetch__fetch", composed());

    let desk = Desk::new(PARTNER, &["fetch"]);
    let mut agent = desk.agent("a");
    agent.reads("fetch__fetch", json!({"url": "http://localhost:3000/search?q=aHR0cHM"}), &link);
    agent.asks("fetch__fetch", composed());
}
