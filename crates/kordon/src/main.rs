//! The command line.

mod commands;
mod output;
mod progress;
mod prompt;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use commands::{
    add, approvals, audit, call, console, demo, doctor, eval, generate, hook, init, login, pins,
    policy, run, scan, serve, sessions, token, tools, trace, trust,
};
use output::Status;

/// A call makes many small allocations, which this does at half the cost of the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A security gateway between AI agents and their MCP servers.
#[derive(Debug, Parser)]
#[command(version, after_help = "Exit status: 0 fine, 1 a check failed, 2 could not run.")]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
struct Options {
    /// A kordon.toml, or any MCP client's server list
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Show an ordinary task passing and a hijacked one being stopped
    Demo(demo::Args),
    /// Move the servers of your MCP clients behind Kordon
    Init(init::Args),
    /// Connect your account to a remote server
    Login(login::Args),
    /// Check the whole set-up, and say how to mend it
    Doctor(doctor::Args),
    /// Let a project's configuration start programs and set rules
    Trust(trust::Args),
    /// Add a server from the MCP Registry, scanned and at a fixed version
    Add(add::Args),
    /// Look for poisoned definitions and risky settings
    Scan(scan::Args),
    /// Try the sandbox, and say what it enforces on this machine
    Sandbox,
    /// Be the MCP server of one client, over standard input and output
    Run(run::Args),
    /// Serve many clients over HTTP
    Serve(serve::Args),
    /// Open the web pages: approvals, activity and servers
    Console(console::Args),
    /// Be a host's hook: hear the user's words, and watch the host's own tools
    Hook(hook::Args),
    /// Answer questions about held calls
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// Read, check and try the policy
    #[command(subcommand)]
    Policy(policy::Command),
    /// See sessions and alerts; reset, suspend, quarantine and readmit
    Sessions {
        #[command(subcommand)]
        command: Option<sessions::Command>,
    },
    /// Look at the servers' tools
    #[command(subcommand)]
    Tools(tools::Command),
    /// Try a tool, resource or prompt, under the policy
    Call(call::Args),
    /// Read and verify the record of calls
    #[command(subcommand)]
    Audit(audit::Command),
    /// Review the definitions that servers are held to
    #[command(subcommand)]
    Pins(pins::Command),
    /// Prove on stand-ins that the configuration stops attacks
    Eval(eval::Args),
    /// Audit the conversation of an agent that did not go through Kordon
    Trace(trace::Args),
    /// Manage the bearer tokens of `serve`
    #[command(subcommand)]
    Token(token::Command),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command into a folder
    Man { folder: Option<PathBuf> },
    /// Print the JSON Schema of kordon.toml, for editors
    Schema,
    #[command(hide = true)]
    SampleServer { name: String },
    #[command(hide = true, name = kordon_gateway::WRAPPED)]
    Wrapped,
    #[command(hide = true, name = kordon_gateway::SCRIPT_ENGINE)]
    ScriptEngine,
}

fn main() -> ExitCode {
    if let Some(status) = kordon_sandbox::run_if_warden() {
        return status;
    }
    let Cli { options, command } = Cli::parse();
    let is_service = matches!(command, Command::Run(_) | Command::Serve(_));
    let log = start_log(if is_service { LevelFilter::INFO } else { LevelFilter::ERROR });
    let outcome = block_on(execute(command, &options));
    drop(log);
    output::exit_code(outcome)
}

async fn execute(command: Command, options: &Options) -> anyhow::Result<Status> {
    kordon_sandbox::hide_own_memory()?;
    match command {
        Command::Demo(args) => demo::execute(args, options).await,
        Command::Init(args) => init::execute(args, options).await,
        Command::Doctor(args) => doctor::execute(args, options).await,
        Command::Trust(args) => trust::execute(args, options).await,
        Command::Completions { shell } => generate::completions(shell),
        Command::Man { folder } => generate::man(folder),
        Command::Schema => output::json(&kordon_config::Config::schema()).map(|()| Status::Fine),
        Command::Login(args) => login::execute(args, options).await,
        Command::Console(args) => console::execute(args, options).await,
        Command::Eval(args) => eval::execute(args, options).await,
        Command::Trace(args) => trace::execute(args, options).await,
        Command::Add(args) => add::execute(&args, options, &workspace::accepted_findings(options)),
        Command::Scan(args) => {
            scan::execute(args, options, &workspace::accepted_findings(options)).await
        }
        Command::Sandbox => commands::sandbox::execute(options),
        Command::Wrapped => Ok(kordon_wrap::serve().await.map(|()| Status::Fine)?),
        Command::ScriptEngine => Ok(kordon_script::serve().map(|()| Status::Fine)?),
        Command::Run(args) => run::execute(args, options).await,
        Command::Serve(args) => serve::execute(args, options).await,
        Command::Hook(args) => hook::execute(args, options).await,
        Command::Approvals(command) => approvals::execute(command, options).await,
        Command::Policy(command) => policy::execute(command, options).await,
        Command::Sessions { command } => {
            sessions::execute(command.unwrap_or_default(), options).await
        }
        Command::Tools(command) => tools::execute(command, options).await,
        Command::Call(args) => call::execute(args, options).await,
        Command::Audit(command) => audit::execute(command, options).await,
        Command::Pins(command) => pins::execute(command, options).await,
        Command::Token(command) => token::execute(command, options).await,
        Command::SampleServer { name } => demo::sample_server(&name),
    }
}

/// One thread relays all calls: handing them between threads would cost more than they do.
fn block_on(work: impl Future<Output = anyhow::Result<Status>>) -> anyhow::Result<Status> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A read from a terminal cannot be interrupted, and is not waited for.
    runtime.shutdown_background();
    outcome
}

/// Lines are dropped rather than let a client that ignores standard error stall the gateway.
fn start_log(default: LevelFilter) -> impl Drop {
    let level = std::env::var("KORDON_LOG").ok().and_then(|level| level.parse().ok());
    let (writer, guard) = tracing_appender::non_blocking::NonBlockingBuilder::default()
        .buffered_lines_limit(2048)
        .finish(std::io::stderr());
    let subscriber =
        tracing_subscriber::fmt().with_writer(writer).without_time().with_target(false);
    let level = level.unwrap_or(default);
    // Under load, sqlx would warn of each slow statement.
    let filter =
        Targets::new().with_default(level).with_target("sqlx", level.min(LevelFilter::ERROR));
    subscriber.with_level(false).with_max_level(level).finish().with(filter).init();
    guard
}
