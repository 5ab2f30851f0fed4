//! `kordon login`, and the tokens that it gets.

use std::io::Write;

use serde_json::json;

use super::browser::{Browser, Login, log_in};
use super::issuer::Issuer;
use crate::harness::{Client, ERAS, Home, Remote, eventually, text_of};

fn world(settings: &str) -> (Issuer, Remote, Home) {
    let issuer = Issuer::new();
    let server = issuer.guarded_server();
    let home = Home::new(&server.config(settings));
    (issuer, server, home)
}

fn say(client: &mut Client, tool: &str) -> String {
    text_of(&client.call(&format!("s__{tool}"), json!({}))).into()
}

#[test]
fn a_running_client_is_told_to_log_in_and_then_gets_the_tools() {
    for era in ERAS {
        let (issuer, server, home) = world("");
        let mut client = home.client_of(era, json!({}));
        assert!(client.tool_names().is_empty());
        assert!(say(&mut client, "whoami").contains("run `kordon login s`"));
        log_in(&home, "ann");
        if era == ERAS[0] {
            client.heard("notifications/tools/list_changed");
        }
        assert_eq!(say(&mut client, "whoami"), "ann");
        for path in ["/authorize", "/token"] {
            assert_eq!(issuer.saw(path)[0]["resource"], server.url);
        }
        assert_eq!(home.json(&["login"])[0]["status"], "connected");
    }
}

#[test]
fn tokens_are_not_readable_at_rest_and_end_with_a_logout() {
    let (issuer, _server, home) = world("");
    log_in(&home, "ann");
    let mut client = home.client();
    assert_eq!(say(&mut client, "whoami"), "ann");
    let access = issuer.state().access_tokens.keys().next().unwrap().clone();
    let refresh = issuer.state().refresh_tokens.keys().next().unwrap().clone();
    let finds = |text: &str| {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rqF", text]).arg(home.path("kordon")).status().unwrap().success()
    };
    assert!(finds("whoami") && !finds(&access) && !finds(&refresh));

    assert_eq!(home.json(&["login", "s", "--logout"])["status"], "none");
    assert_eq!(issuer.saw("/revoke")[0]["token"], refresh);
    eventually(|| say(&mut client, "whoami").contains("kordon login s"));
}

#[test]
fn four_logins_at_once_open_one_page() {
    let (issuer, _server, home) = world("");
    let mut first = Login::start(&home);
    let page = first.line("/authorize");
    let mut others = [(); 3].map(|()| Login::start(&home));
    others.iter_mut().for_each(|login| _ = login.line("Waiting"));
    Browser::new("ann", &[]).open(&page);
    for login in others.into_iter().chain([first]) {
        assert!(login.end().0);
    }
    assert_eq!((issuer.saw("/register").len(), issuer.saw("/token").len()), (1, 1));
}

#[test]
fn parallel_calls_in_several_processes_refresh_once_and_get_a_new_session() {
    let (issuer, server, home) = world("");
    log_in(&home, "ann");
    let mut clients = [(); 3].map(|()| home.client());
    clients.iter_mut().for_each(|client| assert_eq!(say(client, "whoami"), "ann"));
    for round in 1..=2 {
        issuer.state().access_tokens.clear();
        let call = json!({"name": "s__whoami", "arguments": {}});
        let ids =
            clients.each_mut().map(|it| [(); 4].map(|()| it.begin("tools/call", call.clone())));
        for (client, ids) in clients.iter_mut().zip(ids) {
            ids.iter().for_each(|id| assert_eq!(text_of(&client.response(*id)["result"]), "ann"));
        }
        assert_eq!(issuer.refreshes(), round);
        assert_eq!(server.saw("initialize").len(), 3 * (round + 1));
    }
}

#[test]
fn a_login_outlasts_an_issuer_that_is_down_but_not_a_withdrawn_grant() {
    let (issuer, _server, home) = world("");
    log_in(&home, "ann");
    let mut client = home.client();
    assert_eq!(say(&mut client, "whoami"), "ann");
    issuer.state().access_tokens.clear();
    issuer.state().is_down = true;
    assert!(say(&mut client, "whoami").contains("503"));
    issuer.state().is_down = false;
    assert_eq!(say(&mut client, "whoami"), "ann");

    issuer.state().refresh_tokens.clear();
    issuer.state().access_tokens.clear();
    let before = issuer.refreshes();
    for _ in 0..2 {
        assert!(say(&mut client, "whoami").ends_with("`kordon login s`. The call did not run."));
    }
    assert_eq!(issuer.refreshes(), before + 1);
    assert_eq!(home.json(&["login"])[0]["status"], "expired");
}

#[test]
fn the_next_login_adds_a_scope_that_was_lacking() {
    let (issuer, _server, home) = world("");
    log_in(&home, "ann");
    let mut client = home.client();
    assert!(say(&mut client, "write").contains(r#"it wants the scope "write""#));
    assert_eq!(say(&mut client, "whoami"), "ann");
    log_in(&home, "ann");
    assert_eq!(issuer.saw("/authorize")[1]["scope"], "read write");
    assert_eq!(say(&mut client, "write"), "ann");
}

#[test]
fn only_the_answer_of_this_login_and_this_issuer_counts() {
    let (issuer, _server, home) = world("");
    let (mut login, mut browser) = (Login::start(&home), Browser::new("ann", &[]));
    let answer = browser.get(&login.line("/authorize")).next.unwrap();
    assert!(browser.get(&answer.replace("state=", "state=x")).text.contains("not the login"));
    assert!(
        browser.get(&answer.replace(&issuer.url, "https://id.example.com")).text.contains("failed")
    );
    let (is_fine, log) = login.end();
    assert!(!is_fine && log.contains("does not name the issuer"), "{log}");
    assert!(issuer.saw("/token").is_empty());

    let mut login = Login::start(&home);
    let answer = browser.get(&login.line("/authorize")).next.unwrap();
    writeln!(login.process.stdin.as_mut().unwrap(), " {answer}\r").unwrap();
    assert!(login.end().0);
}

#[test]
fn what_discovery_turns_up_is_checked() {
    let (issuer, _server, home) = world("");
    for (metadata, cause) in [
        (json!({"issuer": "https://id.example.com"}), "calls itself"),
        (json!({"code_challenge_methods_supported": ["plain"]}), "PKCE"),
        (json!({"authorization_endpoint": "https://id.internal/"}), "not a public host"),
        (json!({"authorization_endpoint": "http://id.example.com/"}), "not plain https"),
        (json!({"authorization_endpoint": "file:///authorize"}), "no valid host"),
        (json!({"registration_endpoint": null}), "set `oauth.client_id`"),
    ] {
        issuer.state().metadata = metadata;
        let run = home.run(&["login", "s", "--no-browser"]);
        assert!(run.code == Some(2) && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn a_token_does_not_follow_its_server_to_another_address() {
    let (issuer, _server, home) = world("");
    log_in(&home, "ann");
    let elsewhere = issuer.guarded_server();
    home.write("kordon/kordon.toml", &elsewhere.config(""));
    assert!(say(&mut home.client(), "whoami").contains("kordon login s"));
    assert!(elsewhere.requests().iter().all(|(head, _)| head.get("authorization").is_none()));
}

#[test]
fn client_credentials_need_no_login_and_go_to_one_issuer_only() {
    let table = |secret| {
        format!(
            "oauth = {{ grant = 'client_credentials', client_id = 'ci', client_secret = '{secret}' }}"
        )
    };
    let (issuer, _server, home) = world(&table("right"));
    issuer.state().metadata =
        json!({"token_endpoint_auth_methods_supported": ["client_secret_post"]});
    let mut client = home.client();
    assert_eq!(say(&mut client, "whoami"), "ci");
    issuer.state().access_tokens.clear();
    assert_eq!(say(&mut client, "whoami"), "ci");
    assert_eq!(issuer.saw("/token").len(), 2);

    let other = Issuer::new();
    issuer.state().successor = Some(other.url.clone());
    issuer.state().access_tokens.clear();
    assert!(say(&mut client, "whoami").contains("set `oauth.issuer`"));
    assert!(other.saw("/token").is_empty());

    let (_issuer, _server, home) = world(&table("wrong"));
    assert!(say(&mut home.client(), "whoami").contains("invalid_grant"));
}
