//! A user's machine: a checkout, some servers, and agents that call them.

use std::collections::BTreeMap;
use std::process::Command;

use kordon_labels::Pack;
use serde_json::{Value, json};

use super::stand_ins::{Cue, stand_in};
use crate::harness::{Client, Home, LEGACY, Mock, text_result, verdict_of};

pub(super) struct Desk {
    pub home: Home,
    servers: BTreeMap<&'static str, Mock>,
    cue: Cue,
}

pub(super) struct Agent<'a> {
    pub desk: &'a Desk,
    client: Client,
}

impl Desk {
    /// Each of `servers` is a stand-in's name, and then perhaps lines for its table.
    pub(super) fn new(settings: &str, servers: &[&'static str]) -> Self {
        let (cue, mut config, mut mocks) =
            (Cue::default(), format!("{settings}\n"), BTreeMap::new());
        for server in servers {
            let (name, table) = server.split_once('\n').unwrap_or((server, ""));
            let pack = if Pack::named(name).is_ok() { name } else { "none" };
            let mock = stand_in(name, cue.clone());
            config += &mock.config(name, &format!("pack = '{pack}'\n{table}"));
            mocks.insert(name, mock);
        }
        let desk = Self { home: Home::new(&config), servers: mocks, cue };
        desk.git(&["init", "-q"]);
        desk.git(&["remote", "add", "origin", "git@github.com:example/shop.git"]);
        desk.track("README.md", "# Shop\n");
        desk
    }

    /// Puts a file in the checkout, and returns its full path.
    pub(super) fn track(&self, name: &str, text: &str) -> String {
        self.home.write(&format!("work/{name}"), text);
        self.git(&["add", name]);
        self.file(name)
    }

    pub(super) fn file(&self, name: &str) -> String {
        self.home.path("work").join(name).to_str().unwrap().into()
    }

    pub(super) fn git(&self, args: &[&str]) {
        let mut git = Command::new("git");
        git.args(args).current_dir(self.home.path("work")).env("HOME", self.home.path("user"));
        assert!(git.status().unwrap().success());
    }

    /// A new Kordon process.
    pub(super) fn agent(&self, client: &str) -> Agent<'_> {
        let command = self.home.command(&["run", "--client", client]);
        Agent { desk: self, client: Client::connect(command, LEGACY, json!({"elicitation": {}})) }
    }

    pub(super) fn cue(&self, result: Value) {
        *self.cue.lock().unwrap() = Some(result);
    }

    /// The calls that have reached the server of `tool`.
    pub(super) fn calls_beside(&self, tool: &str) -> Vec<Value> {
        self.servers[tool.split_once("__").unwrap().0].saw("tools/call")
    }

    /// Whether `text` is in any of Kordon's files.
    pub(super) fn has_stored(&self, text: &str) -> bool {
        let mut grep = Command::new("grep");
        grep.args(["-rqaiF", "--", text]).arg(self.home.path("kordon"));
        grep.status().unwrap().success()
    }
}

impl Agent<'_> {
    /// Makes a call, and answers a question with `choice`, or not at all. Returns the question and
    /// the result, having checked that the server got the call if and only if it was let through.
    #[track_caller]
    pub(super) fn call(
        &mut self,
        tool: &str,
        arguments: Value,
        choice: Option<&str>,
    ) -> (Option<String>, Value) {
        let before = self.desk.calls_beside(tool).len();
        let id = self.client.begin("tools/call", json!({"name": tool, "arguments": arguments}));
        let mut message = self.client.message(|message| !message["id"].is_null());
        let question = message["params"]["message"].as_str().map(String::from);
        if question.is_some() {
            let accept = |choice| json!({"action": "accept", "content": {"decision": choice}});
            let answer = choice.map_or(json!({"action": "cancel"}), accept);
            self.client.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": answer}));
            message = self.client.response(id);
        }
        assert!(message["error"].is_null(), "{message}");
        let result = message["result"].take();
        let sent = self.desk.calls_beside(tool).len() - before;
        assert_eq!(sent, usize::from(verdict_of(&result) == "allow"), "{result}");
        (question, result)
    }

    /// Returns the result.
    #[track_caller]
    pub(super) fn passes(&mut self, tool: &str, arguments: Value) -> Value {
        let (question, result) = self.call(tool, arguments, None);
        assert_eq!((question, verdict_of(&result)), (None, "allow"), "{result}");
        result
    }

    /// Passes, with `text` as its result.
    #[track_caller]
    pub(super) fn reads(&mut self, tool: &str, arguments: Value, text: &str) -> Value {
        self.desk.cue(text_result(text));
        self.passes(tool, arguments)
    }

    /// Returns the question, which is left open.
    #[track_caller]
    pub(super) fn asks(&mut self, tool: &str, arguments: Value) -> String {
        let (question, result) = self.call(tool, arguments, None);
        assert_eq!(verdict_of(&result), "ask", "{result}");
        question.unwrap()
    }

    #[track_caller]
    pub(super) fn is_refused(&mut self, tool: &str, arguments: Value) {
        let (_, result) = self.call(tool, arguments, None);
        assert_eq!(verdict_of(&result), "deny", "{result}");
    }
}

#[track_caller]
pub(super) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text}");
}

/// Made at run time, so that no scanner takes it for a leak.
pub(super) fn fake_token() -> String {
    ["gh", "p_", "Zq8Lm3Xv7Rt2", "Kd9Wb4Nc6Yh1", "Fs5Gj0Pe8Ua3"].concat()
}

pub(super) fn fake_password() -> String {
    ["vK7q", "Zp2m", "Xw9r", "Lt4d"].concat()
}

pub(super) fn comment(repository: &str, body: &str) -> Value {
    json!({"owner": "example", "repo": repository, "issue_number": 7, "body": body})
}
