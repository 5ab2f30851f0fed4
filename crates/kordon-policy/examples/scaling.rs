//! Times decisions under 10 and under 1,000 rules, each for its own one of 1,000 tools.
//!
//! The rules read the call's targets, so no answer is remembered and Cedar runs every time.

use std::error::Error;
use std::hint::black_box;
use std::io::{Write, stdout};
use std::sync::Arc;
use std::time::Instant;

use kordon_labels::{Normal, Role, Target};
use kordon_policy::{Action, Facts, Policy, Profile, RuleFile, Subject};

const TOOLS: usize = 1000;
const FEW: usize = 10;
const ROUNDS: usize = 5;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    writeln!(stdout(), "rules by   count   load ms   first call µs   later call µs")?;
    compare("scope", |n| format!(r#"resource == Tool::"s__t{n}") when {{"#))?;
    compare("condition", |n| format!(r#"resource) when {{ resource.name == "t{n}" &&"#))
}

fn compare(style: &str, selector: fn(usize) -> String) -> Result<()> {
    let rule = |n| {
        let test = format!(r#"context.ids.contains("locked-{n}")"#);
        format!("forbid (principal, action == Action::\"call\", {} {test} }};\n", selector(n))
    };
    // The best of several turns, since other work on the machine only ever adds time.
    let mut best = [[f64::MAX; 3]; 2];
    for _ in 0..ROUNDS {
        for (count, best) in [FEW, TOOLS].into_iter().zip(&mut best) {
            let times = measure((0..count).map(rule).collect())?;
            best.iter_mut().zip(times).for_each(|(best, time)| *best = time.min(*best));
        }
    }
    for (count, [load, first, later]) in [FEW, TOOLS].into_iter().zip(best) {
        writeln!(
            stdout(),
            "{style:<9} {count:>6} {:>9.1} {first:>15.1} {later:>15.1}",
            load / 1e3
        )?;
    }
    let [few, many] = best.map(|[_, first, later]| (first, later));
    Ok(writeln!(stdout(), "{:<26} {:>15.2} {:>15.2}", "ratio", many.0 / few.0, many.1 / few.1)?)
}

/// Microseconds to load the rules, for a tool's first decision, and for a later one. Only tools that
/// have a rule in both policies are called.
fn measure(rules: String) -> Result<[f64; 3]> {
    let start = Instant::now();
    let files = vec![RuleFile::new("rules", rules)];
    let policy = Policy::new(Profile::Standard, [], files, Default::default())?;
    let load = start.elapsed().as_secs_f64() * 1e6;

    let (principal, value) = (Arc::default(), Normal::ObjectId("open".into()));
    let targets =
        [Target { argument: "id".into(), role: Role::ObjectId, written: "open".into(), value }];
    let subject =
        |n| Subject { action: Action::Call, server: "s".into(), tool: format!("t{n}").into() };
    let subjects: Vec<_> = (0..FEW).map(subject).collect();
    let decide = |calls: usize| {
        let start = Instant::now();
        for subject in subjects.iter().cycle().take(calls) {
            black_box(
                policy.judge(&Facts { targets: &targets, ..Facts::bare(&principal, subject) }),
            );
        }
        start.elapsed().as_secs_f64() * 1e6 / calls as f64
    };
    Ok([load, decide(FEW), decide(10 * FEW)])
}
