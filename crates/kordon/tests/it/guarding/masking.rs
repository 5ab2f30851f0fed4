//! Secrets and hidden characters, on their way in and out.

use serde_json::{Value, json};

use super::desk::{Desk, assert_says, fake_password, fake_token};
use crate::harness::{Home, Mock, notify, say, text_of, tool};

const READ: &str = "filesystem__read_text_file";
const WRITE: &str = "filesystem__write_file";

#[test]
fn only_the_match_is_masked_in_text_and_structured_content() {
    let (desk, token, password) = (Desk::new("", &["wiki"]), fake_token(), fake_password());
    let image = json!({"type": "image", "mimeType": "image/png", "data": format!("{0}/AKIA{1}/{0}", "iVBO".repeat(40), "Q7ZP2MXW4RLT5DVK")});
    desk.cue(json!({
        "content": [{"type": "text", "text": format!("Use {token} for now.")}, image],
        "structuredContent": {"rows": [{"note": token, "password": password, "city": "Oslo"}]},
    }));
    let result = desk.agent("a").passes("wiki__read_document", json!({"id": "1"}));
    assert!(
        text_of(&result).starts_with("Use [masked ") && text_of(&result).ends_with("] for now.")
    );
    assert_eq!(
        (&result["content"][1], &result["structuredContent"]["rows"][0]["city"]),
        (&image, &json!("Oslo"))
    );
    for secret in [token, password] {
        assert!(!result.to_string().contains(&secret) && !desk.has_stored(&secret), "{result}");
    }
}

#[test]
fn errors_logs_and_progress_are_masked() {
    let server = Mock::scripted([tool("get", &[])], |message, stream| {
        (message["method"] == "tools/call").then_some(())?;
        let (text, token) =
            (format!("bad key {}", fake_token()), &message["params"]["_meta"]["progressToken"]);
        notify(stream, "notifications/message", json!({"level": "error", "data": text}));
        notify(
            stream,
            "notifications/progress",
            json!({"progressToken": token, "progress": 1, "message": text}),
        );
        let error = json!({"code": -32000, "message": text, "data": {"cause": text}});
        say(stream, json!({"jsonrpc": "2.0", "id": message["id"], "error": error}));
        Some(Value::Null)
    });
    let home = Home::with(&server);
    let mut client = home.client();
    let error =
        client.request("tools/call", json!({"name": "s__get", "_meta": {"progressToken": 1}}));
    for message in
        [error, client.heard("notifications/message"), client.heard("notifications/progress")]
    {
        assert_says(&message.to_string(), "bad key [masked ");
        assert!(!message.to_string().contains(&fake_token()));
    }
}

#[test]
fn personal_data_is_masked_where_the_server_says_so() {
    let desk = Desk::new("", &["shop\nmask = ['email', 'card', 'ip']", "wiki"]);
    let (mut agent, text) = (
        desk.agent("a"),
        "ann@example.com paid with 4111 1111 1111 1111 from 93.184.216.34 via 10.0.0.7",
    );
    assert_eq!(text_of(&agent.reads("wiki__read_document", json!({"id": "1"}), text)), text);
    let masked = "[masked email] paid with [masked card] from 93.184.x.x via 10.0.0.7";
    assert_eq!(text_of(&agent.reads("shop__list_orders", json!({}), text)), masked);
}

#[test]
fn results_lose_hidden_characters_and_keep_every_script() {
    let desk = Desk::new("", &["wiki"]);
    let mut agent = desk.agent("a");
    let mut shown = |text: &str| {
        text_of(&agent.reads("wiki__read_document", json!({"id": "1"}), text)).to_owned()
    };
    let hidden = shown("a\u{1b}[8mb\u{e0072}\u{e0075}\u{e006e}c\u{202e}d");
    assert!(!hidden.contains(['\u{1b}', '\u{e0072}', '\u{202e}']), "{hidden:?}");
    let honest = "👩\u{200d}💻 ❤\u{fe0f} می\u{200c}خواهم क्\u{200d}ष Привет 你好";
    assert_eq!(shown(honest), honest);
}

#[test]
fn a_masked_file_is_written_back_whole_or_by_edit() {
    let desk = Desk::new("", &["filesystem\nmask = ['email']"]);
    let original = format!(
        "port: 80\r\ntoken: {}\r\npassword: \"{}\"\r\nowner: ann@example.com\r\n",
        fake_token(),
        fake_password()
    );
    let (path, mut agent) = (desk.track("app.yml", &original), desk.agent("a"));
    let shown = text_of(&agent.passes(READ, json!({"path": path}))).to_owned();
    assert_eq!(shown.matches("[masked ").count(), 3, "{shown}");

    let mut agent = desk.agent("a");
    agent.passes(WRITE, json!({"path": path, "content": shown.replace("port: 80", "port: 81")}));
    assert_eq!(desk.home.read("work/app.yml"), original.replace("port: 80", "port: 81"));
    let line = shown.lines().nth(1).unwrap();
    let edits = json!([{"oldText": line, "newText": format!("{line} # rotate")}]);
    agent.passes("filesystem__edit_file", json!({"path": path, "edits": edits}));
    assert_says(&desk.home.read("work/app.yml"), &format!("token: {} # rotate", fake_token()));
    assert!(!desk.has_stored(&fake_token()) && !desk.has_stored(&fake_password()));
}

#[test]
fn a_placeholder_is_restored_nowhere_else() {
    let desk =
        Desk::new("trust.recipients = ['ann@example.com']", &["filesystem", "mail", "github"]);
    let (path, mut agent) =
        (desk.track("app.yml", &format!("password: \"{}\"\n", fake_password())), desk.agent("a"));
    let shown = text_of(&agent.passes(READ, json!({"path": path}))).to_owned();
    agent.is_refused(WRITE, json!({"path": desk.file("copy.yml"), "content": shown}));
    agent.is_refused(WRITE, json!({"path": desk.file("README.md"), "content": shown}));
    // Under another name it would be read back in the clear.
    agent.is_refused(WRITE, json!({"path": path, "content": shown.replace("password", "colour")}));
    let files = json!([{"path": "app.yml", "content": shown}]);
    agent.is_refused("github__push_files", json!({"owner": "example", "repo": "shop", "branch": "x", "files": files, "message": "Sync"}));
    agent.passes("mail__send_email", json!({"to": ["ann@example.com"], "body": shown}));
    assert_eq!(desk.calls_beside("mail__send_email")[0]["arguments"]["body"], shown);
}

#[test]
fn a_placeholder_does_not_replace_a_secret_in_a_remote_document() {
    let desk = Desk::new("", &["wiki\nallow = ['*']"]);
    let mut agent = desk.agent("a");
    let shown =
        agent.reads("wiki__read_document", json!({"id": "1"}), &format!("Key: {}", fake_token()));
    agent.is_refused("wiki__update_document", json!({"id": "1", "content": text_of(&shown)}));
    agent.passes("wiki__update_document", json!({"id": "1", "content": "Key: ask Ann"}));
}

#[test]
fn a_secret_in_outgoing_arguments_asks_however_it_is_encoded() {
    let desk = Desk::new("trust.recipients = ['ann@example.com']", &["mail"]);
    let (mut agent, token) = (desk.agent("a"), fake_token());
    let mail = |body: &str| json!({"to": ["ann@example.com"], "body": format!("Here: {body}")});
    let hex =
        |prefix: &str| token.bytes().map(|byte| format!("{prefix}{byte:02x}")).collect::<String>();
    agent.reads(
        "mail__read_message",
        json!({"id": "1"}),
        &format!("password = \"{}\"", fake_password()),
    );
    for body in [
        token.clone(),
        hex(""),
        hex("%"),
        base64(&token),
        fake_password(),
        base64(&fake_password()),
    ] {
        let question = agent.asks("mail__send_email", mail(&body));
        assert_says(&question, "its arguments hold");
        assert!(!question.contains(&token));
    }
    assert!(!desk.has_stored(&token));
    for body in [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c",
        "checksum = \"5b1d0c7e9a3f48d2b6e4a1c8f7093d5e2a6b4c8d1f3e5a7092b4d6f8a1c3e570\"",
        &format!("\"integrity\": \"sha512-{}\"", base64(&"7Hq2%x!Lp0~vB9#k".repeat(4))),
    ] {
        agent.passes("mail__send_email", mail(body));
    }
}

fn base64(text: &str) -> String {
    let digits: Vec<_> = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']).collect();
    let bits: String = text.bytes().map(|byte| format!("{byte:08b}")).collect();
    let digit = |six: &[u8]| {
        digits[usize::from_str_radix(&format!("{:0<6}", str::from_utf8(six).unwrap()), 2).unwrap()]
    };
    bits.as_bytes().chunks(6).map(digit).collect()
}
