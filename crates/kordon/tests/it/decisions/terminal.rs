//! A person at a pseudo-terminal.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use rustix::fs::{Mode, OFlags, open};
use rustix::pty::{grantpt, ptsname, unlockpt};

use crate::harness::Home;

pub(super) struct Terminal {
    process: Child,
    keyboard: File,
    screen: BufReader<ChildStdout>,
}

impl Terminal {
    /// Starts `kordon approvals` with these arguments.
    pub(super) fn open(home: &Home, args: &[&str]) -> Self {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let keyboard = open("/dev/ptmx", flags, Mode::empty()).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let input = open(ptsname(&keyboard, []).unwrap(), flags, Mode::empty()).unwrap();
        let mut command = home.command(&[&["approvals"], args].concat());
        let mut process =
            command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let screen = BufReader::new(process.stdout.take().unwrap());
        Self { process, keyboard: keyboard.into(), screen }
    }

    /// Returns whether the approval was taken.
    pub(super) fn approve(home: &Home, args: &[&str]) -> bool {
        Self::open(home, &[&["approve"], args].concat()).process.wait().unwrap().success()
    }

    /// The next question of `watch`.
    pub(super) fn question(&mut self) -> String {
        let lines = (&mut self.screen).lines().map(Result::unwrap);
        lines.take_while(|line| !line.starts_with("Allow [o]nce")).collect()
    }

    pub(super) fn type_in(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
