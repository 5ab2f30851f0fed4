//! A person at a pseudo-terminal.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, ChildStdout, Stdio};

use rustix::fs::{Mode, OFlags, open};
use rustix::pty::{grantpt, ptsname, unlockpt};

use super::{Home, Run};

pub(crate) struct Terminal {
    process: Child,
    keyboard: File,
    screen: BufReader<ChildStdout>,
}

impl Terminal {
    pub(crate) fn open(home: &Home, args: &[&str]) -> Self {
        let ((keyboard, input), mut command) = (pseudo_terminal(), home.command(args));
        let mut process =
            command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let screen = BufReader::new(process.stdout.take().unwrap());
        Self { process, keyboard, screen }
    }

    /// Runs a command that wants a person, and asks them nothing.
    pub(crate) fn run(home: &Home, args: &[&str]) -> Run {
        let (_keyboard, input) = pseudo_terminal();
        home.command(args).stdin(input).output().unwrap().into()
    }

    /// Returns whether the approval was taken.
    pub(crate) fn approve(home: &Home, args: &[&str]) -> bool {
        Self::run(home, &[&["approvals", "approve"], args].concat()).code == Some(0)
    }

    /// The next question of `approvals watch`.
    pub(crate) fn question(&mut self) -> String {
        let lines = (&mut self.screen).lines().map(Result::unwrap);
        lines.take_while(|line| !line.starts_with("Allow [o]nce")).collect()
    }

    pub(crate) fn line(&mut self) -> String {
        (&mut self.screen).lines().next().unwrap().unwrap()
    }

    pub(crate) fn type_in(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The person's end, and the program's.
fn pseudo_terminal() -> (File, OwnedFd) {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let keyboard = open("/dev/ptmx", flags, Mode::empty()).unwrap();
    grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
    let input = open(ptsname(&keyboard, []).unwrap(), flags, Mode::empty()).unwrap();
    (keyboard.into(), input)
}
