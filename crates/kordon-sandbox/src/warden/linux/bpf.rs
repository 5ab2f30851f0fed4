//! Compiles seccomp rules. The usual libraries either need C or cannot hand a call to a listener.

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long,
    sock_filter,
};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

/// `mseal`. Later calls have not been reviewed, so they look as absent as on an older kernel. That
/// also covers the x32 numbers.
const LAST_REVIEWED: u32 = 462;

/// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const ARGS: u32 = 16;

#[derive(Clone, Copy)]
pub(super) enum Action {
    Allow,
    Ask,
    Fail(i32),
}

/// Holds if the masked low half of an argument has this value.
#[derive(Clone, Copy)]
pub(super) struct Test {
    arg: u32,
    mask: i32,
    value: i32,
}

/// The first rule that matches decides. A call that matches none is allowed, and the kernel
/// remembers that, so it does not even run the filter.
pub(super) struct Filter(Vec<sock_filter>);

pub(super) const fn is(arg: u32, value: i32) -> Test {
    masked(arg, !0, value)
}

pub(super) const fn has(arg: u32, flag: i32) -> Test {
    masked(arg, flag, flag)
}

pub(super) const fn masked(arg: u32, mask: i32, value: i32) -> Test {
    Test { arg, mask, value }
}

impl Filter {
    pub(super) fn new() -> Self {
        let absent = finish(Action::Fail(libc::ENOSYS));
        let native = instruction(BPF_JMP | BPF_JEQ, ARCHITECTURE, 1, 0);
        let unreviewed = instruction(BPF_JMP | BPF_JGT, LAST_REVIEWED, 0, 1);
        Self(vec![load(ARCH), native, absent, load(NUMBER), unreviewed, absent])
    }

    pub(super) fn rule(&mut self, call: c_long, tests: &[Test], action: Action) {
        // A failed comparison skips the tests that are left, three instructions each, and the action.
        let require = |value, tests_left: usize| {
            instruction(BPF_JMP | BPF_JEQ, value, 0, 3 * tests_left as u8 + 1)
        };
        self.0.extend([load(NUMBER), require(call as u32, tests.len())]);
        for (Test { arg, mask, value }, left) in tests.iter().zip((0..tests.len()).rev()) {
            let mask = instruction(BPF_ALU | BPF_AND, *mask as u32, 0, 0);
            self.0.extend([load(ARGS + 8 * arg), mask, require(*value as u32, left)]);
        }
        self.0.push(finish(action));
    }

    pub(super) fn each(&mut self, calls: &[c_long], action: Action) {
        calls.iter().for_each(|&call| self.rule(call, &[], action));
    }

    pub(super) fn compile(mut self) -> Vec<sock_filter> {
        self.0.push(finish(Action::Allow));
        self.0
    }
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

fn finish(action: Action) -> sock_filter {
    let verdict = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Ask => libc::SECCOMP_RET_USER_NOTIF,
        Action::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
    };
    instruction(BPF_RET, verdict, 0, 0)
}

fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}
