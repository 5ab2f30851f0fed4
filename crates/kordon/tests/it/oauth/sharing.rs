//! Many users' accounts on two replicas of one gateway.

use serde_json::{Value, json};

use super::browser::{Browser, GATEWAY};
use super::issuer::Issuer;
use crate::harness::{Caller, Home, LEGACY, Remote, Serving, text_of};

struct Team {
    provider: Issuer,
    issuer: Issuer,
    server: Remote,
    replicas: [Serving; 2],
    home: Home,
}

impl Team {
    fn new() -> Self {
        let (provider, issuer) = (Issuer::new(), Issuer::new());
        let (server, table) =
            (issuer.guarded_server(), provider.provider("corp", "client_id = 'kordon'"));
        let home = Home::new(&format!("serve.url = '{GATEWAY}'\n{table}{}", server.config("")));
        Self { provider, issuer, server, replicas: [home.serve(), home.serve()], home }
    }

    fn browser<'a>(&'a self, user: &'a str) -> Browser<'a> {
        Browser::new(user, &self.replicas.each_ref())
    }

    fn connect(&self, user: &str) {
        let mut browser = self.browser(user);
        let next = browser.submit(GATEWAY, "provider=corp").next.unwrap();
        let page = browser.open(&next);
        assert!(page.text.contains(&format!("The agents of corp:{user} can now")), "{page:?}");
    }

    fn agent(&self, user: &str, replica: usize) -> Caller {
        let token = self.provider.sign(json!({"sub": user, "aud": format!("{GATEWAY}/mcp")}));
        self.replicas[replica].caller("/mcp", &token)
    }
}

fn whoami(agent: &Caller) -> String {
    text_of(&agent.call("s__whoami", json!({}))).into()
}

#[test]
fn each_user_connects_their_own_account_and_has_it_on_every_replica() {
    let team = Team::new();
    let link = format!("{GATEWAY}/oauth/connect/s");
    assert!(whoami(&team.agent("ann", 0)).contains(&link));
    assert!(team.browser("ann").get(&link).text.contains("Sign in with corp"));
    team.connect("ann");
    assert_eq!(whoami(&team.agent("ann", 0)), "ann");
    assert!(whoami(&team.agent("bob", 0)).contains(&link));
    team.connect("bob");

    team.issuer.state().access_tokens.clear();
    std::thread::scope(|scope| {
        for (user, replica) in [("ann", 0), ("bob", 0), ("ann", 1), ("bob", 1)].repeat(3) {
            let agent = team.agent(user, replica);
            scope.spawn(move || assert_eq!(whoami(&agent), user));
        }
    });
    assert_eq!(team.issuer.refreshes(), 2);
    for (head, _) in team.server.requests() {
        assert!(head.get("authorization").is_none_or(|it| it.starts_with("Bearer access-")));
    }
}

#[test]
fn nobody_sees_what_the_server_showed_another_user() {
    let team = Team::new();
    let view = |user| {
        let (agent, hello) =
            (team.agent(user, 0), json!({"protocolVersion": LEGACY, "capabilities": {}}));
        let tools = agent.in_session(json!({})).request("tools/list", json!({})).result();
        Value::from([agent.request("initialize", hello).result(), tools]).to_string()
    };
    team.connect("ann");
    let ann = view("ann");
    assert!(ann.contains("projects of ann") && ann.contains("signed in as ann"), "{ann}");
    team.connect("bob");
    let (bob, eve) = (view("bob"), view("eve"));
    assert!(bob.contains("whoami") && !bob.contains(" ann"), "{bob}");
    assert!(!eve.contains("whoami") && !eve.contains(" ann") && !eve.contains(" bob"), "{eve}");
}

#[test]
fn a_login_ends_only_once_and_in_the_browser_that_began_it() {
    let team = Team::new();
    let (mut eve, mut ann) = (team.browser("eve"), team.browser("ann"));
    let sign_in = eve.submit(GATEWAY, "provider=corp").next.unwrap();
    assert_eq!(ann.open(&sign_in).status, 400);
    let signed_in = eve.get(&sign_in).next.unwrap();
    let login = eve.get(&signed_in).next.unwrap();
    assert!(ann.open(&login).text.contains("another browser"));
    assert!(team.issuer.saw("/token").is_empty());

    let callback = eve.get(&login).next.unwrap();
    let statuses = [callback.replace("/callback/s", "/callback/t"), callback.clone(), callback];
    assert_eq!(statuses.map(|url| eve.get(&url).status), [400, 200, 400]);
    assert_eq!(whoami(&team.agent("eve", 1)), "eve");
}

#[test]
fn a_kordon_token_connects_an_account_but_not_from_another_site_or_for_a_task() {
    let team = Team::new();
    let (token, mut browser) = (team.home.token("cat"), team.browser("cat"));
    let agent = team.replicas[0].caller("/mcp", &token);
    let task = agent.at("/tasks").send("POST", json!({})).message();
    for (origin, token) in [
        ("http://localhost:3000", &*token),
        (GATEWAY, task["token"].as_str().unwrap()),
        (GATEWAY, "kordon_unknown"),
    ] {
        assert_eq!(browser.submit(origin, &format!("token={token}")).status, 400);
    }
    let next = browser.submit(GATEWAY, &format!("token={token}")).next.unwrap();
    assert_eq!(browser.open(&next).status, 200);
    assert_eq!(whoami(&agent), "cat");
    assert_eq!(team.home.json(&["login", "--identity", "cat"])[0]["status"], "connected");
}

#[test]
fn the_gateway_is_its_own_client_metadata_document_and_its_pages_keep_text_as_text() {
    let team = Team::new();
    team.issuer.state().metadata =
        json!({"registration_endpoint": null, "client_id_metadata_document_supported": true});
    team.connect("ann");
    let (asked, mut browser) = (team.issuer.saw("/authorize").remove(0), team.browser("ann"));
    let document: Value = serde_json::from_str(&browser.get(&asked["client_id"]).text).unwrap();
    assert_eq!(document["client_id"], asked["client_id"]);
    assert_eq!(document["redirect_uris"], json!([asked["redirect_uri"]]));

    let page = browser.get(&format!("{GATEWAY}/oauth/connect/%3Cb%3E"));
    assert!(page.status == 200 && !page.text.contains("<b>"), "{page:?}");
}
