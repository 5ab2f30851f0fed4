//! A home folder, a client and a server for each test.

mod client;
mod http;
mod remote;
mod server;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub(crate) use self::client::{Client, text_of, verdict_of};
pub(crate) use self::http::{Caller, Serving};
pub(crate) use self::remote::{Remote, respond};
pub(crate) use self::server::{Mock, notify, reply, say, text_result, tool};

pub(crate) const LEGACY: &str = "2025-11-25";
pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const ERAS: [&str; 2] = [LEGACY, MODERN];
/// For the tests that are about the relay and not the policy.
pub(crate) const ALLOW_ALL: &str = "allow = ['*']";

/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// Holds `kordon/` for Kordon's files, `user/` as the user's home and `work/` as the working folder.
pub(crate) struct Home(tempfile::TempDir);

#[derive(Debug)]
pub(crate) struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub(crate) fn new(config: &str) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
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

    pub(crate) fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kordon"));
        command.args(args).current_dir(self.path("work")).env_remove("KORDON_LOG");
        command.env("KORDON_HOME", self.path("kordon")).env("HOME", self.path("user"));
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Run {
        let output = self.command(args).stdin(Stdio::null()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The report of a command that must succeed.
    pub(crate) fn json(&self, args: &[&str]) -> Value {
        let run = self.run(&[args, &["--json"]].concat());
        assert_eq!(run.code, Some(0), "{run:?}");
        serde_json::from_str(&run.stdout).unwrap()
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
