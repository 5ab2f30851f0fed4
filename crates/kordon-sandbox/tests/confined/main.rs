//! The sandbox against a nosy server. This one binary is the tests, the warden and that server.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "this is all test code")]

#[cfg(target_os = "linux")]
mod confinement;
mod nosy;
mod world;

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Some(status) = kordon_sandbox::run_if_warden().or_else(nosy::run_if_asked) {
        return status;
    }
    #[cfg(target_os = "linux")]
    let trials = confinement::trials();
    #[cfg(not(target_os = "linux"))]
    let trials = Vec::<libtest_mimic::Trial>::new();
    let lack = kordon_sandbox::probe().err().filter(|it| it.cause.contains("lacks Landlock"));
    lack.iter().for_each(|lack| println!("ignoring all tests, because {}", lack.cause));
    let trials = trials.into_iter().map(|it| it.with_ignored_flag(lack.is_some())).collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
