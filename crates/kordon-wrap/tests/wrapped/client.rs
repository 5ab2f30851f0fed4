//! Starts a declaration as Kordon does, and talks to it.

use std::path::Path;

use kordon_config::{ConfigError, Source};
use kordon_sandbox::{Context, Gate, Plan, Setting};
use kordon_wrap::Declaration;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

pub(crate) const SERVE: &str = "--be-the-server";

pub(crate) struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

pub(crate) fn parse(text: &str) -> Result<Declaration, ConfigError> {
    Declaration::parse(&Source { path: "tool.toml".into(), text: text.into() })
}

impl Client {
    /// The server works in the folder `work` of `home`.
    pub(crate) async fn start(text: &str, home: &Path, env: &[(&str, &str)]) -> Self {
        let declaration = parse(text).unwrap();
        let mut program = declaration.program(&[SERVE]).unwrap();
        let env = env.iter().copied().chain([("HOME", home.to_str().unwrap())]);
        program.env.extend(env.map(|(name, value)| (name.into(), value.into())));
        std::fs::create_dir_all(program.cwd.insert(home.join("work"))).unwrap();
        let context = Context {
            setting: &Setting::default().widened(&declaration.sandbox()),
            scope: &[],
            pack: None,
            state: &home.join("state"),
            protect: &[],
            gate: &Gate::new(drop),
        };
        let mut server = Plan::new(program, context).unwrap().spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, replies };
        let greeting = client.ask("initialize", json!({"protocolVersion": "2025-06-18"})).await;
        assert_eq!(greeting["protocolVersion"], "2025-06-18");
        client
    }

    pub(crate) async fn ask(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let input = self.server.stdin.as_mut().unwrap();
        input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        let reply: Value = self.replies.next_line().await.unwrap().unwrap().parse().unwrap();
        reply.get("result").unwrap_or(&reply).clone()
    }

    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask("tools/call", json!({"name": name, "arguments": arguments})).await;
        let text = result["content"][0]["text"].as_str().unwrap().into();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    pub(crate) async fn read(&mut self, uri: &str) -> String {
        let result = self.ask("resources/read", json!({"uri": uri})).await;
        result["contents"][0]["text"].as_str().unwrap().into()
    }
}
