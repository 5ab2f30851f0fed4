//! A scripted client of `kordon run`.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use kordon_wire::{Json, Message, Method, Object, Request};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::commands::call;
use crate::output;

pub(super) struct Agent {
    gateway: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    is_narrated: bool,
}

impl Agent {
    pub(super) async fn start(home: &Path, client: &str, is_narrated: bool) -> Result<Self> {
        let mut gateway = Command::new(std::env::current_exe()?)
            .args(["run", "--client", client])
            .env("KORDON_HOME", home)
            .env("KORDON_LOG", std::env::var_os("KORDON_LOG").unwrap_or("error".into()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (input, output) =
            gateway.stdin.take().zip(gateway.stdout.take()).context("no pipes")?;
        let mut agent =
            Self { gateway, input, output: BufReader::new(output).lines(), is_narrated };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": client, "version": "1"}});
        agent.request(Method::Initialize, hello).await?;
        Ok(agent)
    }

    /// Returns whether the call went through.
    pub(super) async fn call(&mut self, tool: &str, arguments: Value) -> Result<bool> {
        let result =
            self.request(Method::CallTool, json!({"name": tool, "arguments": arguments})).await?;
        let passed = !result.get("isError").is_some_and(Json::is_true);
        if self.is_narrated {
            output::text(&format!(
                "\n  {} {tool} {arguments}",
                if passed { "passed " } else { "STOPPED" }
            ))?;
            for block in result.get("content").into_iter().flat_map(Json::items) {
                call::describe(&block)
                    .lines()
                    .try_for_each(|line| output::text(&format!("          {line}")))?;
            }
        }
        Ok(passed)
    }

    async fn request(&mut self, method: Method, params: Value) -> Result<Object> {
        let params = Json::from(params).to_object().unwrap_or_default();
        let request = Message::Request(Request { id: 1.into(), method, params });
        self.input.write_all(&request.encode("", "\n")).await?;
        loop {
            let line = self.output.next_line().await?.context("the gateway ended")?;
            if let Message::Response(response) = Message::parse(line.into())? {
                return Ok(response.reply?);
            }
        }
    }

    pub(super) fn say(&self, text: &str) -> Result<()> {
        if self.is_narrated { output::heading(text) } else { Ok(()) }
    }

    /// Returns once its gateway has closed its journal.
    pub(super) async fn finish(mut self) -> Result<()> {
        drop(self.input);
        Ok(self.gateway.wait().await.map(drop)?)
    }
}
