//! How the interpreter's process is started, and what a script may use.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kordon_sandbox::{Context, Gate, Grants, Plan, Program, Setting};
use tokio::process::Child;

/// What the process needs beside the script's heap: its code, and messages on their way.
const OVERHEAD_MB: u32 = 256;

/// Starts any number of scripts, each in a new process.
#[derive(Clone, Debug)]
pub struct Engine {
    plan: Plan,
    pub(crate) limits: Limits,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// From start to end. Calls in flight at that moment still finish.
    pub time: Duration,
    /// The part of that in which JavaScript runs, rather than waits for a tool or a person.
    pub compute: Duration,
    pub memory_bytes: usize,
    pub stack_bytes: usize,
    pub calls: usize,
    /// Further calls wait for their turn.
    pub parallel_calls: usize,
    /// All that the script sends to Kordon, which is mostly its calls' arguments.
    pub sent_bytes: u64,
    pub output_bytes: usize,
}

impl Engine {
    /// The launch of this executable with `args`, which must make it call [`serve`](crate::serve).
    /// No setting widens or lifts its sandbox. `state` and `protect` are as in [`Context`].
    pub fn new(
        args: &[&str],
        state: &Path,
        protect: &[PathBuf],
        limits: Limits,
    ) -> io::Result<Self> {
        let program = Program {
            command: std::env::current_exe()?.to_string_lossy().into(),
            args: args.iter().map(ToString::to_string).collect(),
            env: [].into(),
            cwd: None,
        };
        // The sandbox's own cap holds even if the interpreter's does not.
        let heap_mb = u32::try_from(limits.memory_bytes >> 20).unwrap_or(u32::MAX);
        let memory_mb = heap_mb.saturating_add(OVERHEAD_MB).try_into().ok();
        let setting = &Setting::On(Grants { memory_mb, ..Grants::default() });
        let gate = &Gate::new(drop);
        let context = Context { setting, scope: &[], pack: None, state, protect, gate };
        Ok(Self { plan: Plan::new(program, context)?, limits })
    }

    pub(crate) fn spawn(&self) -> io::Result<Child> {
        // The sandbox's own message offers to turn it off, which a script cannot.
        kordon_sandbox::probe().map_err(|unavailable| {
            let kordon_sandbox::Unavailable { cause, fix } = unavailable;
            io::Error::other(format!("it runs only in the sandbox, but {cause}; {fix}"))
        })?;
        self.plan.spawn()
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_mins(5),
            compute: Duration::from_secs(10),
            memory_bytes: 128 << 20,
            stack_bytes: 1 << 20,
            calls: 100,
            parallel_calls: 8,
            sent_bytes: 32 << 20,
            output_bytes: 32 << 10,
        }
    }
}
