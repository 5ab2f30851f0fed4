//! Turns prose and identifiers into the terms that are indexed.

use std::iter;

use rust_stemmers::{Algorithm, Stemmer};

/// The words of `text`, with `snake_case`, `kebab-case` and `camelCase` taken apart.
pub(crate) fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).flat_map(|mut rest| {
        iter::from_fn(move || {
            let word;
            (word, rest) = rest.split_at(first_hump(rest));
            (!word.is_empty()).then_some(word)
        })
    })
}

/// What the forms of a word have in common.
pub(crate) fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    match word.as_str() {
        // The stemmer takes the first for a plural, and the others for singulars.
        "news" => word,
        "prs" | "mrs" | "dms" | "vms" | "dbs" => word.trim_end_matches('s').into(),
        _ => Stemmer::create(Algorithm::English).stem(&word).into(),
    }
}

/// The term for two neighbouring stems. It has no separator, so "check out" finds `checkout`.
pub(crate) fn phrase(first: &str, second: &str) -> String {
    [first, second].concat()
}

/// Whether a stem is mere grammar.
pub(crate) fn is_filler(stem: &str) -> bool {
    const FILLERS: [&str; 48] = [
        "a", "about", "an", "and", "are", "as", "at", "be", "been", "by", "can", "could", "did",
        "do", "doe", "for", "from", "had", "has", "have", "how", "i", "if", "in", "into", "is",
        "it", "of", "on", "or", "our", "pleas", "s", "should", "so", "some", "that", "the",
        "their", "them", "there", "these", "this", "to", "was", "we", "with", "you",
    ];
    FILLERS.binary_search(&stem).is_ok()
}

/// Where the second word starts in `getUser` or `HTTPServer`. `URLs` is one word.
fn first_hump(word: &str) -> usize {
    let starts_word = |at: usize| {
        matches!(
            word.as_bytes().get(at - 1..),
            Some(
                [b'a'..=b'z' | b'0'..=b'9', b'A'..=b'Z', ..]
                | [b'A'..=b'Z', b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..],
            )
        )
    };
    (1..word.len()).find(|&at| starts_word(at)).unwrap_or(word.len())
}

/// The first sentence or line of a description.
pub(crate) fn first_sentence(text: &str) -> &str {
    let text = text.trim();
    let ends_here = |&(at, mark): &(usize, &str)| {
        let (before, after) = text.split_at(at + 1);
        let is_abbreviation = ["e.g.", "i.e.", "vs."].iter().any(|it| before.ends_with(it));
        match mark {
            // A line that goes on in lower case was only wrapped.
            "\n" => !after.trim_start().starts_with(char::is_lowercase),
            _ => after.starts_with(char::is_whitespace) && !is_abbreviation,
        }
    };
    let end = text.match_indices(['.', '!', '?', '\n']).find(ends_here);
    end.and_then(|(at, _)| text.get(..=at)).unwrap_or(text).trim_end()
}
