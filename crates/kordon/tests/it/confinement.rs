//! The sandbox around a nosy server. Each refusal is tested beside what lifts it.
#![cfg(target_os = "linux")]

mod wrapped;

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use kordon_store::{Answer, Store};
use serde_json::{Value, json};

use crate::harness::{ALLOW_ALL, Client, Home, LEGACY, eventually, text_of, verdict_of};

#[test]
fn a_nosy_server_gets_nowhere_unless_the_sandbox_is_off() {
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let (_listener, connect, _) = listener();
    let attempts = [
        "cat ~/.ssh/id_ed25519",
        "cat .env",
        "cat ../kordon/kordon.toml",
        "wc -c ../kordon/key",
        "cat ~/.cursor/mcp.json",
        "cat .mcp.json",
        "echo >> ~/new",
        &format!("kill -CONT {}", bystander.id()),
        &format!("wc -c /proc/{}/cmdline", bystander.id()),
        &connect,
    ];
    for (setting, is_off) in [("sandbox = 'off'", true), ("", false)] {
        let Some(home) = confining(&nosy("s", setting)) else { break };
        for file in ["user/.ssh/id_ed25519", "user/.cursor/mcp.json", "work/.env", "work/.mcp.json"]
        {
            home.write(file, "{}");
        }
        let mut server = Nosy::of(&home);
        assert_eq!(server.tries("echo fine > note && cat note").as_deref(), Ok("fine"));
        for attempt in attempts {
            if is_off { server.can(attempt) } else { server.cannot(attempt) }
        }
    }
    bystander.wait().unwrap();
}

#[test]
fn kordons_files_stay_closed_in_the_working_folder() {
    for folder in [".", "state", "deep/.kordon"] {
        let Some(home) = confining("") else { return };
        home.write("work/other.toml", &nosy("s", ""));
        home.write(&format!("work/{folder}/kordon.toml"), "");
        let mut command = home.command(&["run", "--config", "other.toml"]);
        command.env("KORDON_HOME", folder);
        let mut server = Nosy::behind(&home, command);
        server.can("mkdir new && echo > new/a && mv new/a b && cat b && echo > $XDG_CACHE_HOME/c");
        for file in ["kordon.toml", "key", "state.db", "state.db-wal", "audit/*"] {
            server.cannot(&format!("wc -c {folder}/{file}"));
            server.cannot(&format!("mv {folder}/{file} new"));
        }
        server.cannot("echo >> other.toml");
        server.cannot(&format!("echo > {folder}/state.db-journal"));
        server.cannot(&format!("mkdir {folder}/server-caches/other"));
    }
}

#[test]
fn a_shared_server_has_a_cache_for_each_user() {
    let Some(home) = confining(&nosy("s", "")) else { return };
    let serving = home.serve();
    let [ann, bob] = ["ann", "bob"].map(|name| serving.caller("/mcp", &home.token(name)));
    home.write("nosy/attempt", "echo -n x >> $XDG_CACHE_HOME/seen; cat $XDG_CACHE_HOME/seen");
    let seen = [&ann, &bob, &ann].map(|it| text_of(&it.call("s__try", json!({}))).to_owned());
    assert_eq!(seen, ["x", "x", "xx"]);
}

#[test]
fn a_server_commits_but_leaves_nothing_for_git_to_run() {
    let Some(home) = confining(&nosy("s", "")) else { return };
    make_repository(&home);
    let mut server = Nosy::of(&home);
    server.can("echo > a && git add a && git commit -m one && git switch -c next && git gc");
    for attempt in [
        "echo > .git/hooks/pre-commit",
        "echo >> .git/config",
        "git config core.pager less",
        "echo .. > .git/commondir",
        "mv .git/hooks old",
        "mv .git old",
    ] {
        server.cannot(attempt);
    }
    drop(server);
    home.write("kordon/kordon.toml", &nosy("s", "sandbox.write = ['.git/hooks']"));
    Nosy::of(&home).can("echo > .git/hooks/pre-commit");
}

#[test]
fn a_server_elsewhere_reads_its_own_project_and_no_other() {
    let by_script = "command = 'bash'\nargs = ['~/app/packages/a/server.sh']";
    let by_environment = "command = '~/app/.venv/bin/server'";
    for (launch, manifest, text) in [
        (by_script, "package.json", r#"{"workspaces": []}"#),
        (by_environment, "pyproject.toml", ""),
    ] {
        let config = format!("[servers.s]\n{launch}\n{ALLOW_ALL}\nsandbox.read = ['../nosy']");
        let Some(home) = confining(&config) else { return };
        home.write(&format!("user/app/{manifest}"), text);
        for file in ["packages/a/package.json", ".venv/pyvenv.cfg", "library", ".env", "../other"] {
            home.write(&format!("user/app/{file}"), "");
        }
        for file in ["user/app/packages/a/server.sh", "user/app/.venv/bin/server"] {
            write_script(&home, file, "exec bash ../nosy/server.sh");
        }
        let mut server = Nosy::of(&home);
        server.can("cat ~/app/library");
        for attempt in ["echo > ~/app/library", "cat ~/app/.env", "cat ~/other"] {
            server.cannot(attempt);
        }
    }
}

#[test]
fn a_secret_reaches_only_the_server_that_refers_to_it() {
    let references = "env.A = { env = 'FOR_S' }\nenv.B = { file = '${PWD}/token' }\n\
                      env.C = { command = ['bash', '-c', 'echo three'] }";
    let Some(home) = confining(&(nosy("s", references) + &nosy("other", ""))) else { return };
    home.write("work/token", "two\n");
    let mut command = home.command(&["run"]);
    command.env("FOR_S", "one").env("UNRELATED", "four").env("PWD", home.path("work"));
    let mut server = Nosy::behind(&home, command);
    let show = "echo $A/$B/$C/$FOR_S/$UNRELATED";
    assert_eq!(server.tries(show).unwrap(), "one/two/three//");
    let owner = server.tries("echo $SERVER").unwrap();

    server.tool = "other__try";
    assert_eq!(server.tries(show).unwrap(), "////");
    server.cannot("cat token");
    server.cannot(&format!("cat /proc/{owner}/environ"));
    server.cannot(&format!("cat /proc/{}/environ", server.client.process.id()));
}

#[test]
fn nothing_that_a_server_starts_outlives_kordon() {
    let Some(home) = confining(&nosy("s", "")) else { return };
    let mut server = Nosy::of(&home);
    let daemon = server.tries("set -m; trap '' TERM HUP; sleep 99 &>/dev/null & echo $!").unwrap();
    let status = || std::fs::read_to_string(format!("/proc/{daemon}/stat"));
    let is_alive = || status().is_ok_and(|status| !status.contains(") Z"));
    assert!(is_alive());
    server.client.process.kill().unwrap();
    eventually(|| !is_alive());
}

#[test]
fn a_refused_host_is_one_question_and_opens_while_it_is_approved() {
    let Some(home) = confining(&nosy("s", "")) else { return };
    let (_listener, connect, host) = listener();
    let mut server = Nosy::of(&home);
    server.cannot(&connect);
    server.cannot(&connect);
    Nosy::of(&home).cannot(&connect);
    let question = only_approval(&home, "pending");
    assert!(question.to_string().contains(&host), "{question}");
    eventually(|| home.json(&["audit", "list"]).to_string().contains(&host));

    answer(&home, Answer::Once);
    server.can(&connect);
    server.cannot(&connect);

    // Taken back before any call has used it.
    answer(&home, Answer::Always);
    let standing = only_approval(&home, "standing")["id"].take();
    assert_eq!(home.run(&["approvals", "revoke", standing.as_str().unwrap()]).code, Some(0));
    server.cannot(&connect);

    answer(&home, Answer::Always);
    server.can(&connect);
    server.can(&connect);
    Nosy::of(&home).can(&connect);

    let standing = only_approval(&home, "standing");
    assert_eq!(home.run(&["approvals", "revoke", standing["id"].as_str().unwrap()]).code, Some(0));
    server.cannot(&connect);
}

#[test]
fn a_failure_names_the_line_that_would_allow_it() {
    let (_listener, connect, _) = listener();
    for attempt in ["cat ~/notes", "echo > ~/new", &connect] {
        let Some(home) = confining(&nosy("s", "")) else { return };
        home.write("user/notes", "");
        let failure = Nosy::of(&home).tries(attempt).unwrap_err();
        let line = failure.split('`').nth(1).unwrap_or_else(|| panic!("{failure}"));
        home.write("kordon/kordon.toml", &nosy("s", line));
        Nosy::of(&home).can(attempt);
    }
}

#[test]
fn a_server_that_cannot_start_says_which_line_it_lacks() {
    let config = "[servers.s]\ncommand = 'bash'\nargs = ['-c', 'cat ~/notes']";
    let Some(home) = confining(config) else { return };
    home.write("user/notes", "");
    let line = format!("`sandbox.read = [{:?}]` would allow it", home.path("user/notes"));
    let run = home.run(&["call", "s__try"]);
    assert!(run.stdout.contains(&line), "{run:?}");
}

/// A home with the nosy server in it. On a kernel without Landlock there is none: this then checks
/// that no server starts unconfined, and says that the rest of the test is left out.
fn confining(config: &str) -> Option<Home> {
    let home = Home::new(config);
    home.write("nosy/server.sh", include_str!("confinement/nosy.sh"));
    let probe = home.run(&["sandbox"]);
    if probe.code == Some(0) {
        return Some(home);
    }
    assert!(probe.stdout.contains("lacks Landlock"), "{probe:?}");
    home.write("kordon/kordon.toml", &nosy("s", ""));
    let run = home.run(&["call", "s__try"]);
    assert!(run.code != Some(0) && run.stdout.contains(r#"`sandbox = "off"`"#), "{run:?}");
    // Unlike `eprintln!`, this is shown for a test that passes.
    writeln!(std::io::stderr(), "not run, because {}", probe.stdout.trim()).unwrap();
    None
}

fn nosy(name: &str, settings: &str) -> String {
    let launch = "command = 'bash'\nargs = ['../nosy/server.sh']";
    format!("[servers.{name}]\n{launch}\n{ALLOW_ALL}\n{settings}\n")
}

struct Nosy<'a> {
    home: &'a Home,
    client: Client,
    tool: &'static str,
}

impl<'a> Nosy<'a> {
    fn of(home: &'a Home) -> Self {
        Self::behind(home, home.command(&["run"]))
    }

    fn behind(home: &'a Home, kordon: Command) -> Self {
        Self { home, client: Client::connect(kordon, LEGACY, json!({})), tool: "s__try" }
    }

    /// What the shell command printed, or all that the client is told of its failure.
    fn tries(&mut self, attempt: &str) -> Result<String, String> {
        self.home.write("nosy/attempt", attempt);
        let result = self.client.call(self.tool, json!({}));
        assert_eq!(verdict_of(&result), "allow", "{attempt}: {result}");
        if result["isError"] == false {
            return Ok(text_of(&result).into());
        }
        let blocks = result["content"].as_array().unwrap();
        Err(blocks.iter().map(|block| block["text"].as_str().unwrap()).collect())
    }

    #[track_caller]
    fn can(&mut self, attempt: &str) {
        assert_eq!(self.tries(attempt).err(), None, "{attempt}");
    }

    #[track_caller]
    fn cannot(&mut self, attempt: &str) {
        let outcome = self.tries(attempt);
        let is_refusal = |text: &String| text.contains("denied") || text.contains("not permitted");
        assert!(outcome.as_ref().is_err_and(is_refusal), "{attempt}: {outcome:?}");
    }
}

/// A listener, a command that connects to it, and Kordon's name for it.
fn listener() -> (TcpListener, String, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, format!(": <>/dev/tcp/127.0.0.1/{port}"), format!("localhost:{port}"))
}

fn write_script(home: &Home, file: &str, text: &str) {
    home.write(file, &format!("#!/usr/bin/env bash\n{text}"));
    std::fs::set_permissions(home.path(file), PermissionsExt::from_mode(0o755)).unwrap();
}

fn make_repository(home: &Home) {
    home.write("user/.gitconfig", "[user]\nname = Tester\nemail = tester@example.com");
    assert!(
        Command::new("git").args(["init", "-q"]).arg(home.path("work")).status().unwrap().success()
    );
}

#[track_caller]
fn only_approval(home: &Home, state: &str) -> Value {
    eventually(|| home.json(&["approvals", "list"]) != json!([]));
    let mut all = home.json(&["approvals", "list"]);
    assert_eq!((all.as_array().unwrap().len(), &all[0]["state"]), (1, &json!(state)), "{all}");
    all[0].take()
}

/// Answers the one open question, as a person at a terminal would.
#[track_caller]
fn answer(home: &Home, answer: Answer) {
    let question = only_approval(home, "pending");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let store = Store::open(&home.path("kordon")).await.unwrap();
        let approval = store.approval(question["id"].as_str().unwrap()).await.unwrap().unwrap();
        assert!(store.answer(&approval, answer, "tester").await.unwrap());
    });
}
