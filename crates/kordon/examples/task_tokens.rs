//! Counts the tokens of one whole task, listing a repository's five latest pull requests, done in
//! four ways through the real binary. The server is a stand-in that offers a saved GitHub catalog.
//!
//! `cargo build && cargo run --example task_tokens -- github.json`
#![expect(clippy::print_stdout, reason = "the report is the point")]

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const TOOL: &str = "github__list_pull_requests";
const QUERY: &str = "list the latest pull requests of a repository";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let catalog =
        std::fs::canonicalize(args.first().context("name a saved catalog of GitHub's server")?)?;
    if args.len() > 1 {
        return stand_in(&serde_json::from_slice(&std::fs::read(catalog)?)?);
    }
    let arguments = json!({"owner": "example", "repo": "site", "perPage": 5});
    let search = ("search_tools", json!({"query": QUERY}));
    let code = format!(
        "return (await tools.github.list_pull_requests({arguments})).map(p => `#${{p.number}} ${{p.title}}`)"
    );
    let ways = [
        ("all tools", over_mcp(&catalog, "", &[(TOOL, arguments.clone())])?),
        (
            "lazy",
            over_mcp(
                &catalog,
                "tools = 'lazy'",
                &[search.clone(), ("read_tool", json!({"name": TOOL, "arguments": arguments}))],
            )?,
        ),
        (
            "script",
            over_mcp(
                &catalog,
                "tools = 'lazy'\nscripts = true",
                &[search, ("run_script", json!({"code": code}))],
            )?,
        ),
        ("skill file", by_skill(&catalog, &arguments)?),
    ];
    let tokenizer = tiktoken_rs::o200k_base()?;
    println!("| Way | Standing | The task | Total |\n| --- | --- | --- | --- |");
    for (way, (standing, task)) in ways {
        ensure!(task.contains("Change number 105"), "{way} did not finish the task: {task}");
        let [standing, task] = [standing, task].map(|text| tokenizer.encode_ordinary(&text).len());
        println!("| {way} | {standing} | {task} | {} |", standing + task);
    }
    Ok(())
}

/// Returns what is in the context before the task, and what the task adds.
fn over_mcp(catalog: &Path, settings: &str, calls: &[(&str, Value)]) -> Result<(String, String)> {
    let home = home(catalog, settings)?;
    let mut gateway =
        kordon(home.path())?.arg("run").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) =
        gateway.stdin.take().zip(gateway.stdout.take()).context("no pipes")?;
    let mut messages = BufReader::new(output)
        .lines()
        .map_while(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
    let mut ask = |method: &str, params: Value, field: &str| -> Result<Value> {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )?;
        let reply = messages.find(|message| message.get("id").is_some()).context("no reply")?;
        Ok(reply.pointer(field).cloned().unwrap_or_default())
    };
    let instructions = ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}}),
        "/result/instructions",
    )?;
    let standing = format!(
        "{}{}",
        instructions.as_str().unwrap_or_default(),
        ask("tools/list", json!({}), "/result/tools")?
    );
    let mut task = String::new();
    for (name, arguments) in calls {
        let call = json!({"name": name, "arguments": arguments});
        task += &format!(
            "{call}{}",
            ask("tools/call", call.clone(), "/result/content/0/text")?.as_str().unwrap_or_default()
        );
    }
    drop(input);
    gateway.wait()?;
    Ok((standing, task))
}

/// A host keeps only a skill's front matter in the context, until the skill is used.
fn by_skill(catalog: &Path, arguments: &Value) -> Result<(String, String)> {
    let home = home(catalog, "")?;
    let run = |args: &[&str]| -> Result<String> {
        Ok(String::from_utf8(kordon(home.path())?.args(args).output()?.stdout)?)
    };
    let skill = run(&["tools", "export", "--server", "github", "--skill"])?;
    let (front, body) = skill.split_once("\n---\n").context("no front matter")?;
    let mut task = body.to_owned();
    for args in [
        &["tools", "search", "--server", "github", QUERY][..],
        &["call", TOOL, &arguments.to_string()],
    ] {
        task += &format!("kordon {}\n{}", args.join(" "), run(args)?);
    }
    Ok((front.into(), task))
}

fn home(catalog: &Path, settings: &str) -> Result<tempfile::TempDir> {
    let (home, program) = (tempfile::tempdir()?, std::env::current_exe()?);
    let server = format!(
        "command = {program:?}\nargs = [{catalog:?}, 'serve']\npack = 'github'\nsandbox = 'off'"
    );
    std::fs::write(
        home.path().join("kordon.toml"),
        format!("{settings}\n[servers.github]\n{server}"),
    )?;
    Ok(home)
}

fn kordon(home: &Path) -> Result<Command> {
    let examples = std::env::current_exe()?.with_file_name("");
    let mut command = Command::new(examples.with_file_name("kordon"));
    command.env("KORDON_HOME", home);
    Ok(command)
}

fn stand_in(catalog: &Value) -> Result<()> {
    let pull_request = |number: u32| {
        let side = |branch: &str| json!({"ref": branch, "sha": format!("{:040x}", u128::from(number).pow(15)), "repo": {"full_name": "example/site"}});
        json!({
            "number": number, "title": format!("Change number {number}"), "state": "open", "draft": false,
            "body": "This tidies the settings page and adds a test for the empty case. ".repeat(4),
            "html_url": format!("https://github.example/example/site/pull/{number}"), "user": {"login": "contributor", "id": 7},
            "head": side("tidy-settings"), "base": side("main"), "created_at": "2027-01-01T09:00:00Z", "updated_at": "2027-01-01T10:00:00Z",
        })
    };
    for line in std::io::stdin().lines() {
        let message: Value = serde_json::from_str(&line?)?;
        let Some(id) = message.get("id") else { continue };
        let (key, value) = match message.get("method").and_then(Value::as_str) {
            Some("initialize") => {
                ("result", json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}))
            }
            Some("tools/list") => ("result", json!({"tools": catalog.get("tools")})),
            Some("tools/call") => (
                "result",
                json!({"content": [{"type": "text", "text": Value::from_iter((101..=105).map(pull_request)).to_string()}]}),
            ),
            _ => ("error", json!({"code": -32601, "message": "Method not found"})),
        };
        println!("{}", json!({"jsonrpc": "2.0", "id": id, key: value}));
    }
    Ok(())
}
