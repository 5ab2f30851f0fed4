//! Whether each client's servers and hook lead to Kordon.

use anyhow::Result;
use kordon_config::{Home, Machine, Source};
use kordon_setup::{Kind, Launcher, Outcome, Plan, Step, Wishes};

use super::Check;
use crate::Options;

/// Whatever `kordon init` would change is not as it should be.
pub(super) fn check(home: Home, options: &Options) -> Result<Vec<Check>> {
    // A client's own list, given as the configuration, is nothing that others point to.
    let is_own = |file: &&std::path::Path| Source::read(file).is_ok_and(|it| !it.is_json());
    let launcher = Launcher::this(home, options.config.as_deref().filter(is_own))?;
    Ok(match Plan::new(&Machine::this()?, launcher, Wishes::default()) {
        Ok(plan) => plan.steps.iter().map(judge).collect(),
        Err(error) => vec![Check::ok("client", "not checked", error).warning("mend that file")],
    })
}

fn judge(step: &Step) -> Check {
    let (client, Step { file, detail, name, .. }) = (step.client.title(), step);
    let check = |detail: &str| match step.kind {
        Kind::Server => Check::ok("client", format!("{client}, {name}"), detail),
        Kind::File => Check::ok("client", client, detail),
        Kind::Hook => Check::ok("hook", client, detail),
    };
    let init = format!("run `kordon init --client {}`", step.client);
    match (step.outcome, step.kind) {
        (Outcome::Done, Kind::Hook) => check("installed"),
        (Outcome::Done, _) => check("behind Kordon"),
        (Outcome::Move, _) => check(&format!("it bypasses Kordon, in {file}")).problem(init),
        (Outcome::Install, _) => {
            check("not installed, so Kordon asks more and sees less").warning(init)
        }
        (Outcome::Repair, _) => check(detail).problem(init),
        (Outcome::Skip, _) => check(&format!("not behind Kordon: {detail}"))
            .warning(format!("change that in {file} if you can, then {init}")),
        (Outcome::Stuck, _) => check(detail).problem(format!("mend that for {file}, then {init}")),
    }
}
