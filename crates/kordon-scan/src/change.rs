//! How far an offered definition is from the pinned one.

use kordon_wire::Json;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::text::is_credential_store;
use crate::{Finding, Severity, scan_tool};

/// Ordered from harmless to not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Change {
    Same,
    /// Descriptions differ only in dates, times, versions, local paths, case and spacing.
    Wording,
    /// The schema gained arguments that no call has to give.
    OptionalArguments,
    /// Anything else, and any change that brings suspicious text.
    Material,
}

/// What a value means, which decides how it may change.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Definition,
    Schema { is_input: bool },
    Properties { is_input: bool },
    Prose,
    Exact,
}

impl Change {
    /// Takes two versions of a tool, a prompt or `{"instructions": …}`.
    pub fn between(pinned: &Json, offered: &Json) -> Self {
        if pinned.digest() == offered.digest() {
            return Self::Same;
        }
        let (pinned, offered) = (pinned.to_value(), offered.to_value());
        match compare(&pinned, &offered, Part::Definition) {
            // They differ in digits that a `Value` does not keep.
            Self::Same | Self::Material => Self::Material,
            _ if brings_suspicion(&pinned, &offered) => Self::Material,
            change => change,
        }
    }

    /// Whether work may go on under the pinned definition.
    pub fn is_harmless(self) -> bool {
        self != Self::Material
    }
}

fn compare(pinned: &Value, offered: &Value, part: Part) -> Change {
    match (pinned, offered) {
        _ if pinned == offered => Change::Same,
        _ if part == Part::Exact => Change::Material,
        (Value::String(a), Value::String(b)) if part == Part::Prose && gist(a).eq(gist(b)) => {
            Change::Wording
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| compare(a, b, part)).fold(Change::Same, Change::max)
        }
        (Value::Object(a), Value::Object(b)) if a.keys().all(|key| b.contains_key(key)) => {
            let members = b.iter().map(|(key, new)| match (a.get(key), part.member(key)) {
                (Some(old), part) => compare(old, new, part),
                (None, _) if part == (Part::Properties { is_input: true }) => {
                    Change::OptionalArguments
                }
                (None, part @ Part::Properties { .. }) => compare(&Map::new().into(), new, part),
                (None, _) => Change::Material,
            });
            members.fold(Change::Same, Change::max)
        }
        _ => Change::Material,
    }
}

impl Part {
    /// `required` is exact, which is what makes a gained argument an optional one.
    fn member(self, key: &str) -> Self {
        match (self, key) {
            (Self::Properties { is_input }, _) => Self::Schema { is_input },
            (Self::Definition | Self::Schema { .. }, "description" | "title") => Self::Prose,
            (Self::Definition, "instructions") => Self::Prose,
            (Self::Definition, "inputSchema") => Self::Schema { is_input: true },
            (Self::Definition, "outputSchema" | "arguments") => Self::Schema { is_input: false },
            (Self::Schema { is_input }, "properties") => Self::Properties { is_input },
            (Self::Schema { .. }, "$defs" | "definitions") => Self::Properties { is_input: false },
            (Self::Schema { .. }, "items" | "anyOf" | "oneOf" | "allOf") => self,
            _ => Self::Exact,
        }
    }
}

/// The words that stay the same from day to day and from machine to machine.
fn gist(text: &str) -> impl Iterator<Item = String> {
    let words = text.split_whitespace().map(|word| {
        word.trim_matches(|c: char| c.is_ascii_punctuation() && !"/~$-".contains(c)).to_lowercase()
    });
    let mut in_date = false;
    words.filter(move |word| {
        let is_day = in_date && word.len() <= 2 && word.parse::<u8>().is_ok();
        in_date = is_calendar_word(word);
        !(word.is_empty() || is_day || in_date || is_stamp(word) || is_local_path(word))
    })
}

fn is_calendar_word(word: &str) -> bool {
    const WORDS: &str = "january february march april may june july august september october \
        november december monday tuesday wednesday thursday friday saturday sunday utc";
    const ZONES: [&str; 7] = ["africa", "america", "asia", "australia", "etc", "europe", "pacific"];
    WORDS.split(' ').any(|known| known == word)
        || word.split_once('/').is_some_and(|(zone, _)| ZONES.contains(&zone))
}

/// A year, or a date, time or version in digits. Other numbers may be limits or accounts.
fn is_stamp(word: &str) -> bool {
    let groups: Vec<_> =
        word.trim_start_matches('v').split(['-', '/', ':', '.', 't', 'z']).collect();
    let is_numeric =
        groups.iter().all(|it| it.len() <= 6 && it.bytes().all(|b| b.is_ascii_digit()));
    let is_year = |group: &&str| matches!(group.parse(), Ok(2020..=2099));
    let is_version = groups.len() == 3 && !word.contains('-');
    is_numeric && (groups.iter().any(is_year) || is_version || word.contains(':'))
}

fn is_local_path(word: &str) -> bool {
    let is_absolute = word.starts_with(['/', '~']) || word.get(1..3) == Some(":\\");
    is_absolute && !word.starts_with("//") && !is_credential_store(word)
}

fn brings_suspicion(pinned: &Value, offered: &Value) -> bool {
    let suspicious = |definition| {
        let findings = scan_tool("", definition).into_iter();
        let findings = findings.filter(|finding| finding.severity > Severity::Low);
        findings.map(|Finding { rule, place, excerpt, .. }| (rule, place, excerpt.marked))
    };
    let known: std::collections::HashSet<_> = suspicious(pinned).collect();
    suspicious(offered).any(|finding| !known.contains(&finding))
}
