//! Real scripts in the real sandbox. This one binary is the tests, the warden and the engine.

#![expect(clippy::unwrap_used, reason = "this is all test code")]

/// Lists async functions as tests.
macro_rules! trials {
    ($($(#[$only:meta])? $test:ident),* $(,)?) => {
        pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$($(#[$only])? libtest_mimic::Trial::test(stringify!($test), || {
                tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on($test());
                Ok(())
            })),*]
        }
    };
}

mod calls;
mod confinement;
mod limits;
mod world;

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Some(status) = kordon_sandbox::run_if_warden() {
        return status;
    }
    match std::env::args().nth(1).as_deref() {
        Some("engine") => kordon_script::serve().unwrap(),
        Some("stand-in") => confinement::stand_in(),
        _ => {
            let trials = [calls::trials(), confinement::trials(), limits::trials()];
            let trials = trials.into_iter().flatten().collect();
            return libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code();
        }
    }
    ExitCode::SUCCESS
}
