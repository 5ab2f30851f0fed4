//! Runs a command confined, with this program's streams as its own.
//!
//! ```text
//! confine STATE PACK SETTING COMMAND [ARG...]
//! confine /tmp/state - '{"write": ["."], "hosts": ["example.com"]}' curl https://example.com
//! ```
//!
//! `SETTING` is the `sandbox` setting as JSON. Without arguments, it prints the probe's report.

#![expect(clippy::print_stderr, reason = "it reports to a person")]

use std::error::Error;
use std::process::ExitCode;

use kordon_sandbox::{Context, Gate, Plan, Program, probe, run_if_warden};
use tokio::io::{AsyncBufReadExt, BufReader, copy, stdin, stdout};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    if let Some(status) = run_if_warden() {
        return Ok(status);
    }
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [state, pack, setting, command, args @ ..] = args.as_slice() else {
        eprintln!("{}", probe()?);
        return Ok(ExitCode::SUCCESS);
    };
    let context = Context {
        setting: &serde_json::from_str(setting)?,
        scope: &[],
        pack: Some(pack),
        state: state.as_ref(),
        protect: &[],
        gate: &Gate::new(|notice| eprintln!("{notice:?}")),
    };
    let program =
        Program { command: command.clone(), args: args.into(), env: [].into(), cwd: None };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(relay(Plan::new(program, context)?));
    runtime.shutdown_background();
    outcome
}

async fn relay(plan: Plan) -> Result<ExitCode, Box<dyn Error>> {
    let mut child = plan.spawn()?;
    let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut input, mut output), log) = streams.ok_or("a stream is not piped")?;
    tokio::spawn(async move { copy(&mut stdin(), &mut input).await });
    let output = tokio::spawn(async move { copy(&mut output, &mut stdout()).await });

    let mut log = BufReader::new(log).lines();
    while let Some(line) = log.next_line().await? {
        eprintln!("{line}");
        plan.explain(&line).inspect(|hint| eprintln!("  hint: {hint}"));
    }
    output.await??;
    Ok(if child.wait().await?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
