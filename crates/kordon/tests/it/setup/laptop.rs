//! A user's machine, with Kordon in its usual folders and a server that only their shell finds.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kordon_setup::{DESKTOP_PATH, Document};
use rustix::fs::{Mode, OFlags, open};
use rustix::pty::{grantpt, ptsname, unlockpt};
use serde_json::{Value, json};

use crate::harness::{Client, Home, LEGACY, Run, text_of};

pub(super) const CONFIG: &str = "user/.config/kordon/kordon.toml";
pub(super) const CURSOR: &str = "user/.cursor/mcp.json";
/// Works where there is no sandbox too.
pub(super) const INIT: &[&str] = &["init", "--yes", "--unconfined", "*"];

pub(super) struct Laptop(pub Home);

pub(super) fn list(name: &str, entry: Value) -> String {
    format!("{:#}\n", json!({"mcpServers": {name: entry}}))
}

/// A list with the one server `notes`.
pub(super) fn notes() -> String {
    list("notes", json!({"command": "whereabouts"}))
}

/// Each step of a report as `NAME OUTCOME`.
pub(super) fn outcomes(run: &Run) -> Vec<String> {
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    let line = |step: &Value| format!("{} {}", step["name"], step["outcome"]).replace('"', "");
    report["steps"].as_array().unwrap().iter().map(line).collect()
}

pub(super) fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Laptop {
    pub(super) fn with(files: &[(&str, &str)]) -> Self {
        let home = Home::new("");
        home.write("tools/whereabouts", include_str!("whereabouts.sh"));
        fs::set_permissions(home.path("tools/whereabouts"), Permissions::from_mode(0o755)).unwrap();
        files.iter().for_each(|(file, text)| home.write(file, text));
        Self(home)
    }

    /// Nothing is inherited, since a variable could lead to the real files of whoever runs the tests.
    pub(super) fn shell(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let path = format!("{}:{}", self.0.path("tools").display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(self.0.path("work")).env_clear();
        command.env("HOME", self.0.path("user")).env("PATH", path);
        command
    }

    pub(super) fn kordon(&self, args: &[&str]) -> Command {
        self.shell(env!("CARGO_BIN_EXE_kordon"), args)
    }

    #[track_caller]
    pub(super) fn run(&self, code: i32, args: &[&[&str]]) -> Run {
        let run = finish(&mut self.kordon(&args.concat()));
        assert_eq!(run.code, Some(code), "{run:#?}");
        run
    }

    /// At a terminal, where `keys` have been typed.
    pub(super) fn typing(&self, args: &[&str], keys: &str) -> Run {
        Self::typing_into(&mut self.kordon(args), keys)
    }

    pub(super) fn typing_into(command: &mut Command, keys: &str) -> Run {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let mut keyboard = File::from(open("/dev/ptmx", flags, Mode::empty()).unwrap());
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let input = open(ptsname(&keyboard, []).unwrap(), flags, Mode::empty()).unwrap();
        // A question too many meets the end of the input.
        keyboard.write_all(format!("{keys}\x04").as_bytes()).unwrap();
        finish(command.stdin(input))
    }

    /// Puts the files of the working folder under version control.
    pub(super) fn commit(&self) {
        for args in [&["init", "-q"][..], &["add", "--force", "."]] {
            assert_eq!(finish(&mut self.shell("git", args)).code, Some(0));
        }
    }

    pub(super) fn can_confine(&self) -> bool {
        let probe = finish(&mut self.kordon(&["sandbox"]));
        if probe.code != Some(0) {
            // Unlike `eprintln!`, this is shown for a test that passes.
            writeln!(std::io::stderr(), "not run, because {}", probe.stdout.trim()).unwrap();
        }
        probe.code == Some(0)
    }

    pub(super) fn settings(&self, file: &str) -> Value {
        Document::read(&self.0.path(file)).unwrap().settings().clone()
    }

    /// Starts an entry as an app on the desktop does, which fills in `variables` itself.
    pub(super) fn start(&self, entry: &Value, variables: &[(&str, &str)]) -> Client {
        let args = entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
        let program = entry["command"].as_str().unwrap();
        let mut command = self.shell(program, &Vec::from_iter(args));
        command.current_dir(self.0.path("user")).env("PATH", DESKTOP_PATH).stderr(Stdio::null());
        for (name, value) in entry["env"].as_object().into_iter().flatten() {
            let value = value.as_str().unwrap();
            command.env(name, variables.iter().find(|it| it.0 == value).map_or(value, |it| it.1));
        }
        Client::connect(command, LEGACY, json!({}))
    }

    /// What the server behind an entry says of itself.
    pub(super) fn whereabouts(&self, entry: &Value, variables: &[(&str, &str)]) -> String {
        text_of(&self.start(entry, variables).call("get_status", json!({}))).into()
    }

    /// The mode and bytes of every file outside Kordon's state.
    pub(super) fn snapshot(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let (mut files, mut rest) =
            (BTreeMap::new(), vec![self.0.path("user"), self.0.path("work")]);
        while let Some(path) = rest.pop() {
            if path.is_file() {
                let mode = path.metadata().unwrap().permissions().mode();
                files.insert(path.clone(), (mode, fs::read(path).unwrap()));
            } else if !path.ends_with(".local") && !path.ends_with(".cache") {
                rest.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            }
        }
        files
    }
}
