//! Goes back through the calls a page at a time, and never for long, however long the log is.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use kordon_wire::{Json, Object};

use super::{Facet, HOUR};
use crate::audit::{CallId, Filter};
use crate::{Result, Store, from_millis};

#[derive(Debug, Clone, Default)]
pub struct Search {
    pub filter: Filter,
    /// Words that a decision must all hold, in any case.
    pub words: String,
    pub before: Cursor,
}

/// A place in the log. Calls are ordered by the end of their block, then by journal and line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    pub(crate) time: i64,
    pub(crate) line: Option<CallId>,
}

#[derive(Debug, Default)]
pub struct Found {
    /// The newest first.
    pub calls: Vec<Object>,
    /// Where to go on, unless the whole log has been searched.
    pub next: Option<Cursor>,
}

impl Store {
    /// Returns once it has `limit` calls, or has made some headway and used up its `patience`.
    pub async fn search(&self, search: &Search, limit: usize, patience: Duration) -> Result<Found> {
        let (started, sieve) = (Instant::now(), Sieve::new(search));
        let (mut calls, mut at) = (Vec::new(), search.before);
        for hour in self.hours_of(search).await?.into_iter().rev() {
            if at.time >= hour + HOUR {
                at = Cursor::at(hour + HOUR);
            }
            while at != Cursor::at(hour) {
                let blocks = self.blocks_before(at, hour, &search.filter).await?;
                for block in &blocks {
                    let end = at
                        .line
                        .filter(|it| (it.journal, at.time) == (block.journal, block.last_time));
                    let wanted =
                        |seq, line: &str| end.is_none_or(|end| seq < end.seq) && sieve.passes(line);
                    let found = self.calls_in(block, limit - calls.len(), wanted).await?;
                    let is_full = calls.len() + found.len() == limit;
                    let seq = found.keys().next().copied().filter(|_| is_full);
                    let line =
                        CallId { journal: block.journal, seq: seq.unwrap_or(block.first_seq) };
                    at = Cursor { time: block.last_time, line: Some(line) };
                    calls.extend(found.into_values().rev());
                    if is_full || started.elapsed() > patience {
                        return Ok(Found::new(calls, Some(at)));
                    }
                }
                if blocks.is_empty() {
                    at = Cursor::at(hour);
                }
            }
            if at != search.before && started.elapsed() > patience {
                return Ok(Found::new(calls, Some(at)));
            }
        }
        Ok(Found::new(calls, None))
    }

    /// The hours in which each part of the filter has calls, the earliest first.
    async fn hours_of(&self, Search { filter, before, .. }: &Search) -> Result<Vec<i64>> {
        let mut common: Option<Vec<i64>> = None;
        for facet in filter.facets() {
            let mut hours = self.hourly(facet, filter.since).await?;
            hours.retain(|hour, calls| {
                *hour <= before.time && calls.only(&filter.verdict).all() > 0
            });
            common
                .get_or_insert_with(|| hours.keys().copied().collect())
                .retain(|hour| hours.contains_key(hour));
        }
        Ok(common.unwrap_or_default())
    }
}

impl Filter {
    /// The counted groups that hold all of its calls, the narrowest first. There is at least one.
    pub fn facets(&self) -> Vec<Facet<'_>> {
        let Self { identity, session, server, tool, .. } = self;
        let facets = [
            (!session.is_empty()).then_some(Facet::Session(session)),
            (!server.is_empty()).then_some(match tool.as_str() {
                "" => Facet::Server(server),
                tool => Facet::Tool { server, tool },
            }),
            (!identity.is_empty()).then_some(Facet::Identity(identity)),
        ];
        let facets: Vec<_> = facets.into_iter().flatten().collect();
        if facets.is_empty() { vec![Facet::All] } else { facets }
    }
}

/// Rules out most lines by their text, before any is parsed.
struct Sieve<'a> {
    filter: &'a Filter,
    values: Vec<Json>,
    words: Vec<String>,
}

impl<'a> Sieve<'a> {
    fn new(Search { filter, words, .. }: &'a Search) -> Self {
        let values = filter.fields().into_iter().filter(|value| !value.is_empty());
        let escaped = |word: &str| {
            let quoted = Json::from(word.to_lowercase());
            quoted.text().get(1..quoted.text().len() - 1).unwrap_or_default().to_owned()
        };
        let values = values.chain(["decision"]).map(Json::from).collect();
        Self { filter, values, words: words.split_whitespace().map(escaped).collect() }
    }

    fn passes(&self, line: &str) -> bool {
        self.values.iter().all(|value| line.contains(value.text()))
            && (self.words.is_empty()
                || (self.has_words(line) && self.has_words(&shown_values(line))))
            && self.filter.matches(line)
    }

    fn has_words(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.words.iter().all(|word| text.contains(word))
    }
}

/// A line without its fields' names and its digests, in which a short word would always be found.
fn shown_values(line: &str) -> String {
    let line =
        Json::parse(line.to_owned()).ok().and_then(|line| line.to_object()).unwrap_or_default();
    let is_shown =
        |key: &str| !matches!(key, "seq" | "time" | "kind" | "after" | "definition" | "hash");
    line.iter().filter(|(key, _)| is_shown(key)).map(|(_, value)| value.text()).collect()
}

impl Found {
    fn new(mut calls: Vec<Object>, next: Option<Cursor>) -> Self {
        let time = |call: &Object| call.str("time")?.parse::<Timestamp>().ok();
        calls.sort_by_cached_key(|call| std::cmp::Reverse(time(call)));
        Self { calls, next }
    }
}

impl Cursor {
    /// Before every call from this millisecond on.
    pub fn at(time: i64) -> Self {
        Self { time, line: None }
    }

    pub fn time(self) -> Timestamp {
        from_millis(self.time)
    }
}

impl Default for Cursor {
    fn default() -> Self {
        Self::at(i64::MAX)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.time)?;
        self.line.iter().try_for_each(|line| write!(f, "-{line}"))
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (time, line) =
            text.split_once('-').map_or((text, None), |(time, line)| (time, Some(line)));
        let time = time.parse().map_err(|_| "a place in the log starts with a time")?;
        Ok(Self { time, line: line.map(str::parse).transpose()? })
    }
}
