//! What a scan reports.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use crate::Rule;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub server: String,
    /// `None` when it is about a prompt, the instructions or the server as a whole.
    pub tool: Option<String>,
    pub severity: Severity,
    pub rule: Rule,
    /// Such as `inputSchema.properties.city.description`.
    pub place: String,
    pub excerpt: Excerpt,
    pub advice: &'static str,
    /// Covers the whole text at the place, so accepting a finding accepts no later addition.
    pub fingerprint: String,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
}

/// The offending words and their neighbours, as the server wrote them: make them inert to show them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Excerpt {
    pub before: String,
    pub marked: String,
    pub after: String,
}

/// A finding that does not know its place yet.
#[derive(Debug)]
pub(crate) struct Hit {
    pub rule: Rule,
    pub severity: Severity,
    pub excerpt: Excerpt,
}

impl Finding {
    /// A finding about a server as a whole. `words` must hold no credential.
    pub fn about(server: &str, place: &str, rule: Rule, severity: Severity, words: &str) -> Self {
        Hit { rule, severity, excerpt: Excerpt::whole(words) }.at(server, None, place, words)
    }

    /// Whether it withholds a tool or fails a scan, given the fingerprints that the user accepts.
    pub fn blocks(&self, accepted: &[String]) -> bool {
        self.severity == Severity::High && !accepted.contains(&self.fingerprint)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Without the marked words, since this may be read by the model.
        write!(f, "it {} ({}, finding {})", self.rule.summary(), self.rule, self.fingerprint)
    }
}

impl Hit {
    pub(crate) fn at(self, server: &str, tool: Option<&str>, place: &str, text: &str) -> Finding {
        let Self { rule, severity, excerpt } = self;
        let mut hasher = blake3::Hasher::new();
        for part in [server, tool.unwrap_or_default(), place, rule.into(), text] {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
        }
        Finding {
            server: server.into(),
            tool: tool.map(Into::into),
            severity,
            rule,
            place: place.into(),
            excerpt,
            advice: rule.advice(),
            // 128 bits, because a server could search for a second text with an accepted one.
            fingerprint: format!("{:.32}", hasher.finalize().to_hex().as_str()),
        }
    }
}

impl Excerpt {
    const CONTEXT: usize = 48;
    const MAX_MARKED: usize = 400;

    pub(crate) fn whole(text: &str) -> Self {
        Self::of(text, 0..text.len())
    }

    pub(crate) fn of(text: &str, Range { start, end }: Range<usize>) -> Self {
        let end = text.floor_char_boundary(end.min(start + Self::MAX_MARKED));
        let part = |range| text.get::<Range<usize>>(range).unwrap_or_default().to_owned();
        Self {
            before: part(text.ceil_char_boundary(start.saturating_sub(Self::CONTEXT))..start),
            marked: part(start..end),
            after: part(end..text.floor_char_boundary(end + Self::CONTEXT)),
        }
    }
}
