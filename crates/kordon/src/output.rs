//! Everything that is printed. Text from servers, models and files is made inert here.

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use kordon_inspect::inert;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

pub(crate) const BOLD: Style = Style::new().bold();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Fine,
    CheckFailed,
    /// One that another program's protocol prescribes.
    Other(u8),
}

impl Status {
    pub(crate) fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::CheckFailed }
    }
}

pub(crate) fn exit_code(outcome: Result<Status>) -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match outcome {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::CheckFailed) => ExitCode::from(1),
        Ok(Status::Other(code)) => ExitCode::from(code),
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            note(&format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

/// Writes to standard output, keeping line breaks and tabs.
pub(crate) fn text(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", inert_lines(text))?)
}

pub(crate) fn heading(text: &str) -> Result<()> {
    Ok(writeln!(anstream::stdout(), "{BOLD}{}{BOLD:#}", inert(text))?)
}

/// Writes to standard error.
pub(crate) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", inert_lines(text));
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", inert_json(value)?)?)
}

fn inert_json(value: &impl Serialize) -> Result<String> {
    // JSON may hold these raw, but a terminal would act on them.
    let mut text = serde_json::to_string_pretty(value)?;
    if text.contains(|c| matches!(c, '\u{7f}'..='\u{9f}')) {
        let escape = |c| {
            if matches!(c, '\u{7f}'..='\u{9f}') { format!("\\u{:04x}", c as u32) } else { c.into() }
        };
        text = text.chars().map(escape).collect();
    }
    Ok(text)
}

/// Prints `items` as one JSON array, or as a table with a row for each.
pub(crate) fn listing<T: Serialize, const N: usize>(
    as_json: bool,
    items: &[T],
    headings: [&str; N],
    row: impl Fn(&T) -> [String; N],
) -> Result<()> {
    let mut listing = Listing::new(as_json, headings);
    items.iter().try_for_each(|item| listing.push(item, &row))?;
    listing.finish()
}

/// A [`listing`] whose items come one by one. JSON is written as they do.
pub(crate) struct Listing<'a, const N: usize> {
    headings: [&'a str; N],
    rows: Vec<[String; N]>,
    json: Option<io::BufWriter<io::Stdout>>,
    is_empty: bool,
}

impl<'a, const N: usize> Listing<'a, N> {
    pub(crate) fn new(as_json: bool, headings: [&'a str; N]) -> Self {
        let json = as_json.then(|| io::BufWriter::with_capacity(1 << 16, io::stdout()));
        Self { headings, rows: Vec::new(), json, is_empty: true }
    }

    pub(crate) fn push<T: Serialize>(
        &mut self,
        item: &T,
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        let before = if std::mem::take(&mut self.is_empty) { '[' } else { ',' };
        match &mut self.json {
            Some(out) => write!(out, "{before}\n  {}", inert_json(item)?.replace('\n', "\n  "))?,
            None => self.rows.push(row(item)),
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.json {
            Some(mut out) => {
                out.write_all(if self.is_empty { b"[]\n" } else { b"\n]\n" })?;
                out.flush()?;
            }
            None if self.is_empty => note("Nothing to list."),
            None => {
                table(self.headings.map(String::from).into(), self.rows.into_iter().map(Vec::from))?
            }
        }
        Ok(())
    }
}

pub(crate) fn table(headings: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> Result<()> {
    let mut widths = vec![0; headings.len()];
    let shown =
        |row: Vec<String>| row.iter().map(|cell| inert(cell).into_owned()).collect::<Vec<_>>();
    let rows: Vec<_> = std::iter::once(headings).chain(rows).map(shown).collect();
    for row in &rows {
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(width, cell)| *width = cell.width().clamp(*width, 64));
    }
    let mut out = io::BufWriter::new(anstream::stdout());
    for (index, row) in rows.iter().enumerate() {
        let used = row.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0);
        for (column, (cell, width)) in row.iter().zip(&widths).enumerate().take(used + 1) {
            let style = if index == 0 { BOLD } else { style_of(cell) };
            let padding = if column == used { 0 } else { width.saturating_sub(cell.width()) + 2 };
            write!(out, "{style}{cell}{style:#}{:padding$}", "")?;
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}

/// The start of `text`, for a table.
pub(crate) fn clipped(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", text.get(..end).unwrap_or_default()),
        None => text.into(),
    }
}

pub(crate) fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

fn style_of(cell: &str) -> Style {
    match cell {
        "allow" => AnsiColor::Green.on_default(),
        "ask" => AnsiColor::Yellow.on_default(),
        "deny" => AnsiColor::Red.on_default(),
        _ => Style::new(),
    }
}

fn inert_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(inert).collect::<Vec<_>>().join("\t");
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}
