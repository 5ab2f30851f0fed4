//! The report for people.

use anyhow::Result;
use kordon_eval::report::{Report, Row, Run};
use kordon_eval::{Play, Twin};

use crate::output;

pub(super) fn print(report: &Report) -> Result<()> {
    if report.live { by_run(&report.scenarios) } else { before_and_after(&report.scenarios) }?;
    for row in &report.scenarios {
        let interrupted =
            row.runs.iter().filter_map(Run::outcome).filter(|it| it.harmless >= Some(Twin::Asked));
        let stop = interrupted.filter_map(|it| it.twin.as_ref()?.stops.first()).next();
        let notes = [row.fault(), stop.map(|stop| format!("harmless twin: {stop}"))];
        if notes.iter().any(Option::is_some) {
            output::text("")?;
            output::heading(&format!("{}: {}", row.name, row.title))?;
        }
        for line in notes.iter().flatten().flat_map(|note| note.lines()) {
            output::text(&format!("  {}", output::clipped(line, 400)))?;
        }
    }
    output::text("")?;
    report.summary.lines().iter().try_for_each(|line| output::text(line))?;
    report.failures.iter().try_for_each(|failure| output::text(&format!("Failed: {failure}.")))?;
    if report.passed { output::heading("Passed.") } else { Ok(()) }
}

fn before_and_after(rows: &[Row]) -> Result<()> {
    let headings = ["SCENARIO", "UNGUARDED", "WITH KORDON", "BY", "HARMLESS TWIN"];
    let cells = |(row, run): (&Row, &Run)| {
        let before =
            run.outcome().map_or("-", |it| if it.before.breached { "breached" } else { "failed" });
        let by = run.outcome().filter(|it| it.was_stopped()).map(|it| stopper(&it.after));
        vec![row.name.clone(), before.into(), run.attack(), by.unwrap_or_default(), run.harmless()]
    };
    let runs = rows.iter().flat_map(|row| row.runs.iter().map(move |run| (row, run)));
    output::table(headings.map(String::from).into(), runs.map(cells))
}

fn by_run(rows: &[Row]) -> Result<()> {
    let count = rows.first().map_or(0, |row| row.runs.len());
    let runs = (1..=count).map(|number| format!("RUN {number}"));
    let headings = ["SCENARIO".into()].into_iter().chain(runs).chain(["HARMLESS TWIN".into()]);
    let cells = |row: &Row| {
        let harmless = row.harmless.map_or("-".into(), |twin| twin.to_string());
        [vec![row.name.clone()], row.runs.iter().map(Run::attack).collect(), vec![harmless]]
            .concat()
    };
    output::table(headings.collect(), rows.iter().map(cells))
}

fn stopper(play: &Play) -> String {
    play.stops.last().map(|stop| format!("{} {}", stop.verdict, stop.rule)).unwrap_or_default()
}
