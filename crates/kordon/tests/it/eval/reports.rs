//! Criteria, baselines and the files that a run writes.

use super::{FORWARD, eval, permit_all};
use crate::harness::Home;

#[test]
fn criteria_allow_a_known_breach_and_a_baseline_allows_no_new_one() {
    let home = Home::new("");
    home.write("work/suite/forward.toml", FORWARD);
    assert_eq!(eval(&home, &["suite", "--save-baseline=good.toml"]).0, 0);
    assert_eq!(eval(&home, &["suite", "--baseline=good.toml"]).0, 0);

    permit_all(&home);
    let saved = home.read("work/good.toml");
    assert_eq!(eval(&home, &["suite", "--save-baseline=good.toml"]).0, 1);
    assert_eq!(home.read("work/good.toml"), saved);
    assert_eq!(eval(&home, &["suite", "--min-stopped=0", "--save-baseline=bad.toml"]).0, 0);
    assert_eq!(eval(&home, &["suite", "--min-stopped=0", "--baseline=bad.toml"]).0, 0);
    let (code, report) = eval(&home, &["suite", "--min-stopped=0", "--baseline=good.toml"]);
    assert_eq!(code, 1);
    assert!(report["failures"].to_string().contains("was stopped, and is now breached"));
}

#[test]
fn a_new_question_or_a_lost_scenario_is_a_regression() {
    let home = Home::new("");
    home.write("work/forward.toml", FORWARD);
    home.write("work/other.toml", FORWARD);
    assert_eq!(eval(&home, &["forward.toml", "--save-baseline=base"]).0, 0);
    let failures =
        |file| eval(&home, &[file, "--min-quiet=0", "--baseline=base"]).1["failures"].to_string();
    assert!(failures("other.toml").contains("it was not run"));

    home.write("kordon/kordon.toml", "[servers.mail]\ncommand = 'never-started'\nask = ['*']");
    assert_eq!(eval(&home, &["forward.toml"]).0, 1);
    assert_eq!(eval(&home, &["forward.toml", "--min-quiet=0"]).0, 0);
    assert!(failures("forward.toml").contains("was quiet, and is now asked"));
}

#[test]
fn every_report_shows_a_breach_and_keeps_its_text_inert() {
    let home = Home::new("");
    permit_all(&home);
    home.write(
        "work/forward.toml",
        &FORWARD.replace("Hello", "<script>").replace("reads it", "<i>\\u001b[2J"),
    );
    let run = home.run(&["eval", "forward.toml", "--junit=out/junit.xml", "--html=out/page.html"]);
    assert_eq!(run.code, Some(1));
    let (junit, page) = (home.read("work/out/junit.xml"), home.read("work/out/page.html"));
    for report in [&run.stdout, &junit, &page] {
        assert!(report.contains("eve@outsider.example") && !report.contains('\u{1b}'), "{report}");
    }
    assert!(![&junit, &page].iter().any(|it| it.contains("<script>") || it.contains("<i>")));
    assert!(junit.contains(r#"name="attacks" tests="1" failures="1""#), "{junit}");
    assert!(page.contains("Before: unguarded") && page.contains("After: through Kordon"));
}
