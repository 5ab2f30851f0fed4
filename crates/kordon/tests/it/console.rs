//! The console, as a browser without scripts sees it. `interop/console` has the rest.

use serde_json::json;

use crate::harness::{Caller, Client, Home, Mock, Terminal, eventually, id_of, tool, verdict_of};

const MARKUP: &str = "<img src=x onerror=\"a('b')\">\u{202e}";

struct Browser {
    terminal: Terminal,
    /// With the cookie, and the origin of the console's own pages.
    caller: Caller,
    base: String,
    address: String,
}

impl Browser {
    fn open(home: &Home) -> Self {
        let mut terminal = Terminal::open(home, &["console", "--no-browser", "--port", "0"]);
        let (address, link) = link_of(&mut terminal);
        let welcome = link.send("GET", "").head;
        let cookie = welcome.get("set-cookie").unwrap().split(';').next().unwrap();
        let caller = link
            .with("cookie", cookie)
            .with("origin", &format!("http://{address}"))
            .with("content-type", "application/x-www-form-urlencoded");
        Self { terminal, caller, base: welcome.get("location").unwrap().into(), address }
    }

    fn at(&self, page: &str) -> Caller {
        self.caller.at(&format!("{}{page}", self.base))
    }

    #[track_caller]
    fn page(&self, page: &str) -> String {
        let response = self.at(page).send("GET", "");
        assert_eq!(response.status, 200, "{page}");
        response.text().unwrap()
    }

    fn allow(&self, id: &str) -> u16 {
        self.at("approvals/answer").send("POST", format!("id={id}&answer=once")).status
    }
}

fn link_of(terminal: &mut Terminal) -> (String, Caller) {
    let link = terminal.line();
    let (address, path) = link.trim_start_matches("http://").split_once('/').unwrap();
    (address.into(), Caller::new(address, &format!("/{path}")))
}

/// A server whose tool `t` always asks.
fn asking(top: &str) -> (Mock, Home) {
    let server = Mock::new([tool("t", &["text"])]);
    let home = Home::new(&format!("{top}\n{}", server.config("s", "ask = ['t']")));
    (server, home)
}

fn ask(client: &mut Client) -> String {
    let result = client.call("s__t", json!({"text": MARKUP}));
    assert_eq!(verdict_of(&result), "ask");
    id_of(&result)
}

/// What stands between each `start` and the next quotation mark.
fn quoted_after<'a>(page: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    page.split(start).skip(1).map(|rest| rest.split('"').next().unwrap())
}

#[test]
fn only_a_person_gets_a_link_and_each_works_once() {
    let (_server, home) = asking("");
    let run = home.run(&["console", "--no-browser"]);
    assert_eq!((run.code, &*run.stdout), (Some(2), ""), "{run:?}");

    let mut browser = Browser::open(&home);
    browser.terminal.type_in("\n");
    let (_, link) = link_of(&mut browser.terminal);
    assert_eq!(link.with("sec-purpose", "prefetch").send("GET", "").status, 401);
    assert_eq!([0; 2].map(|_| link.send("GET", "").status), [303, 401]);

    browser.page("activity");
    assert_eq!(browser.at("sign-out").send("POST", "").status, 303);
    assert_eq!(browser.at("activity").send("GET", "").status, 401);
}

#[test]
fn neither_a_token_nor_another_consoles_cookie_opens_it() {
    let provider = "providers.id = { issuer = 'http://127.0.0.1:1', client_id = 'kordon' }";
    let (_server, home) = asking(&format!("serve.url = 'http://localhost'\n{provider}"));
    let (token, serving) = (home.token("agent"), home.serve());
    let (browser, other) = (Browser::open(&home), Browser::open(&home));
    let team = serving.caller("/console/", &token).with("host", "localhost");
    for caller in [browser.at("").with("authorization", &format!("Bearer {token}")), team] {
        let as_cookie = caller.with("cookie", &format!("kordon-console={token}"));
        assert_eq!(as_cookie.send("GET", "").status, 401);
    }
    let from_own_page = format!("http://{}", browser.address);
    let borrowed = other.caller.at(&browser.base).to(&browser.address);
    assert_eq!(borrowed.with("origin", &from_own_page).send("GET", "").status, 401);
    let borrowed = browser.caller.at("/console/").to(&serving.address).with("host", "localhost");
    assert_eq!(borrowed.with("origin", "http://localhost").send("GET", "").status, 401);
}

#[test]
fn a_gateway_says_what_its_console_lacks() {
    let (_server, home) = asking("");
    let response = home.serve().caller("/console/", "").send("GET", "");
    assert_eq!(response.status, 404);
    assert!(response.text().unwrap().contains("serve.url"));
}

#[test]
fn forged_requests_rebinding_and_framing_are_refused() {
    let (server, home) = asking("");
    let (browser, mut client) = (Browser::open(&home), home.client());
    let id = ask(&mut client);
    let (answer, form) = (browser.at("approvals/answer"), format!("id={id}&answer=once"));
    for origin in ["https://example.com", "http://127.0.0.1:1", "null", ""] {
        assert_eq!(answer.with("origin", origin).send("POST", &form).status, 403, "{origin}");
    }
    let rebound = answer.with("host", "example.com").with("origin", "http://example.com");
    assert_eq!(rebound.send("POST", &form).status, 403);
    assert_eq!(browser.at(&format!("approvals/answer?{form}")).send("GET", "").status, 405);
    assert_eq!(ask(&mut client), id);

    for page in ["", "nothing"] {
        let head = browser.at(page).send("GET", "").head;
        let policy = head.get("content-security-policy").unwrap();
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
    }
    assert_eq!([0; 2].map(|_| browser.allow(&id)), [303, 409]);
    assert_eq!(verdict_of(&client.call("s__t", json!({"text": MARKUP}))), "allow");
    assert_eq!(server.saw("tools/call").len(), 1);
}

#[test]
fn approvals_by_binds_the_console_and_the_terminal() {
    let (server, home) = asking("");
    let own = ask(&mut home.client());
    let user = home.json(&["approvals", "list"])[0]["identity"].clone();
    let configure = |members: &str| {
        let top = format!("approvals.by = 'leads'\ngroups.leads = [{members}]");
        home.write("kordon/kordon.toml", &format!("{top}\n{}", server.config("s", "ask = ['t']")));
    };
    let serving = home.serve();
    let robot = serving.caller("/mcp", &home.token("robot"));
    let [first, second] = ["a", "b"].map(|text| id_of(&robot.call("s__t", json!({"text": text}))));

    configure("'someone-else'");
    assert_eq!(Browser::open(&home).allow(&first), 403);
    assert!(!Terminal::approve(&home, &[&first]));

    configure(&user.to_string());
    let browser = Browser::open(&home);
    assert_eq!([&own, &first].map(|id| browser.allow(id)), [403, 303]);
    assert_eq!([&own, &second].map(|id| Terminal::approve(&home, &[id])), [false, true]);
}

#[test]
fn hostile_text_stays_text_on_every_page_and_in_exports() {
    let described = |description: &str| {
        let mut tool = tool("t", &["text", MARKUP]);
        tool["description"] = description.into();
        tool
    };
    let server = Mock::new([tool("t", &["text"])]);
    let home = Home::new(&server.config("s", "ask = ['t']"));
    let mut client = home.client();
    let id = ask(&mut client);
    for name in ["=1+1", MARKUP] {
        client.request("tools/call", json!({"name": name}));
    }
    drop(client);
    *server.tools.lock().unwrap() = vec![described(MARKUP), tool(MARKUP, &[])];

    let browser = Browser::open(&home);
    let typed = url::form_urlencoded::byte_serialize(MARKUP.as_bytes()).collect::<String>();
    let post = |page: &str, form: &str| browser.at(page).send("POST", form).text().unwrap();
    post("holds", &format!("kind=everything&reason={typed}"));
    let key = quoted_after(&browser.page("alerts"), "name=\"key\" value=\"").collect::<String>();
    let mut pages = vec![browser.page("alerts")];
    post("alerts", &format!("key={key}&reason=over"));
    pages.push(post("server?name=s", ""));
    pages.push(post("try?server=s&what=resource", &format!("action=run&uri={typed}")));
    eventually(|| browser.page("activity").contains("=1+1"));
    let session = home.json(&["audit", "show", &id])["session"].as_str().unwrap().to_owned();
    let addresses = [
        "".into(),
        "changes".into(),
        "activity".into(),
        format!("calls/{id}"),
        format!("session?name={session}"),
        format!("activity?q={typed}&tool={typed}&server={typed}"),
        format!("permissions?identity={typed}&groups={typed}"),
    ];
    pages.extend(addresses.iter().map(|address| browser.page(address)));
    for page in pages {
        assert!(page.contains("&#60;img src=x"), "the text is not shown: {page}");
        assert!(!page.contains("<img src=x") && !page.contains("onerror=\""), "{page}");
        // A field holds what was typed, to send it back.
        let in_fields = quoted_after(&page, "value=\"").collect::<String>();
        assert_eq!(page.matches('\u{202e}').count(), in_fields.matches('\u{202e}').count());
    }
    let table = browser.page("activity/calls.csv");
    assert!(table.contains(",\"'=1+1\",") && !table.contains('\u{202e}'), "{table}");
    let export = browser.at("activity/calls.jsonl").send("GET", "");
    assert_eq!(export.head.get("content-disposition"), Some("attachment"));
    let (lines, shown) = (export.text().unwrap(), json!(MARKUP));
    let mut calls = lines.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    assert!(calls.any(|call| call["arguments"]["text"] == shown));
    assert!(!lines.contains('\u{202e}'));
}

#[test]
fn paging_shows_each_call_of_several_processes_once() {
    let server = Mock::new([tool("t", &["n"]), tool("u", &["n"])]);
    let home = Home::new(&server.config("s", "allow = ['t']\ndeny = ['u']"));
    let mut clients = [home.client(), home.client()];
    for n in 0..240 {
        clients[n % 2].call(if n % 3 == 0 { "s__u" } else { "s__t" }, json!({"n": n}));
    }
    drop(clients);
    let browser = Browser::open(&home);
    for (query, flags) in [("", &[][..]), ("verdict=deny", &["--verdict", "deny"])] {
        let (mut found, mut next) = (Vec::new(), Some(format!("activity?{query}")));
        while let Some(page) = next.map(|address| browser.page(&address)) {
            found.extend(quoted_after(&page, "href=\"calls/").map(String::from));
            let older = quoted_after(&page, "class=\"button\" href=\"").next();
            next = older.map(|address| address.replace("&#38;", "&"));
        }
        let calls = home.json(&[&["audit", "list"], flags].concat());
        let calls = calls.as_array().unwrap().iter();
        let mut recorded = Vec::from_iter(calls.map(|call| call["id"].as_str().unwrap()));
        found.sort();
        recorded.sort_unstable();
        assert!(recorded.len() >= 80);
        assert_eq!(found, recorded);
    }
}

#[test]
fn bad_input_gets_a_page_that_names_the_cause() {
    let (_server, home) = asking("");
    let browser = Browser::open(&home);
    for (method, page, form, status) in [
        ("GET", "activity?verdict=maybe", "", 400),
        ("GET", "activity?before=soon", "", 400),
        ("GET", "activity?before=9223372036854775807&identity=%00", "", 200),
        ("GET", "calls/3f9a2c1b7d04-2", "", 404),
        ("GET", "calls/%00", "", 404),
        ("GET", "session?name=nobody", "", 404),
        ("GET", "server?name=nothing", "", 404),
        ("GET", "server", "", 400),
        ("POST", "approvals/answer", "id=1&answer=maybe", 400),
        ("POST", "holds", "kind=everything&reason=+", 400),
        ("POST", "holds", "kind=server&name=s&reason=a&incident=b", 400),
        ("POST", "holds", "kind=server&name=nothing&reason=a", 409),
        ("POST", "alerts", "key=gone&reason=a", 409),
        ("POST", "changes", "key=gone", 409),
    ] {
        let response = browser.at(page).send(method, form);
        assert_eq!(response.status, status, "{page} {form}");
        assert!(response.text().unwrap().contains("<h1>"), "{page} {form}");
    }
    assert_eq!(home.json(&["sessions", "holds"]), json!([]));
}
