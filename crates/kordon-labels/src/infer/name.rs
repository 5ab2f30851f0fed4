//! What the words of a name say.

use super::verbs::{CONJUNCTIONS, REPORTS, Verb, verb};
use crate::Effect;
use crate::text::Words;

const PREPOSITIONS: Words = Words("on to from for as by in with of");

#[derive(Clone, Copy, Debug)]
pub(super) enum Reading {
    Sure(Effect),
    /// Words that can be verbs or nouns, as in `build_list`. `likely` holds if nothing else decides.
    Doubtful {
        worst: Effect,
        likely: Effect,
    },
    Silent,
}

impl Reading {
    pub(super) fn likely(self) -> Option<Effect> {
        match self {
            Self::Sure(likely) | Self::Doubtful { likely, .. } => Some(likely),
            Self::Silent => None,
        }
    }
}

pub(super) fn read(words: &[String]) -> Reading {
    let mut clauses = words.split(|word| CONJUNCTIONS.has(word));
    let first = clause(clauses.next().unwrap_or_default());
    let later = clauses.flatten().filter_map(|word| verb(word)).map(|verb| verb.effect).max();
    match later {
        Some(later) if !later.is_read() => {
            Reading::Sure(first.likely().map_or(later, |first| first.max(later)))
        }
        _ => first,
    }
}

fn clause(words: &[String]) -> Reading {
    if words.windows(2).any(|pair| pair == ["check", "in"] || pair == ["check", "out"]) {
        return Reading::Sure(Effect::Write);
    }
    let words = without_complement(words);
    let verbs: Vec<Verb> = words.iter().filter_map(|word| verb(word)).collect();
    let last_word = words.last().map_or("", String::as_str);
    let ends_in_read =
        REPORTS.has(last_word) || verb(last_word).is_some_and(|verb| verb.effect.is_read());
    let changes = || verbs.iter().filter(|verb| !verb.effect.is_read());
    let Some(first) = verbs.first() else { return Reading::Silent };
    let Some(loose_change) = changes().next().map(|verb| verb.effect) else {
        return Reading::Sure(Effect::Read);
    };
    let ends_in_change = verb(last_word).is_some_and(|verb| !verb.effect.is_read());

    if let Some(worst) = changes().filter(|verb| verb.is_firm).map(|verb| verb.effect).max() {
        // `get_update_status` may only look at an update, and `update_get` fetch one.
        let ends_in_firm_change = ends_in_change && verbs.last().is_some_and(|last| last.is_firm);
        let leads_read = first.effect.is_read() && (!ends_in_firm_change || worst == Effect::Write);
        let trails_read = worst == Effect::Write
            && verbs.last().is_some_and(|last| last.is_firm && last.effect.is_read());
        let likely = if leads_read && first.is_firm && worst == Effect::Write {
            Effect::Read
        } else {
            worst
        };
        return if leads_read || trails_read {
            Reading::Doubtful { worst, likely }
        } else {
            Reading::Sure(worst)
        };
    }
    let has_firm_read = verbs.iter().any(|verb| verb.is_firm);
    // `read` can be an adjective, but not where it opens a name, as in `read_message`.
    let is_order = first.is_firm || words.first().is_some_and(|word| word == "read");
    let leads_read = first.effect.is_read() && (is_order || !ends_in_change);
    if leads_read {
        return Reading::Sure(Effect::Read);
    }
    // `mark_read` is caught above; `run_query` runs something, and `run_list` lists runs.
    let is_listing = ends_in_read
        && (loose_change != Effect::Execute || last_word == "list" || REPORTS.has(last_word));
    Reading::Doubtful {
        worst: loose_change,
        likely: if has_firm_read || is_listing { Effect::Read } else { loose_change },
    }
}

/// What follows a verb and a preposition is a noun (`vote_on_poll`), unless it cannot be one.
fn without_complement(words: &[String]) -> &[String] {
    let (head, complement) =
        words.split_at(words.iter().position(|word| PREPOSITIONS.has(word)).unwrap_or(words.len()));
    let has_verb = head.iter().any(|word| verb(word).is_some());
    if has_verb && !complement.iter().filter_map(|word| verb(word)).any(|verb| verb.is_firm) {
        head
    } else {
        words
    }
}
