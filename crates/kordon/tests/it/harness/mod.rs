//! A home folder, a client and a server for each test.

mod client;
mod http;
mod remote;
mod server;
mod terminal;

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub(crate) use self::client::{Client, id_of, text_of, verdict_of};
pub(crate) use self::http::{CAPABILITIES, Caller, Serving};
pub(crate) use self::remote::{Remote, respond};
pub(crate) use self::server::{Mock, notify, reply, say, text_result, tool};

pub(crate) use self::terminal::Terminal;

pub(crate) const LEGACY: &str = "2025-11-25";
pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const ERAS: [&str; 2] = [LEGACY, MODERN];
/// For the tests that are about the relay and not the policy.
pub(crate) const ALLOW_ALL: &str = "allow = ['*']";

/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// Holds `kordon/` for Kordon's files, `user/` as the user's home and `work/` as the working folder.
pub(crate) struct Home {
    folder: tempfile::TempDir,
    /// A schema of its own, where `KORDON_TEST_POSTGRES` names a database to test on.
    pub database: Option<String>,
    /// Shell commands that run in Kordon's process before it does.
    prelude: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub(crate) fn new(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let database = std::env::var("KORDON_TEST_POSTGRES").ok().map(|url| {
            let schema = folder.path().file_name().unwrap().to_str().unwrap().replace('.', "");
            let create = format!("CREATE SCHEMA {schema}");
            assert!(Command::new("psql").args([&url, "-qc", &create]).status().unwrap().success());
            format!("{url}?options[search_path]={schema}")
        });
        let home = Self { folder, database, prelude: None };
        for folder in ["user", "work"] {
            std::fs::create_dir(home.path(folder)).unwrap();
        }
        home.write("kordon/kordon.toml", config);
        home
    }

    /// With `server` as `s`, and all its tools allowed.
    pub(crate) fn with(server: &Mock) -> Self {
        Self::new(&server.config("s", ALLOW_ALL))
    }

    pub(crate) fn after(self, prelude: &str) -> Self {
        Self { prelude: Some(prelude.into()), ..self }
    }

    /// Kordon dies if it takes more memory than this, or a minute of CPU time.
    pub(crate) fn capped(self, mib: usize) -> Self {
        self.after(&format!("ulimit -d {} -t 60", mib << 10))
    }

    pub(crate) fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let database = self.database.as_ref().filter(|_| relative == "kordon/kordon.toml");
        let setting = database
            .filter(|_| !text.starts_with("database"))
            .map(|url| format!("database = '{url}'\n"));
        std::fs::write(path, setting.unwrap_or_default() + text).unwrap();
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let kordon = std::env::var("KORDON_BIN").unwrap_or(env!("CARGO_BIN_EXE_kordon").into());
        let mut command = Command::new(&kordon);
        if let Some(prelude) = &self.prelude {
            command = Command::new("bash");
            command.args(["-ec", &format!("{prelude}; exec \"$0\" \"$@\""), &kordon]);
        }
        command.args(args).current_dir(self.path("work")).env_remove("KORDON_LOG");
        command.env("KORDON_HOME", self.path("kordon")).env("HOME", self.path("user"));
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Run {
        self.command(args).stdin(Stdio::null()).output().unwrap().into()
    }

    /// The report of a command that must succeed.
    pub(crate) fn json(&self, args: &[&str]) -> Value {
        let run = self.run(&[args, &["--json"]].concat());
        assert_eq!(run.code, Some(0), "{run:?}");
        serde_json::from_str(&run.stdout).unwrap()
    }
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(20));
    }
}
