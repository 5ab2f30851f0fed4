//! Mistakes in files, shown where they stand.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A mistake, with its file, its line and a way forward. The line itself is not quoted, since it
/// may hold a credential.
#[derive(Debug, Clone)]
pub struct ConfigError {
    path: PathBuf,
    /// Line and column, from 1.
    position: Option<(usize, usize)>,
    message: String,
    hint: Option<String>,
    /// The page of the manual that stands in for a better hint.
    page: &'static str,
}

impl ConfigError {
    pub fn new(path: &Path, message: impl Display) -> Self {
        let (message, hint) = reword(message.to_string().trim());
        Self { path: path.into(), position: None, message, hint, page: "configuration" }
    }

    /// For a file that is no `kordon.toml`.
    #[must_use]
    pub fn described_in(self, page: &'static str) -> Self {
        Self { page, ..self }
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn at(mut self, text: &str, span: Range<usize>) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(span.start));
        let start = before.rsplit('\n').next().unwrap_or_default();
        let line = format!("{start}{}", after.lines().next().unwrap_or_default());
        self.position = Some((before.matches('\n').count() + 1, start.chars().count() + 1));
        self.hint = self.hint.or_else(|| hint_for(&self.message, &line).map(Into::into));
        self
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored =
        candidates.into_iter().map(|name| (strsim::jaro(&word, &name.to_lowercase()), name));
    scored
        .filter(|(score, _)| *score > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Turns serde's "unknown field `x`, expected one of …" into a message and a hint.
fn reword(message: &str) -> (String, Option<String>) {
    // The text that serde quotes here may be a credential.
    if let Some((problem, quoted)) = message.split_once(": string \"")
        && let Some((_, expected)) = quoted.rsplit_once(", expected ")
    {
        return (format!("{problem}: found text, expected {expected}"), None);
    }
    let unknown = message.split_once(", expected ").filter(|_| message.starts_with("unknown "));
    let Some((problem, expected)) = unknown else { return (message.into(), None) };
    let quoted = |text| str::split(text, '`').skip(1).step_by(2);
    let hint = match quoted(problem).next().and_then(|word| closest(word, quoted(expected))) {
        Some(intended) => format!("did you mean `{intended}`?"),
        None => format!("expected {expected}"),
    };
    (problem.replace("field", "setting").replace("variant", "value"), Some(hint))
}

fn hint_for(message: &str, line: &str) -> Option<&'static str> {
    Some(if line.contains(['“', '”', '‘', '’', '„', '«']) {
        "replace the typographic quotes with plain ones"
    } else if line.starts_with("```") {
        "remove the Markdown fence around the settings"
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{feff}']) {
        "this line has an invisible character or a non-breaking space; retype it"
    } else if message.contains("escape") || message.contains("unicode") {
        "write each backslash twice, or use forward slashes"
    } else if message.contains("expected a sequence") {
        r#"write a list in square brackets, such as ["a", "b"]"#
    } else if message.contains("expected a map") {
        "write names and their values in curly brackets"
    } else if message.contains("duplicate") {
        "keep only one of the two"
    } else if message.contains("expected a string") || message.contains("quoted") {
        "put the value in double quotes"
    } else {
        return None;
    })
}

impl Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some((line, column)) = self.position {
            write!(f, ":{line}:{column}")?;
        }
        write!(f, ": {}", self.message)?;
        match (&self.hint, self.position) {
            (Some(hint), _) => write!(f, "\n  hint: {hint}"),
            (None, Some(_)) => write!(f, "\n  hint: docs/{}.md describes this file", self.page),
            (None, None) => Ok(()),
        }
    }
}

impl std::error::Error for ConfigError {}
