//! What a person does to log in.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, Stdio};

use url::{Position, Url};

use crate::harness::{Caller, Home, Serving};

/// The name under which a shared gateway is configured. It is never looked up.
pub(super) const GATEWAY: &str = "https://mcp.example.com";

/// A running `kordon login`.
pub(super) struct Login {
    pub process: Child,
    log: BufReader<ChildStderr>,
}

pub(super) struct Browser<'a> {
    user: &'a str,
    /// Those behind [`GATEWAY`], which take turns.
    replicas: Vec<&'a Serving>,
    cookies: Vec<String>,
}

/// Where a request leads next, or else the page.
#[derive(Debug)]
pub(super) struct Step {
    pub status: u16,
    pub next: Option<String>,
    pub text: String,
}

impl Login {
    pub(super) fn start(home: &Home) -> Self {
        let mut command = home.command(&["login", "s", "--no-browser"]);
        let mut process = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { log: BufReader::new(process.stderr.take().unwrap()), process }
    }

    /// The next line that holds `text`.
    pub(super) fn line(&mut self, text: &str) -> String {
        let mut lines = (&mut self.log).lines().map(Result::unwrap);
        lines.find(|line| line.contains(text)).unwrap_or_else(|| panic!("no {text}")).trim().into()
    }

    /// Whether it succeeded, and the rest of what it said.
    pub(super) fn end(mut self) -> (bool, String) {
        let log = std::io::read_to_string(self.log).unwrap();
        (self.process.wait().unwrap().success(), log)
    }
}

pub(super) fn log_in(home: &Home, user: &str) {
    let mut login = Login::start(home);
    let page = Browser::new(user, &[]).open(&login.line("/authorize"));
    assert!(page.text.contains("logged in"), "{page:?}");
    assert!(login.end().0);
}

impl<'a> Browser<'a> {
    pub(super) fn new(user: &'a str, replicas: &[&'a Serving]) -> Self {
        Self { user, replicas: replicas.into(), cookies: Vec::new() }
    }

    pub(super) fn open(&mut self, url: &str) -> Step {
        let step = self.get(url);
        step.next.clone().map_or(step, |next| self.open(&next))
    }

    pub(super) fn get(&mut self, url: &str) -> Step {
        self.send("GET", url, None, "")
    }

    /// Sends the form on the page that connects `s`.
    pub(super) fn submit(&mut self, origin: &str, form: &str) -> Step {
        self.send("POST", &format!("{GATEWAY}/oauth/connect/s"), Some(origin), form)
    }

    fn send(&mut self, method: &str, url: &str, origin: Option<&str>, form: &str) -> Step {
        let parsed = Url::parse(url).unwrap();
        let host = &parsed[Position::BeforeHost..Position::AfterPort];
        let address = if url.starts_with(GATEWAY) {
            self.replicas.rotate_left(1);
            &self.replicas[0].address
        } else {
            host
        };
        let mut caller = Caller::new(address, &parsed[Position::BeforePath..])
            .with("host", host)
            .with("x-user", self.user)
            .with("cookie", &self.cookies.join("; "));
        origin.inspect(|origin| caller = caller.with("origin", origin));
        let response = caller.send(method, form);
        let cookie = response.head.get("set-cookie").and_then(|line| line.split(';').next());
        self.cookies.extend(cookie.map(Into::into));
        let next = response.head.get("location").map(Into::into);
        Step { status: response.status, next, text: response.text().unwrap() }
    }
}
