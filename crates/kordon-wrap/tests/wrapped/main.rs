//! Declarations, served confined. This one binary is the tests, the warden, the server and `yc`.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::print_stdout,
    reason = "this is all test code"
)]

mod client;
mod git;
mod limits;
mod mistakes;
mod stand_in;
mod yc;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($($module:ident::$test:ident,)*) => {
        vec![$(Trial::test(concat!(stringify!($module), "::", stringify!($test)), || {
            block_on($module::$test());
            Ok(())
        })),*]
    };
}

fn main() -> ExitCode {
    if let Some(status) = kordon_sandbox::run_if_warden() {
        return status;
    }
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.first().map(String::as_str) {
        Some(client::SERVE) => block_on(async { kordon_wrap::serve().await.unwrap() }),
        Some("--format=json") => stand_in::run(&args),
        _ => return libtest_mimic::run(&Arguments::from_args(), all()).exit_code(),
    }
    ExitCode::SUCCESS
}

fn all() -> Vec<Trial> {
    let lack = kordon_sandbox::probe().err().filter(|it| it.cause.contains("lacks Landlock"));
    lack.iter().for_each(|lack| println!("ignoring confined tests, because {}", lack.cause));
    let confined = trials![
        git::changes_are_staged_committed_and_listed,
        git::a_value_is_one_argument_and_never_an_option,
        limits::time_and_output_are_capped,
        limits::the_command_is_confined,
        yc::machines_are_listed_and_idle_ones_found,
        yc::only_the_sandbox_folder_is_changed,
    ];
    let mut all =
        trials![mistakes::each_has_a_line_and_a_hint, yc::effects_and_masking_are_declared,];
    all.extend(confined.into_iter().map(|it| it.with_ignored_flag(lack.is_some())));
    all
}

fn block_on(work: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work);
}
