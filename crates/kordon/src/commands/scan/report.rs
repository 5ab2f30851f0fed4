//! Findings, for people.

use std::io::{self, Write};
use std::path::Path;

use anstyle::AnsiColor;
use anyhow::Result;
use kordon_inspect::inert;
use kordon_scan::{Excerpt, Finding, Rule, Severity};
use serde::Serialize;

use crate::output::BOLD;

#[derive(Debug, Serialize)]
pub(super) struct Row {
    #[serde(flatten)]
    pub finding: Finding,
    pub file: String,
}

impl Row {
    pub(super) fn new(file: &Path, finding: Finding) -> Self {
        Self { finding, file: file.display().to_string() }
    }
}

pub(super) fn for_people(overview: &[String], rows: &[Row], accepted: usize) -> Result<()> {
    let mut out = io::BufWriter::new(anstream::stdout());
    if overview.is_empty() {
        writeln!(out, "No MCP client here has a server. Name a file to scan that instead.")?;
    }
    overview.iter().try_for_each(|line| writeln!(out, "{}", inert(line)))?;
    // The overview has shown each bypass.
    let (bypasses, others): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| row.finding.rule == Rule::BypassesKordon);
    if !bypasses.is_empty() {
        writeln!(out, "For each bypass: {}", Rule::BypassesKordon.advice())?;
    }
    others.iter().try_for_each(|row| write(&mut out, &row.finding, &row.file))?;

    let counts = [Severity::High, Severity::Medium, Severity::Low].map(|severity| {
        format!("{} {severity}", rows.iter().filter(|row| row.finding.severity == severity).count())
    });
    let accepted = if accepted > 0 { format!("; {accepted} accepted") } else { String::new() };
    writeln!(out, "\n{}: {}{accepted}.", count(rows.len(), "finding"), counts.join(", "))?;
    if rows.iter().any(|row| row.finding.severity == Severity::High) {
        writeln!(out, "If one is harmless, pass its fingerprint to --accept.")?;
    }
    Ok(out.flush()?)
}

/// The offending words stand between `»` and `«`, so they show without colour too.
pub(crate) fn write(out: &mut impl Write, finding: &Finding, source: &str) -> io::Result<()> {
    let Finding { server, tool, severity, rule, place, excerpt, advice, fingerprint } = finding;
    let colour = match severity {
        Severity::High => AnsiColor::Red,
        Severity::Medium => AnsiColor::Yellow,
        Severity::Low => AnsiColor::Cyan,
    };
    let style = colour.on_default().bold();
    let subject = tool.as_ref().map_or(server.clone(), |tool| format!("{server}/{tool}"));
    let Excerpt { before, marked, after } = excerpt;
    let [subject, place, before, marked, after] =
        [&subject, place, before, marked, after].map(|it| inert(it));
    writeln!(
        out,
        "\n{style}{severity}{style:#} {BOLD}{subject}{BOLD:#} {} ({rule})",
        rule.summary()
    )?;
    writeln!(out, "  in {}, {place}", inert(source))?;
    writeln!(out, "    {before}{style}»{marked}«{style:#}{after}")?;
    writeln!(out, "  {advice}\n  fingerprint {fingerprint}")
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
