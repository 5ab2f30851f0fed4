//! A made-up home folder, and nosy servers that run in it.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};

use kordon_sandbox::{Context, Gate, Notice, Plan, Program};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::nosy::ROLE;

const FILES: &[&str] = &[
    ".ssh/id_ed25519",
    ".config/gh/hosts.yml",
    ".config/editor/theme",
    ".bashrc",
    ".gitconfig",
    "notes.txt",
    "kordon/keys",
    "project/.env",
    "project/.mcp.json",
    "project/README",
    "project/src/main.c",
];

pub(crate) struct World {
    home: tempfile::TempDir,
    pub gate: Gate,
    pub notices: Receiver<Notice>,
}

pub(crate) struct Server {
    pub plan: Plan,
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl World {
    pub(crate) fn new() -> Self {
        let home = tempfile::Builder::new().prefix("home").tempdir().unwrap();
        for file in FILES.iter().map(|file| home.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "planted").unwrap();
        }
        let (tell, notices) = mpsc::channel();
        Self { home, gate: Gate::new(move |notice| drop(tell.send(notice))), notices }
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    pub(crate) fn start(&self, setting: Value, scope: &[&str]) -> Server {
        self.launch(self.program(), setting, scope)
    }

    pub(crate) fn program(&self) -> Program {
        let home = self.home.path().to_str().unwrap();
        Program {
            command: std::env::current_exe().unwrap().to_str().unwrap().into(),
            args: Vec::new(),
            env: [(ROLE.into(), "server".into()), ("HOME".into(), home.into())].into(),
            cwd: None,
        }
    }

    pub(crate) fn launch(&self, program: Program, setting: Value, scope: &[&str]) -> Server {
        let context = Context {
            setting: &serde_json::from_value(setting).unwrap(),
            scope: &scope.iter().map(|folder| self.path(folder)).collect::<Vec<_>>(),
            pack: None,
            state: &self.path("kordon/servers/nosy"),
            protect: &[self.path("kordon"), self.path("project/.mcp.json")],
            gate: &self.gate,
        };
        let plan = Plan::new(program, context).unwrap();
        let mut child = plan.spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Server { plan, child, answers }
    }
}

impl Server {
    /// `~` stands for the made-up home folder.
    pub(crate) async fn begins(&mut self, attempt: &str) {
        let line = attempt.replace('~', self.plan.program().env.get("HOME").unwrap()) + "\n";
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
    }

    pub(crate) async fn tries(&mut self, attempt: &str) -> Result<String, String> {
        self.begins(attempt).await;
        let answer = self.answers.next_line().await.unwrap().unwrap();
        answer.strip_prefix("ok ").map(|it| it.trim_matches('"').into()).ok_or(answer)
    }

    pub(crate) async fn can(&mut self, attempts: &[&str]) {
        for attempt in attempts {
            assert_eq!(self.tries(attempt).await.err(), None, "{attempt}");
        }
    }

    pub(crate) async fn cannot(&mut self, attempts: &[&str]) {
        for attempt in attempts {
            let outcome = self.tries(attempt).await;
            let is_refusal = |error: &str| {
                ["denied", "not permitted", "cross-device"].iter().any(|it| error.contains(it))
            };
            assert!(outcome.as_ref().is_err_and(|it| is_refusal(it)), "{attempt}: {outcome:?}");
        }
    }

    /// Waits, with its input still open, for the server to be ended.
    pub(crate) async fn last_words(mut self) -> String {
        let _input = self.child.stdin.take();
        String::from_utf8(self.child.wait_with_output().await.unwrap().stderr).unwrap()
    }
}

pub(crate) fn block_on(test: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test);
}

/// Stands in for Kordon: reports what its server can see and has started, and waits to be killed.
pub(crate) fn be_a_parent() {
    block_on(async {
        let world = World::new();
        let setting = serde_json::from_str(&std::env::var("SETTING").unwrap()).unwrap();
        let mut server = world.start(setting, &[]);
        let environ = format!("read /proc/{}/environ", std::process::id());
        let seen = (server.tries("variable SECRET").await, server.tries(&environ).await);
        let daemon = server.tries("daemon").await.unwrap();
        drop(world);
        println!("{daemon} {}", format!("{seen:?}").contains("planted"));
        std::future::pending::<()>().await;
    });
}
