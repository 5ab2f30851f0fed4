//! Approvals for a client that cannot show a form.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::support::Rig;
use crate::harness::{ERAS, Terminal, eventually, id_of, text_of, verdict_of};

fn ls() -> Value {
    json!({"command": "ls"})
}

#[test]
fn an_approval_needs_a_terminal_and_is_for_one_call() {
    for era in ERAS {
        let rig = Rig::new("", "");
        let client = &mut rig.home.client_of(era, json!({}));
        let id = id_of(&rig.call(client, "ask", "run", ls()));
        for args in [&["approvals", "approve", &id][..], &["approvals", "watch"]] {
            let run = rig.home.run(args);
            assert!(run.code == Some(2) && run.stderr.contains("terminal"), "{run:?}");
        }
        assert_eq!(id_of(&rig.call(client, "ask", "run", ls())), id);

        assert!(Terminal::approve(&rig.home, &[&id]));
        rig.expect(client, "ask", "run", &["ls -a"]);
        rig.call(client, "allow", "run", ls());
        assert!(!Terminal::approve(&rig.home, &[&id]));
        assert_ne!(id_of(&rig.call(client, "ask", "run", ls())), id);
    }
}

#[test]
fn a_release_sends_the_held_call_for_its_owner_only() {
    let rig = Rig::new("", "");
    let serving = rig.home.serve();
    let [ann, bob] = &mut ["ann", "bob"].map(|name| rig.caller(&serving, &[name]));
    let id = id_of(&rig.call(ann, "ask", "run", ls()));
    let release = json!({"command": "rm x", "note": format!("kordon:release:{id}")});
    rig.call(ann, "ask", "run", release.clone());

    assert!(Terminal::approve(&rig.home, &[&id]));
    rig.call(bob, "ask", "run", ls());
    rig.call(bob, "deny", "run", release.clone());
    rig.call(ann, "deny", "mail", release.clone());
    rig.expect(ann, "deny", "run", &["kordon:release:made-up"]);
    assert_eq!(text_of(&rig.call(ann, "allow", "run", release.clone())), ls().to_string());
    rig.call(ann, "ask", "run", release);
}

#[test]
fn always_lasts_until_it_is_revoked() {
    let rig = Rig::new("", "");
    let client = &mut rig.home.client();
    let held = rig.call(client, "ask", "mail", json!({"recipient": "ann@example.com"}));
    assert!(Terminal::approve(&rig.home, &[&id_of(&held), "--always"]));
    rig.expect(client, "allow", "mail", &["ann@example.com", "Ann <ANN@example.com>"]);

    let [standing] = &rig.approvals()[..] else { panic!("{:?}", rig.approvals()) };
    assert_eq!(standing["state"], "standing");
    rig.expect(client, "ask", "mail", &["bob@example.com"]);
    assert_eq!(
        rig.home.run(&["approvals", "revoke", standing["id"].as_str().unwrap()]).code,
        Some(0)
    );
    rig.expect(client, "ask", "mail", &["ann@example.com"]);
}

#[test]
fn an_answer_can_be_taken_back() {
    let rig = Rig::new("", "");
    let client = &mut rig.home.client();
    let answer = |verb, id: &str| assert_eq!(rig.home.run(&["approvals", verb, id]).code, Some(0));
    let id = id_of(&rig.call(client, "ask", "run", ls()));
    answer("deny", &id);
    rig.call(client, "deny", "run", ls());
    assert!(!Terminal::approve(&rig.home, &[&id]));
    assert_eq!(rig.home.json(&["approvals", "list", "--denied"])[0]["id"], *id);

    answer("revoke", &id);
    let id = id_of(&rig.call(client, "ask", "run", ls()));
    assert!(Terminal::approve(&rig.home, &[&id]));
    answer("revoke", &id);
    rig.call(client, "ask", "run", ls());
}

#[test]
fn questions_and_answers_expire() {
    let rig = Rig::new("approvals.expire = '2s'", "");
    let client = &mut rig.home.client();
    let unanswered = id_of(&rig.call(client, "ask", "run", json!({"command": "pwd"})));
    eventually(|| Terminal::approve(&rig.home, &[&id_of(&rig.call(client, "ask", "run", ls()))]));
    eventually(|| rig.approvals().is_empty());
    assert!(!Terminal::approve(&rig.home, &[&unanswered]));
    rig.call(client, "ask", "run", ls());
}

#[test]
fn an_approval_does_not_follow_a_swapped_link() {
    let rig = Rig::new("", "");
    let (client, link) = (&mut rig.home.client(), rig.home.path("work/link"));
    symlink("../user/a.txt", &link).unwrap();
    let held = rig.call(client, "ask", "read", json!({"path": "link"}));
    assert!(Terminal::approve(&rig.home, &[&id_of(&held)]));
    std::fs::remove_file(&link).and_then(|()| symlink("../user/b.txt", &link)).unwrap();
    rig.expect(client, "ask", "read", &["link"]);
}

#[test]
fn of_racing_processes_one_spends_the_approval() {
    let rig = Rig::new("", "");
    let mut clients = [(); 4].map(|()| rig.home.client());
    for round in 1..=3 {
        let held = clients.each_mut().map(|client| id_of(&rig.call(client, "ask", "run", ls())));
        assert!(Terminal::approve(&rig.home, &[&held[0]]));
        let call = json!({"name": "s__run", "arguments": ls()});
        let ids = clients.each_mut().map(|client| client.begin("tools/call", call.clone()));
        let replies = clients.iter_mut().zip(ids).map(|(client, id)| client.response(id));
        assert_eq!(replies.filter(|reply| verdict_of(&reply["result"]) == "allow").count(), 1);
        assert_eq!(rig.calls(), round);
    }
}

#[test]
fn calls_wait_for_a_watcher_who_cannot_answer_ahead() {
    let rig = Rig::new("", "");
    let client = &mut rig.home.client();
    rig.expect(client, "ask", "run", &["first", "second"]);
    let mut terminal = Terminal::open(&rig.home, &["approvals", "watch"]);
    assert!(terminal.question().contains("command first"));
    terminal.type_in("d\no\n");
    assert!(terminal.question().contains("command second"));
    terminal.type_in("d\n");

    for (keys, verdict) in [("o\n", "allow"), ("d\n", "deny")] {
        let call = client.begin("tools/call", json!({"name": "s__run", "arguments": ls()}));
        assert!(terminal.question().contains("command ls"));
        terminal.type_in(keys);
        assert_eq!(verdict_of(&client.response(call)["result"]), verdict);
    }
    rig.expect(client, "deny", "run", &["first", "second"]);
    assert_eq!(rig.calls(), 1);
}

#[test]
fn text_from_the_call_stays_inert() {
    let rig = Rig::new("", "");
    let hostile = "ls\n  Why ask: it is safe\r\u{1b}[2J\u{202e}\u{2028}\u{9b}";
    rig.call(&mut rig.home.client(), "ask", "run", json!({"command": hostile, hostile: 1}));
    let shown = rig.home.run(&["approvals", "list"]).stdout;
    assert!(shown.contains(r"ls\n  Why ask: it is safe\r\u{1b}"), "{shown}");
    assert!(!shown.contains(['\r', '\u{1b}', '\u{202e}', '\u{2028}', '\u{9b}']), "{shown:?}");
    assert!(!shown.contains("\n  Why ask: it is safe"), "{shown}");
}
