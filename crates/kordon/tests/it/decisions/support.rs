//! A server with a tool for each kind of target, and checks that it sees only what is allowed.

use serde_json::{Value, json};

use crate::harness::{Caller, Client, Home, Mock, tool, verdict_of};

/// Each tool's name, effect and one argument, which is named after its role.
const TOOLS: [(&str, &str, &str); 10] = [
    ("read", "read", "path"),
    ("write_file", "write", "output_path"),
    ("commit", "write", "working_folder"),
    ("fetch", "fetch", "url"),
    ("run", "execute", "command"),
    ("mail", "send", "recipient"),
    ("query", "read", "sql"),
    ("clone", "read", "repository"),
    ("push", "write", "branch"),
    ("pay", "pay", "amount"),
];

pub(super) struct Rig {
    pub server: Mock,
    pub home: Home,
}

impl Rig {
    /// `top` goes before the table of the server `s`, and `settings` into it.
    pub(super) fn new(top: &str, settings: &str) -> Self {
        let server = Mock::new(TOOLS.map(|(name, _, role)| tool(name, &[role])));
        let rig = Self { server, home: Home::new("") };
        rig.configure(top, settings);
        rig
    }

    pub(super) fn with_schemas<const N: usize>(tools: [(&str, Value); N], settings: &str) -> Self {
        let server = Mock::new(tools.map(|(name, mut schema)| {
            schema["type"] = "object".into();
            json!({"name": name, "inputSchema": schema})
        }));
        Self { home: Home::new(&server.config("s", settings)), server }
    }

    pub(super) fn with_rules(top: &str, rules: &str) -> Self {
        let rig = Self::new(&format!("policies = ['team.cedar']\n{top}"), "");
        rig.home.write("kordon/team.cedar", rules);
        rig
    }

    pub(super) fn configure(&self, top: &str, settings: &str) {
        // Public results keep the rules on data flow out of these tests.
        let label = |(name, effect, role)| {
            format!(
                "labels.{name} = {{ effect = '{effect}', roles.{role} = '{role}', results = 'public' }}\n"
            )
        };
        let table = self.server.config("s", &format!("{}{settings}", TOOLS.map(label).concat()));
        self.home.write("kordon/kordon.toml", &format!("{top}\n{table}"));
    }

    pub(super) fn calls(&self) -> usize {
        self.server.saw("tools/call").len()
    }

    /// Makes a call, which the server must see if and only if it is allowed.
    #[track_caller]
    pub(super) fn call(
        &self,
        client: &mut dyn Agent,
        verdict: &str,
        tool: &str,
        arguments: Value,
    ) -> Value {
        let before = self.calls();
        let result =
            client.result_of(json!({"name": format!("s__{tool}"), "arguments": arguments}));
        assert_eq!(verdict_of(&result), verdict, "{tool} {arguments}: {result}");
        assert_eq!(self.calls() - before, usize::from(verdict == "allow"), "{tool} {arguments}");
        result
    }

    /// Calls one of [`TOOLS`] with each value.
    #[track_caller]
    pub(super) fn expect(
        &self,
        client: &mut dyn Agent,
        verdict: &str,
        tool: &str,
        values: &[&str],
    ) {
        let (.., role) = TOOLS.into_iter().find(|(name, ..)| *name == tool).unwrap();
        for value in values {
            self.call(client, verdict, tool, json!({role: value}));
        }
    }

    /// A legacy session over HTTP, with a token made from `flags`.
    pub(super) fn caller(&self, serving: &crate::harness::Serving, flags: &[&str]) -> Caller {
        let token = self.home.run(&[&["token", "create"], flags].concat()).stdout;
        serving.caller("/mcp", token.trim()).in_session(json!({}))
    }

    pub(super) fn approvals(&self) -> Vec<Value> {
        serde_json::from_value(self.home.json(&["approvals", "list"])).unwrap()
    }
}

/// A client on either transport.
pub(super) trait Agent {
    fn result_of(&mut self, call: Value) -> Value;
}

impl Agent for Client {
    fn result_of(&mut self, call: Value) -> Value {
        self.result("tools/call", call)
    }
}

impl Agent for Caller {
    fn result_of(&mut self, call: Value) -> Value {
        self.request("tools/call", call).result()
    }
}
