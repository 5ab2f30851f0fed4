//! Two versions of a definition, word by word.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use kordon_wire::Json;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::leaves::{Leaf, leaves};

/// One value that differs. It displays as `same [-removed-]{+added+}`, which needs no colour.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub place: String,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Piece {
    Same(String),
    Removed(String),
    Added(String),
}

pub fn differences(pinned: &Json, offered: &Json) -> Vec<Difference> {
    // Lists, since a key with a dot in it can give two values the same place.
    let mut places = BTreeMap::<String, [Vec<String>; 2]>::new();
    for (is_offered, definition) in [(false, pinned), (true, offered)] {
        leaves(&definition.to_value(), &mut String::new(), &mut |place, leaf| {
            let Leaf::Value(value) = leaf else { return };
            let [old, new] = places.entry(place.into()).or_default();
            let text =
                value.as_str().map_or_else(|| value.to_string(), |text| format!("\"{text}\""));
            if is_offered { new } else { old }.push(text);
        });
    }
    // The empty object that a new definition is compared with is no part of it.
    let changed = places.into_iter().filter(|(place, [old, new])| old != new && !place.is_empty());
    let compared = |(place, [old, new]): (_, [Vec<String>; 2])| Difference {
        place,
        pieces: pieces(unquoted(&old.join(" "), &new.join(" "))),
    };
    changed.map(compared).collect()
}

/// Quotes are shown only where they are the difference, as between `1` and `"1"`.
fn unquoted<'t>(old: &'t str, new: &'t str) -> [&'t str; 2] {
    let bare = [old, new]
        .map(|text| text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text));
    if bare[0] == bare[1] { [old, new] } else { bare }
}

fn pieces([old, new]: [&str; 2]) -> Vec<Piece> {
    // The search is quadratic at worst; past the limit the result is coarser, but still right.
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_words(old, new);
    let changes: Vec<_> = diff.iter_all_changes().map(|it| (it.tag(), it.value())).collect();
    let runs = changes.chunk_by(|a, b| a.0 == b.0).filter_map(|run| {
        let text = run.iter().map(|&(_, word)| word).collect();
        Some(match run.first()?.0 {
            ChangeTag::Equal => Piece::Same(text),
            ChangeTag::Delete => Piece::Removed(text),
            ChangeTag::Insert => Piece::Added(text),
        })
    });
    runs.collect()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.place)?;
        self.pieces.iter().try_for_each(|piece| match piece {
            Piece::Same(text) => f.write_str(text),
            Piece::Removed(text) => write!(f, "[-{text}-]"),
            Piece::Added(text) => write!(f, "{{+{text}+}}"),
        })
    }
}
