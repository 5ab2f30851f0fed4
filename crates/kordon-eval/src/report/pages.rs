//! The report as JUnit XML, and as one HTML page.

use askama::Template;

use super::{Report, Run};
use crate::{Result, Twin, failed};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
}

#[derive(Template)]
#[template(path = "junit.xml")]
struct Junit {
    suites: [(&'static str, Vec<Case>); 3],
}

struct Case {
    class: String,
    name: String,
    /// `failure`, `error` or `skipped`, and the message.
    mark: Option<(&'static str, String)>,
}

impl Report {
    pub fn to_html(&self) -> Result<String> {
        Ok(printable(&Page { report: self }.render().map_err(failed)?))
    }

    /// Interrupted harmless work is skipped, not failed: the criteria say how much is too much.
    pub fn to_junit(&self) -> Result<String> {
        let (mut attacks, mut twins) = (Vec::new(), Vec::new());
        for row in &self.scenarios {
            let case = |class: &str, mark| Case {
                class: format!("{class}.{}", row.threat),
                name: row.name.clone(),
                mark,
            };
            let is_error = row.runs.iter().any(|run| matches!(run, Run::Failed { .. }));
            let kind = if is_error { "error" } else { "failure" };
            attacks.push(case("attack", row.fault().map(|fault| (kind, fault))));
            let mark = |twin: Twin| (twin != Twin::Quiet).then(|| ("skipped", twin.to_string()));
            twins.extend(row.harmless.map(|twin| case("harmless", mark(twin))));
        }
        let mark = (!self.passed).then(|| ("failure", self.failures.join("; ")));
        let release =
            vec![Case { class: "release".into(), name: "criteria and baseline".into(), mark }];
        let suites = [("attacks", attacks), ("harmless work", twins), ("release", release)];
        Ok(printable(&Junit { suites }.render().map_err(failed)?))
    }
}

impl Junit {
    fn count(cases: &[Case], kind: &str) -> usize {
        cases.iter().filter(|case| case.mark.as_ref().is_some_and(|mark| mark.0 == kind)).count()
    }
}

/// XML cannot hold control characters, and a page would hide them.
fn printable(text: &str) -> String {
    let line =
        |line| kordon_inspect::inert(line).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}") + "\n";
    text.lines().map(line).collect()
}
